/* An encoding matched to one table's columns and levels. Any number of threads may read one. */
#ifndef DESCENT_FEATURES_BINDING_H
#define DESCENT_FEATURES_BINDING_H

#include "core/base/memory.h"
#include "core/features/encoding.h"

/* Rows are worked on in blocks of at most this many. */
enum { BLOCK_ROWS = 512 };

#define NO_COLUMN SIZE_MAX

struct row_block {
    size_t first, count;
};

static inline struct row_block block_at(size_t index, size_t rows)
{
    return (struct row_block){index * BLOCK_ROWS, size_min(BLOCK_ROWS, rows - index * BLOCK_ROWS)};
}

struct bound_column {
    size_t column;     /* in the table */
    bool blank;        /* every cell is missing, so its type means nothing */
    uint32_t *numbers; /* for each of the table's levels, the encoding's or NOT_FOUND */
};

/* It borrows the encoding and the table. */
struct binding {
    const struct encoding *encoding;
    const struct table *table;
    struct bound_column *columns;
    struct bound_column target; /* NO_COLUMN when predicting */
    size_t weight;              /* NO_COLUMN if rows count alike */
};

enum binding_use { BIND_INPUTS, BIND_WITH_TARGET };

/*
 * Refuses a table that lacks a column or holds another type in it. `field` is what an error blames,
 * and may be NULL. Free the binding also after a failure.
 */
enum error_code binding_create(struct binding *binding, const struct encoding *encoding,
                               const struct table *table, enum binding_use use, const char *field,
                               struct error *err);
void binding_free(struct binding *binding);

/*
 * Adds the table's notices, and one for whatever gets a neutral value or is left out. With
 * `strict`, it refuses the latter.
 */
enum error_code binding_review(const struct binding *binding, bool strict, struct notices *notices,
                               struct error *err);

/* About how many sparse inputs a row sets, at most. */
size_t binding_entries_per_row(const struct binding *binding);

/* A block's cells in column number `column` of the encoding. */
void binding_numbers(const struct binding *binding, size_t column, struct row_block block,
                     double *out);
/* As sparse inputs; NOT_FOUND where a cell sets none. */
void binding_slots(const struct binding *binding, size_t column, struct row_block block,
                   uint32_t *out);

/* A block's targets, as numbers or class indices, and its raw row weights. */
struct labels {
    double target[BLOCK_ROWS]; /* NaN for a row that is dropped */
    double weight[BLOCK_ROWS];
};

void binding_labels(const struct binding *binding, struct row_block block, struct labels *labels);

/* Refuses dates that could be read day first or month first. */
enum error_code require_settled(const struct column *column, const char *field, struct error *err);
/* Refuses what cannot be row weights. */
enum error_code require_weights(const struct column *column, const char *field, struct error *err);

#endif
