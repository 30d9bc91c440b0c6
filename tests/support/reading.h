/* Tables as short text, so that a test can state a whole reading in one line. */
#ifndef TESTS_SUPPORT_READING_H
#define TESTS_SUPPORT_READING_H

#include "core/descent.h"

#include <string.h>

/* One reading: set what the test needs. */
struct reading {
    const char *options; /* as read_options_parse takes them */
    const struct read_hints *hints;
    uint64_t max_bytes;
    struct team *team;
    size_t largest_piece; /* if set, the bytes arrive in a file, in random pieces up to this */
    uint64_t seed;
    struct error err;
};

/* NULL, with reading->err set, if the bytes are refused. */
struct table *reading_run(struct reading *reading, const void *data, size_t size);

/*
 * "x:n|kind:c|day:d / 1.5|a|2024-03-31 / ~|~|~", with sparse entries as " 3:0.5" after a row.
 * free() the result.
 */
char *reading_cells(const struct table *table);

/* Checks the cells and the notices' codes, which are separated by spaces, then frees the table. */
void assert_table(struct table *table, const char *cells, const char *notices);
void assert_reads(const char *text, const char *options, const char *cells, const char *notices);
/* The message must hold `words`. */
void assert_error(const struct error *err, enum error_code code, uint64_t line, const char *words);
void assert_bytes_refused(const void *data, size_t size, enum error_code code, uint64_t line,
                          const char *words);
void assert_refused(const char *text, enum error_code code, uint64_t line, const char *words);
/* Some notice must hold `words`. */
void assert_told(const struct table *table, const char *words);

void put_repeated(struct bytes *out, const char *text, size_t times);

#endif
