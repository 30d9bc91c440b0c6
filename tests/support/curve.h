/* Runs the real trainer to its end on a job written as text. Any error fails the test. */
#ifndef TESTS_SUPPORT_CURVE_H
#define TESTS_SUPPORT_CURVE_H

#include "core/train/trainer.h"

struct curve {
    struct train_event *epochs, *steps;
    size_t n_epochs, n_steps;
    struct model *model; /* after the last step */
};

/*
 * Each layer in turn takes its weights, an output at a time, and then its biases. Only the first
 * layer's first `n_numbers` inputs do so: the rest start at zero.
 */
struct curve_start {
    const double *weights;
    size_t n_weights, n_numbers;
};

/*
 * The job is words such as "target=y optimizer=adam optimizer.lr=0.1 features=a,b". Rows are not
 * scaled or held out, nor shuffled unless it says so. `start` may be NULL.
 */
struct curve curve_train(struct table *table, const struct curve_start *start, const char *format,
                         ...) __attribute__((format(printf, 3, 4)));
void curve_free(struct curve *curve);

#endif
