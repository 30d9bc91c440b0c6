/* The optimizers: a row each, naming its settings and the rule that they feed. */
#ifndef DESCENT_OPTIM_OPTIMIZER_H
#define DESCENT_OPTIM_OPTIMIZER_H

#include "core/base/variant.h"
#include "core/optim/step.h"

#include <stdbool.h>

/* Every optimizer's first two params. */
enum { OPTIMIZER_LR, OPTIMIZER_WEIGHT_DECAY };

const struct variant *optimizer_variant(size_t index);

/* Step `t`, from 1, at the scheduled rate `lr`. */
void optimizer_step(const struct settings *optimizer, uint64_t t, double lr, struct step *step);

/* Values of state for each weight. */
size_t optimizer_states(const struct settings *optimizer);

/* Whether a zero gradient leaves a weight and its state alone, so that it can be skipped. */
bool optimizer_rests_on_zero(const struct settings *optimizer);

#endif
