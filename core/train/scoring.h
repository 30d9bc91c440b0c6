/* Scores a network on some rows, a block at a time. */
#ifndef DESCENT_TRAIN_SCORING_H
#define DESCENT_TRAIN_SCORING_H

#include "core/model/metrics.h"

struct scoring {
    struct inference *inference;
    struct scorer *scorer;
    size_t block_rows;
    size_t row; /* the next to be scored */
};

/* For networks like this one, and up to `rows` rows between resets of the scorer. */
enum error_code scoring_init(struct scoring *scoring, const struct network *network,
                             const struct features *features, size_t rows, struct error *err);
/* Also after a failure. */
void scoring_clear(struct scoring *scoring);

/* Adds the next block of `samples` to the scorer. After the last, `row` is 0 again. */
enum error_code scoring_advance(struct scoring *scoring, const struct network *network,
                                const struct samples *samples, struct team *team,
                                struct error *err);

#endif
