/* The optimizers: a row each, naming its settings and the rule that they feed. */
#ifndef DESCENT_OPTIM_OPTIMIZER_H
#define DESCENT_OPTIM_OPTIMIZER_H

#include "core/base/variant.h"
#include "core/optim/step.h"

#include <stdbool.h>

/* Every optimizer's first two params. */
enum { OPTIMIZER_LR, OPTIMIZER_WEIGHT_DECAY };

const struct variant *optimizer_variant(size_t index);

/* What an optimizer keeps of its steps so far, beside each weight's state. Starts as {0}. */
struct optimizer_history {
    double sum; /* nadam's, of its momenta's logarithms; schedule_free's, of its points' weights */
    double peak_lr;
};

/* Once before step `t`, counted from 1, whose scheduled rate is `lr`. */
void optimizer_advance(const struct settings *optimizer, uint64_t t, double lr,
                       struct optimizer_history *history);
/* That step. Here `lr` may be a multiple of the scheduled rate, for some of the weights. */
void optimizer_step(const struct settings *optimizer, uint64_t t, double lr,
                    const struct optimizer_history *history, struct step *step);

/* Values of state for each weight. */
size_t optimizer_states(const struct settings *optimizer);

/* Whether a zero gradient leaves a weight and its state alone, so that it can be skipped. */
bool optimizer_rests_on_zero(const struct settings *optimizer);

/* The weights to validate and keep are the trained ones less this multiple of their first state. */
double optimizer_lead(const struct settings *optimizer);

struct muon_settings {
    double momentum, decay, eps;
    double a, b, c; /* of the polynomial */
    unsigned rounds;
    bool nesterov, matches_adamw, first_layer;
};

/* Whether it orthogonalises the hidden layers' matrices. Its steps are then for the other weights.
 */
bool optimizer_muon(const struct settings *optimizer, struct muon_settings *settings);

#endif
