/*
 * How each column is read in one pass over a file. The first plan is a guess from the first rows;
 * if the whole file proves it wrong, it is revised and the file is read again.
 */
#ifndef DESCENT_TABLE_PLAN_H
#define DESCENT_TABLE_PLAN_H

#include "core/table/cell.h"
#include "core/table/dictionary.h"
#include "core/table/read.h"

#define NOT_KEPT UINT32_MAX

struct column_plan {
    enum column_type type;
    bool skipped, unnamed;
    bool told;    /* the type is an option's, a hint's or declared by the file */
    bool settled; /* the type is final */
    struct cell_rules rules;
    bool mark_shown; /* by this column or another, rather than assumed */
    enum date_order order;
    bool order_told, order_shown, order_unsettled;
    const struct column_hint *hint;
    uint32_t kept; /* its place among the texts kept as they came, or NOT_KEPT */
};

/* Starts as {0} but for the first four. */
struct plan {
    const struct read_options *options;
    const struct read_hints *hints; /* may be NULL */
    char delimiter;                 /* 0 unless the text is delimited */
    bool sparse;

    struct dictionary names;
    struct column_plan *columns;
    size_t n_columns;
    uint32_t *kept_places; /* for each of hints->keep */
    size_t n_kept;
    char mark;           /* the decimal mark of the file as a whole */
    size_t most_spelled; /* a column of numbers with more spellings than this keeps none */
};

/* Replaces the columns; `names` may be NULL. After ERR_UNKNOWN_COLUMN the plan is still fit to use.
 */
enum error_code plan_set_columns(struct plan *plan, const struct span *names, size_t count,
                                 struct notices *notices, struct error *err);
void plan_tell_type(struct column_plan *column, enum column_type type);
void plan_free(struct plan *plan);

static inline bool plan_stores(const struct column_plan *column, enum column_type type)
{
    return !column->skipped && column->type == type;
}

static inline bool plan_keeps_empty_rows(const struct plan *plan)
{
    return plan->hints && plan->hints->every_row;
}

/* Whether the hints are those of a table that had no header. */
bool plan_expects_no_names(const struct plan *plan);
enum error_code plan_too_many_columns(struct error *err);

#endif
