/* A stored layout spelled out once: the same calls write it or read it. */
#ifndef DESCENT_BASE_CODEC_H
#define DESCENT_BASE_CODEC_H

#include "core/base/bytes.h"

/* Set `out` to write, or `in` to read. Failures stick in whichever is set. */
struct codec {
    struct bytes *out;
    struct bytes_reader in;
    bool no_memory; /* why reading failed */
};

void code_bytes(struct codec *codec, void *data, size_t size);
/* A terminated text in an array of `size` bytes. */
void code_text(struct codec *codec, char *text, size_t size);

#define CODE(codec, field) code_bytes(codec, &(field), sizeof(field))
#define CODE_TEXT(codec, field) code_text(codec, field, sizeof(field))

/*
 * When reading, sets the pointer at `array_address` to `count` zeroed items, or to NULL for none.
 * False if they cannot all be there.
 */
bool code_room(struct codec *codec, void *array_address, size_t count, size_t size);

#endif
