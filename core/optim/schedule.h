/* Learning-rate schedules: a row each, giving the factor on the optimizer's rate. */
#ifndef DESCENT_OPTIM_SCHEDULE_H
#define DESCENT_OPTIM_SCHEDULE_H

#include "core/base/variant.h"

/* Each has `warmup` among its params. */
const struct variant *schedule_variant(size_t index);

/* What a schedule carries from epoch to epoch. */
struct schedule_state {
    double factor; /* for the coming epoch */
    double best_loss;
    uint64_t stale_epochs;
};

struct schedule_state schedule_start(const struct settings *schedule);

/* After `epochs` whole epochs, the last of which ended at `loss`. */
void schedule_end_epoch(const struct settings *schedule, struct schedule_state *state,
                        uint64_t epochs, double loss);

struct schedule_span {
    double steps_per_epoch, epochs;
};

/* The factor for step `t`, from 1. */
double schedule_factor(const struct settings *schedule, const struct schedule_state *state,
                       const struct schedule_span *span, uint64_t t);

#endif
