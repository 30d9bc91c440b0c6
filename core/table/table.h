/* A table: typed columns, immutable and counted, so any thread may read it. */
#ifndef DESCENT_TABLE_TABLE_H
#define DESCENT_TABLE_TABLE_H

#include "core/base/error.h"
#include "core/base/notice.h"

#include <stddef.h>
#include <stdint.h>

enum column_type { COLUMN_NUMBER, COLUMN_CATEGORY, COLUMN_DATE };

#define LEVEL_MISSING UINT32_MAX

struct column {
    const char *name;
    enum column_type type;
    size_t missing;
    double min, max, mean; /* of numbers and dates */
    size_t n_levels;       /* of a category */
};

struct table;

enum error_code table_open(const char *path, struct table **table, struct error *err);
struct table *table_retain(struct table *table);
void table_release(struct table *table);

size_t table_rows(const struct table *table);
size_t table_columns(const struct table *table);
const struct column *table_column(const struct table *table, size_t column);
const struct notices *table_notices(const struct table *table);

/* By name, ignoring letter case and surrounding space when that is unambiguous. */
enum error_code table_find_column(const struct table *table, const char *name, const char *field,
                                  size_t *column, struct error *err);

/* Copies `count` cells from row `first` on. Numbers and dates (Unix seconds) are NaN if missing. */
void table_numbers(const struct table *table, size_t column, size_t first, size_t count,
                   double *out);
void table_levels(const struct table *table, size_t column, size_t first, size_t count,
                  uint32_t *out);
const char *table_level_name(const struct table *table, size_t column, uint32_t level);

#endif
