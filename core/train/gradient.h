/* The gradient of the weights, piece by piece, and the update that it ends in. */
#ifndef DESCENT_TRAIN_GRADIENT_H
#define DESCENT_TRAIN_GRADIENT_H

#include "core/model/pass.h"
#include "core/train/plan.h"

struct pieces {
    const struct piece *first, *end;
};

/* An array laid out as the weights. Between batches its look-up rows are all zero. */
struct gradient {
    float *values;
    struct touched *touched; /* NULL unless the plan skips */
};

/* Parts of a network that learn at their own rates. An update here has a step for each. */
enum rate { RATE_PLAIN, RATE_SCALES, RATE_COUNT };
enum { SCALES_RATE_FACTOR = 5 };

/* Stores or adds the gradient over all `rows` rows of a pass that has been forward and back. */
void gradient_store(const struct pass_share *share, size_t rows, struct pieces pieces,
                    const struct gradient *gradient, bool accumulate);

/* The same for a whole batch, but each tile updates its weights at once and is not stored. */
void gradient_apply_at_once(const struct pass_share *share, size_t rows, struct pieces pieces,
                            const struct gradient *gradient, const struct update *update);

/* Adds a group's gradient to the first group's. */
void gradient_merge(const struct network *network, const struct piece *piece,
                    const struct gradient *gradient, float *other);
double gradient_sum_squares(const struct network *network, const struct piece *piece,
                            const struct gradient *gradient);
void gradient_apply(const struct network *network, const struct piece *piece,
                    const struct gradient *gradient, const struct update *update);

#endif
