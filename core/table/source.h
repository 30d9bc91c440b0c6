/* A file's bytes, out of their compression. The file may still be growing. */
#ifndef DESCENT_TABLE_SOURCE_H
#define DESCENT_TABLE_SOURCE_H

#include "core/table/span.h"

struct codec;

/* Set `file` or `memory`, and `max_bytes`; the rest starts as {0}. */
struct source {
    int file;
    const char *memory;
    uint64_t max_bytes;
    uint64_t available; /* the owner raises these two */
    bool complete;

    const struct codec *codec;
    void *state;
    uint64_t taken, given;
    struct bytes input; /* compressed, of which `input_used` is spent */
    size_t input_used;
    bool between_frames, ended, broken;
};

struct codec {
    const char *name; /* NULL for none */
    const char *magic;
    /* Sets `*got`, and source->ended at the end. Makes source->state when it first needs it. */
    enum error_code (*read)(struct source *source, char *out, size_t room, size_t *got,
                            struct error *err);
    void (*close)(void *state);
};

extern const struct codec zip_codec;

/* Appends up to `most` bytes. It appends none only at the end, or until more is available. */
enum error_code source_read(struct source *source, struct bytes *out, size_t most,
                            struct error *err);
/* Frees what it holds and goes back to the start. */
void source_rewind(struct source *source);
const char *source_compression(const struct source *source);

/* For codecs: the file's own bytes, which must be available. */
enum error_code source_copy(const struct source *source, uint64_t offset, void *out, size_t size,
                            struct error *err);
enum error_code source_damaged(const struct source *source, const char *how, struct error *err);
enum error_code source_check_size(const struct source *source, uint64_t size, struct error *err);

#endif
