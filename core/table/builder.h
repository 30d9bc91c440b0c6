/* Joins sealed chunks, in the file's order, into a table. One builder serves every format. */
#ifndef DESCENT_TABLE_BUILDER_H
#define DESCENT_TABLE_BUILDER_H

#include "core/table/chunk.h"
#include "core/table/storage.h"

struct distinct;

/* Starts as {0} but for the sink's path. */
struct builder {
    struct sink sink;
    struct facts *facts;
    struct distinct *distinct;
    size_t n_columns;
    struct block *blocks;
    size_t n_blocks, blocks_capacity;
    uint64_t rows, entries, sparse_width, spellings, spelling_bytes;
    struct {
        uint64_t count, line;
    } odd_lines[ODD_LINES];
    bool overgrown; /* some column is, so it takes no more chunks */
    struct bytes renumbering;
};

/* Drops whatever was added before. */
enum error_code builder_start(struct builder *builder, const struct plan *plan, struct error *err);
/* The chunk's text starts at `text`, on line `line`. */
enum error_code builder_add(struct builder *builder, struct chunk *chunk, const char *text,
                            uint64_t line, struct error *err);
/* Takes the notices and the plan's names. */
enum error_code builder_finish(struct builder *builder, struct plan *plan,
                               const struct read_as *read_as, struct notices *notices,
                               struct table **table, struct error *err);
void builder_free(struct builder *builder);

size_t builder_distinct(const struct builder *builder, size_t column);

#endif
