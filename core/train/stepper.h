/* Takes optimizer steps on a network, a round at a time: one chunk of the batch for each group. */
#ifndef DESCENT_TRAIN_STEPPER_H
#define DESCENT_TRAIN_STEPPER_H

#include "core/model/layout.h"
#include "core/optim/optimizer.h"
#include "core/optim/schedule.h"
#include "core/train/config.h"
#include "core/train/order.h"

#define LOSS_SMOOTHING 0.9

struct position {
    uint64_t epoch, step;                   /* completed */
    size_t row;                             /* rows of this epoch in completed batches */
    size_t round;                           /* completed rounds of the batch under way */
    uint64_t earlier_epochs, earlier_steps; /* of the jobs that this one continues */
    struct schedule_state schedule;
    struct optimizer_history history;
    double epoch_loss;   /* summed over `row` rows */
    double average_loss; /* over batches, not yet corrected for bias */
    /* Of the last batch. The norm is kept up only at an epoch's end and at the final step. */
    double loss, lr, grad_norm;
};

/* All the steps that the weights have taken. */
static inline uint64_t position_steps(const struct position *at)
{
    return at->earlier_steps + at->step;
}

/* A run ends with the epoch, or at the first of these. */
struct run_limits {
    size_t rounds;
    uint64_t pause_step;
    uint64_t final_step; /* of the whole job */
};

struct stepper;

/* Borrows what is pointed to. With a gap it is one of several, and runs on one thread. */
struct stepper_setup {
    struct network *network;
    const struct samples *samples;
    struct gap gap;
    const struct train_config *config;
    uint64_t seed;
};

enum error_code stepper_create(const struct stepper_setup *setup, struct stepper **stepper,
                               struct error *err);
void stepper_free(struct stepper *stepper);

size_t stepper_batch_rows(const struct stepper *stepper);
uint64_t stepper_steps_per_epoch(const struct stepper *stepper);
/* How much of the batch under way is done. */
double stepper_share_of_batch(const struct stepper *stepper, const struct position *position);
unsigned stepper_max_threads(const struct stepper *stepper);
/* Arrays of state, laid out as the weights: the optimizer's, then the weights' average. */
size_t stepper_states(const struct train_config *config);
float *stepper_state(const struct stepper *stepper, size_t index);

/* Whether other weights than the network's own are the ones to validate and keep. */
bool stepper_evaluates_elsewhere(const struct train_config *config);
/* Those weights, after at least one step. */
void stepper_evaluation_weights(const struct stepper *stepper, const struct position *position,
                                float *weights);

/* Advances `position`, and reports the rounds that it took. */
enum error_code stepper_run(struct stepper *stepper, struct position *position,
                            const struct run_limits *limits, struct team *team, unsigned threads,
                            size_t *rounds, struct error *err);

#endif
