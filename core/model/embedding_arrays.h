/* A network's embeddings as arrays over all of its numbers, which is how tensor libraries want
 * them. */
#ifndef DESCENT_MODEL_EMBEDDING_ARRAYS_H
#define DESCENT_MODEL_EMBEDDING_ARRAYS_H

#include "core/model/network.h"

enum { MAX_PERIODIC_NUMBER = 1 << 16 }; /* a periodic embedding takes a larger number as this */

enum embedding_array {
    ARRAY_FREQUENCIES,
    ARRAY_PHASES,
    ARRAY_PERIODIC,
    ARRAY_BIN_STARTS,
    ARRAY_BIN_WIDTHS,
    ARRAY_BIN_CENTRES,
    ARRAY_PIECEWISE,
    EMBEDDING_ARRAYS
};

/* An array is [numbers][outputs][terms]. It has no terms if the network does without it. */
struct array_outline {
    const char *name;
    bool is_matrix; /* else it has one output */
    size_t numbers, outputs, terms;
};

struct array_outline embedding_array_outline(const struct network *network,
                                             enum embedding_array array);
static inline size_t array_count(struct array_outline outline)
{
    return outline.numbers * outline.outputs * outline.terms;
}

/* A number with fewer bins than the rest gets further ones, whose weights are zero. */
void embedding_array_get(const struct network *network, enum embedding_array array, float *out);

#endif
