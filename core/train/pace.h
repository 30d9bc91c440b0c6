/*
 * Chooses how many threads to use and how many rounds to run between looks at the clock. Results do
 * not depend on either, so it simply tries a neighbouring thread count now and then and keeps the
 * faster. That covers small models, busy machines and CPU quotas alike.
 */
#ifndef DESCENT_TRAIN_PACE_H
#define DESCENT_TRAIN_PACE_H

#include <stdbool.h>
#include <stddef.h>

/* Starts as {0}. */
struct pace {
    unsigned settled, trial; /* thread counts; `trial` is 0 between trials */
    bool warming, tried_more;
    size_t most_rounds;   /* grows step by step, since a few rounds may have been cheap ones */
    double round_seconds; /* in the last run */
    double window_seconds, window_rounds;
    double settled_cost, rival_cost; /* seconds a round; 0 when unknown */
    double last_cost;                /* of the last window alone */
    double between_trials, until_trial;
};

unsigned pace_threads(struct pace *pace, unsigned available);
size_t pace_rounds(const struct pace *pace);
void pace_record(struct pace *pace, unsigned available, size_t rounds, double seconds);

#endif
