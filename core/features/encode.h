/* A table's rows as samples. Training, validating and predicting all come through here. */
#ifndef DESCENT_FEATURES_ENCODE_H
#define DESCENT_FEATURES_ENCODE_H

#include "core/features/binding.h"

enum side { SIDE_TRAIN, SIDE_VALIDATION, SIDE_DROPPED };
enum { SIDES = SIDE_DROPPED };

/* Where a block's rows go: each to the next row of its side, or of its fold. */
struct placement {
    struct row_block block;
    const uint8_t *sides; /* of the block's rows; NULL puts them all on the first side */
    struct samples *samples[SIDES];
    size_t first_row[FOLD_QUEUES]; /* by side, or by fold */
    const uint8_t *folds;          /* of the block's rows; NULL without folds */
};

/* Room for `rows` rows of what the binding gives, but for the sparse entries. */
bool samples_allocate(struct samples *samples, const struct binding *binding, size_t rows);
/* The same, for blocks that may have fewer rows: the kernels read past a block's last row. */
bool samples_allocate_block(struct samples *samples, const struct binding *binding, size_t rows);

/*
 * Samples with sparse inputs take three steps: count each row's entries into the next row's start,
 * sum the counts into offsets and make room, and then encode. The first two do nothing for others.
 */
void encode_count(const struct binding *binding, const struct placement *placement);
/* `*capacity` is the number of entries that there is room for. False if there is no more. */
bool samples_reserve_entries(struct samples *samples, const struct encoding *encoding,
                             size_t *capacity);
void encode_block(const struct binding *binding, const struct placement *placement);

#endif
