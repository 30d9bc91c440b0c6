/*
 * A variant is one row of a table of alternatives: an optimizer, a schedule, an activation, a
 * loss. Validation, defaults, listings and tests all read that row.
 */
#ifndef DESCENT_BASE_VARIANT_H
#define DESCENT_BASE_VARIANT_H

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/range.h"

#include <stddef.h>
#include <stdint.h>

enum param_kind {
    PARAM_REAL,
    PARAM_INTEGER,
    PARAM_BOOLEAN, /* 0 or 1 */
    PARAM_CHOICE,  /* an index into `choices` */
    PARAM_LIST,    /* integers in `range`, empty by default; a variant has at most one */
};

struct param {
    const char *name, *summary;
    enum param_kind kind;
    double fallback;
    struct range range;         /* of reals, integers and list items */
    const char *const *choices; /* ends with NULL */
};

struct variant {
    const char *name, *summary;
    const struct param *params;
    size_t n_params;
};

/* clang-format off */
#define VARIANT(name, summary, params) {(name), (summary), (params), COUNT(params)}
/* clang-format on */

/* Row `index` of a table, or NULL past its end. */
typedef const struct variant *variant_table(size_t index);

/* Finds a row by name. The error lists the valid names and offers the nearest. */
enum error_code variant_find(variant_table *table, const char *name, const char *field,
                             size_t *index, struct error *err);

enum { MAX_PARAMS = 16, MAX_LIST_ITEMS = 64 };

/* A chosen variant with a value for each of its params, in their order. */
struct settings {
    size_t index;
    double values[MAX_PARAMS];
    uint32_t list[MAX_LIST_ITEMS];
    size_t n_list;
};

struct settings settings_default(variant_table *table, size_t index);
/* For names that the program itself spells, and that are there. */
struct settings settings_named(variant_table *table, const char *name);
double *settings_value(variant_table *table, struct settings *settings, const char *param);

#endif
