/* Chooses the dense inputs to embed, and their bins, from a sample of the training rows. */
#ifndef DESCENT_TRAIN_BINS_H
#define DESCENT_TRAIN_BINS_H

#include "core/model/network.h"

/* Starts as {0}. */
struct binner {
    size_t next_input;
    struct number_bins *bins;
    size_t count, capacity;
    uint32_t *keys;
    float *values;
};

/*
 * Looks at `next_input`, and passes over it if it has two values or fewer, since an embedding could
 * tell no more than the input does. `most_bins` may be 0.
 */
enum error_code binner_take_input(struct binner *binner, const struct samples *samples,
                                  size_t most_bins, struct error *err);
void binner_clear(struct binner *binner);

#endif
