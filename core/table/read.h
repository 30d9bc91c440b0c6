/* Bytes to a table: any format, in any compression, from a growing file or from memory. */
#ifndef DESCENT_TABLE_READ_H
#define DESCENT_TABLE_READ_H

#include "core/base/error.h"
#include "core/base/team.h"
#include "core/table/options.h"
#include "core/table/table.h"

#include <stdatomic.h>

/* A training column: copy the three from its struct column. */
struct column_hint {
    const char *name;
    enum column_type type;
    struct column_style style;
};

/*
 * Reads a model's input as its training table was read. A column that matches a hint takes the
 * hint's name and type, and keeps levels apart that differ in letter case. Any other column is
 * listed but not read: all its cells are missing. A hint that matches nothing is no error here.
 */
struct read_hints {
    const struct column_hint *columns;
    size_t n_columns;
    const char *const *keep; /* columns for table_kept_text; an unknown one is refused */
    size_t n_keep;
    bool every_row; /* a row of empty cells is a row, so that answers stay in line with them */
};

/* A hint for each of the table's columns, borrowing its names. free() it; NULL if no room. */
struct column_hint *table_hints(const struct table *table);

/* What it points to is borrowed until the reading ends. */
struct read_request {
    const struct read_options *options; /* may be NULL */
    const struct read_hints *hints;     /* may be NULL */
    const char *path;   /* the table file to write, removed on failure; NULL keeps it in memory */
    bool durable;       /* sync that file before the table is handed over */
    uint64_t max_bytes; /* after decompression; 0 for no limit */
    const atomic_bool *stop; /* may be NULL; once true, the two below give up within a round */
};

enum error_code table_read_memory(const struct read_request *request, const void *data, size_t size,
                                  struct team *team, struct table **table, struct error *err);
enum error_code table_read_file(const struct read_request *request, const char *source,
                                struct team *team, struct table **table, struct error *err);

/* Reads a file while it is still being written. One thread at a time may use it. */
struct reader;

/* `source` is a descriptor open for reading. It is borrowed, and only ever given to pread. */
enum error_code reader_create(const struct read_request *request, int source,
                              struct reader **reader, struct error *err);

/*
 * Reads on through the source's first `available` bytes, until about `deadline` or until it needs
 * more; it never waits. Once `complete` says that those are all, call it until it sets `*table`.
 * After an error, only free the reader.
 */
enum error_code reader_advance(struct reader *reader, uint64_t available, bool complete,
                               double deadline, struct team *team, struct table **table,
                               struct error *err);
/* Whether advancing an incomplete source of this size is worth a call. */
bool reader_has_work(const struct reader *reader, uint64_t available);
/* Removes the table file unless the table was handed over. `reader` may be NULL. */
void reader_free(struct reader *reader);

/* Set `numbers` (NaN if missing) for a number or a date, `texts` (NULL) for a category. */
struct array_column {
    const char *name;
    enum column_type type;
    const double *numbers;
    const char *const *texts;
};

/* An in-memory table with a copy of these cells. */
enum error_code table_from_arrays(const struct array_column *columns, size_t n_columns, size_t rows,
                                  struct table **table, struct error *err);

#endif
