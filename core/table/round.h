/*
 * A round reads the records in a window of text on several threads. The text is cut into chunks at
 * fixed offsets of the file, and a chunk holds the records that start in it. A thread has to guess
 * where the first of those is; chunks are then joined in order, and one that guessed wrong is read
 * again. So the result depends neither on the threads nor on how the bytes arrived.
 */
#ifndef DESCENT_TABLE_ROUND_H
#define DESCENT_TABLE_ROUND_H

#include "core/table/builder.h"
#include "core/table/format.h"

/* Fuzzing sets it small, to put many edges into a short input. At least 64. */
#ifndef CHUNK_BYTES
#define CHUNK_BYTES (256 << 10)
#endif

enum { MAX_READERS = 8 };

/* One reading of the whole file. */
struct pass {
    const struct layout *layout;
    struct builder builder;
    uint64_t position, line; /* of the next record */
    struct dictionary new_keys;
    bool keys_clash;
    struct chunk *chunks[MAX_READERS];
};

struct round {
    struct cursor text;
    uint64_t offset; /* of text.at in the file */
    uint64_t limit;  /* records that start before this offset are read */
    /* If set, one thread runs this first. */
    void (*aside)(void *context);
    void *context;
};

/* Stops before `limit` only at a record that goes on past the text. */
enum error_code round_run(struct pass *pass, const struct round *round, struct team *team,
                          struct error *err);

/* Reads the records that start before `limit` into the first chunk, for a first plan. */
struct chunk *pass_probe(struct pass *pass, struct cursor text, const char *limit);
void pass_free(struct pass *pass);

#endif
