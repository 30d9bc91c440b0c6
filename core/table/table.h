/* A table: typed columns, immutable and counted, so any thread may read it. */
#ifndef DESCENT_TABLE_TABLE_H
#define DESCENT_TABLE_TABLE_H

#include "core/base/error.h"
#include "core/base/notice.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum column_type { COLUMN_NUMBER, COLUMN_CATEGORY, COLUMN_DATE };
enum date_order { DATE_ORDER_NONE, DATE_ORDER_DMY, DATE_ORDER_MDY, DATE_ORDER_YMD };
enum table_format {
    TABLE_AUTO,
    TABLE_CSV,
    TABLE_JSON,
    TABLE_JSON_LINES,
    TABLE_LIBSVM,
    TABLE_NPY,
    TABLE_ARFF,
};

/* The JSON type that gives a column's values back as they came. */
enum value_form { FORM_NUMBER, FORM_TEXT, FORM_BOOLEAN /* levels "true" and "false" */ };

#define LEVEL_MISSING UINT32_MAX

/* Distinct numbers are counted up to here. */
enum { DISTINCT_CAP = 64 };

/* How a column was spelled. Plain bytes: a model stores them to read its inputs the same way. */
struct column_style {
    char decimal;          /* '.', ',' or 0 if nothing showed it */
    uint8_t date_order;    /* an enum date_order */
    uint8_t keeps_markers; /* "NA" and "-" are levels here, as among country codes */
};

struct column {
    const char *name;
    enum column_type type;
    enum value_form form;
    struct column_style style;
    size_t missing;           /* the unreadable cells included */
    size_t unreadable;        /* cells that were neither of the column's type nor marked missing */
    uint64_t unreadable_line; /* of the first, or 0 */
    double min, max, mean;    /* of numbers and dates; NaN if all are missing */
    size_t n_levels;          /* of a category, numbered in order of first appearance */
    size_t distinct;          /* n_levels; of numbers and dates, DISTINCT_CAP + 1 means more */
    bool whole;               /* numbers, none with a fraction; dates, none with a time of day */
    bool unsettled;           /* dates that could be day or month first: a job must refuse them */
    bool unnamed;             /* the file gave no name, so it is column_N */
    bool left_out;            /* it had too many texts to keep, so all its cells are missing */
};

/* How the file was read, guesses included. */
struct read_as {
    enum table_format format;
    const char *compression; /* "gzip", "zstd", "zip" or NULL */
    const char *encoding;    /* as given, or NULL for UTF-8 */
    /* Of delimited text only: */
    char delimiter[2]; /* " " stands for runs of spaces */
    char decimal[2];
    bool header;
    uint64_t skip; /* lines above the header, or above the first row */
};

struct table;

/* Maps a table file and checks every byte of it, so this takes time. */
enum error_code table_open(const char *path, struct table **table, struct error *err);
struct table *table_retain(struct table *table);
/* `table` may be NULL. */
void table_release(struct table *table);

size_t table_rows(const struct table *table);
size_t table_columns(const struct table *table);
const struct column *table_column(const struct table *table, size_t column);
const struct notices *table_notices(const struct table *table);
const struct read_as *table_read_as(const struct table *table);
/* The size of its file, or of its cells in memory. */
uint64_t table_bytes(const struct table *table);

const char *column_type_name(enum column_type type);
const char *table_format_name(enum table_format format);

/* By name, ignoring letter case and surrounding space when that is unambiguous. */
enum error_code table_find_column(const struct table *table, const char *name, const char *field,
                                  size_t *column, struct error *err);

/* Copies `count` cells from row `first` on. Numbers and dates (Unix seconds) are NaN if missing. */
void table_numbers(const struct table *table, size_t column, size_t first, size_t count,
                   double *out);
void table_levels(const struct table *table, size_t column, size_t first, size_t count,
                  uint32_t *out);
/* The level's commonest spelling, trimmed and composed (NFC). */
const char *table_level_name(const struct table *table, size_t column, uint32_t level);

/* A category's distinct cells as the file had them. Start with {0}, and do not pass the last. */
struct spelled_level {
    const char *text;
    uint32_t level; /* may be LEVEL_MISSING */
    size_t passed;
};
size_t table_level_spellings(const struct table *table, size_t column);
void table_next_level_spelling(const struct table *table, size_t column,
                               struct spelled_level *spelled);
/* A text that stands for a missing cell in a category, such as "N/A"; NULL past the last. */
const char *missing_level_marker(struct column_style style, size_t index);

/*
 * Goes through the ways in which a FORM_TEXT column of numbers wrote them, such as 007 or 10%.
 * Start with {0}. A column with too many to be labels has none.
 */
struct spelled_number {
    const char *text;
    double value;
};
bool table_next_spelling(const struct table *table, size_t column, struct spelled_number *spelled);

/* A row's cell in column number `kept` of read_hints.keep, as the text that came. */
const char *table_kept_text(const struct table *table, size_t kept, size_t row);

/*
 * LIBSVM features are not among the columns (its one column is `label`). They are entries whose
 * indices are the file's own, rising within a row. Zeros are left out and all values are finite.
 */
struct sparse_row {
    size_t count;
    const uint32_t *indices; /* borrowed from the table */
    const double *values;
};

/* The highest index plus one; 0 for a table without entries. */
size_t table_sparse_width(const struct table *table);
size_t table_sparse_entries(const struct table *table);
void table_sparse_rows(const struct table *table, size_t first, size_t count,
                       struct sparse_row *out);

/*
 * The key by which spellings are one level: trimmed, case-folded, in NFKC and without a last full
 * stop. Match a level by its name first, since `a` and `A` can be two levels. Released with free();
 * NULL if there is no room.
 */
char *level_key(const char *text);

/* Writes Unix seconds as 2024-03-31 or, `with_time`, as 2024-03-31T14:05:00Z. */
enum { DATE_TEXT_SIZE = 32 };
void date_format(double seconds, bool with_time, char text[DATE_TEXT_SIZE]);

#endif
