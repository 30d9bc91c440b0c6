/* Whether a few columns add up to another, by forward selection. */
#ifndef DESCENT_FEATURES_EXPLAIN_H
#define DESCENT_FEATURES_EXPLAIN_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_TERMS = 32 };

struct explanation {
    size_t count; /* 0 if there is none */
    size_t columns[MAX_TERMS];
};

/*
 * `columns` is [n_columns + 1][rows], the last being the one to explain, and is overwritten. The
 * work is bounded. False if there is no room.
 */
bool explain_by_sum(double *columns, size_t n_columns, size_t rows, struct explanation *found);

#endif
