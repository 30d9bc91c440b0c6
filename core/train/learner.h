/* One network in training, with the rows that validate it. A job has one, or one for each fold. */
#ifndef DESCENT_TRAIN_LEARNER_H
#define DESCENT_TRAIN_LEARNER_H

#include "core/train/pace.h"
#include "core/train/scoring.h"
#include "core/train/stepper.h"

struct learner {
    _Alignas(CACHE_LINE) const struct train_config *config;
    uint64_t seed;
    struct network *network;
    struct network *evaluated; /* NULL if the network's own weights are the ones to validate */
    struct stepper *stepper;
    struct pace pace;
    struct position position;
    struct run_limits limits;
    size_t rows; /* that it trains on */

    struct samples validation; /* borrowed; may have no rows */
    struct scoring scoring;
    bool validated; /* in this epoch, with the result below */
    double val_loss;
    struct metrics metrics;

    struct error error;
};

/* `bins` has the shape's n_embedded. The weights start at zero. */
enum error_code learner_init(struct learner *learner, const struct train_config *config,
                             const struct features *features, size_t fold,
                             const struct network_shape *shape, const struct number_bins *bins,
                             struct error *err);
/* Also after a failure. */
void learner_clear(struct learner *learner);

/* Brings up to date, and gives, the network that stands for the learner as it is now. */
const struct network *learner_refresh(struct learner *learner);
/* The same without bringing it up to date. */
const struct network *learner_evaluated(const struct learner *learner);

/* Steps done in the epoch under way. */
uint64_t learner_epoch_steps(const struct learner *learner);

/* A stretch of work on one learner. A failure is left in its `error`. */
struct learner_task {
    /* In any unit; 0 once it is done. */
    size_t (*left)(const struct learner *learner);
    /* For a millisecond or so, or with `briefly` for less. */
    void (*work)(struct learner *learner, struct team *team, bool briefly);
};

/* Training goes to the epoch's end or to one of the steps in `limits`. */
extern const struct learner_task learner_training, learner_validation;

#endif
