/*
 * A table's insides. Its data is a run of extents, each on an 8-byte boundary with a checksum of
 * its own: the blocks, then each category's levels. A file adds a description and that one's size.
 *
 * A block holds, for its rows:
 *   double   values[entries]            of sparse rows
 *   double   numbers[columns][rows]
 *   uint32_t spellings[columns][rows]   of categories
 *   uint32_t kept_at[rows][kept]        offsets into kept_text
 *   uint32_t entry_ends[rows]           if the table is sparse
 *   uint32_t indices[entries]
 *   char     kept_text[]
 */
#ifndef DESCENT_TABLE_STORAGE_H
#define DESCENT_TABLE_STORAGE_H

#include "core/table/dictionary.h"
#include "core/table/table.h"

#include <stdatomic.h>

#define NOT_STORED UINT64_MAX

struct extent {
    uint64_t offset, size, checksum;
};

struct block {
    uint64_t first_row, rows, entries;
    struct extent extent;
};

struct stored_column {
    struct column column;
    uint64_t place;         /* bytes a row of the columns stored before it, or NOT_STORED */
    struct extent level_of; /* uint32_t for each spelling */
    struct extent name_at;  /* uint64_t for each level */
    struct extent names;
};

struct table {
    atomic_size_t references;
    char *data;
    size_t size;
    bool mapped;

    uint64_t rows, n_columns, n_blocks;
    struct stored_column *columns;
    struct block *blocks;
    struct dictionary names;
    uint64_t row_bytes; /* of all stored columns */
    uint64_t n_kept, n_keep;
    uint32_t *kept_places;
    bool sparse, hinted;
    uint64_t sparse_width, sparse_entries;
    struct read_as read_as;
    char compression[8], encoding[32];
    struct notices notices;
};

/* An empty table with one reference, or NULL. */
struct table *table_create(void);
/* Points the columns' names and read_as at the table's own text. */
void table_link(struct table *table);

/* Where a table's data goes. Starts as {0} but for `path`, which is NULL for memory. */
struct sink {
    const char *path;
    bool durable, open;
    int file;
    uint64_t size, flushed;
    struct bytes memory;
};

enum error_code sink_put(struct sink *sink, const void *data, size_t size, struct extent *extent,
                         struct error *err);
/* Gives the data to the table, which is otherwise complete. */
enum error_code sink_finish(struct sink *sink, struct table *table, struct error *err);
/* Drops whatever was not given to a table. The sink may be used again. */
void sink_discard(struct sink *sink);

#endif
