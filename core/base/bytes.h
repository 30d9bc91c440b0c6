/*
 * Growing buffers, and the envelope of stored files. Failures stick, so a run of puts or gets is
 * checked once, at its end. Numbers are stored little-endian.
 */
#ifndef DESCENT_BASE_BYTES_H
#define DESCENT_BASE_BYTES_H

#include "core/base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts as {0}. */
struct bytes {
    char *data;
    size_t size, capacity;
    bool failed;
};

/* Appends `size` uninitialised bytes and returns them, or NULL. */
void *bytes_extend(struct bytes *out, size_t size);
void bytes_put(struct bytes *out, const void *data, size_t size);
void bytes_put_u64(struct bytes *out, uint64_t value);
void bytes_put_double(struct bytes *out, double value);
/* With its length and its terminator, for bytes_get_string. */
void bytes_put_string(struct bytes *out, const char *text);
/* Appends text. A terminator follows it, uncounted. */
void bytes_printf(struct bytes *out, const char *format, ...) __attribute__((format(printf, 2, 3)));
void bytes_free(struct bytes *out);

struct bytes_reader {
    const char *at;
    size_t left;
    bool failed;
};

/* The next `count` items, borrowed and unaligned, or NULL if there are fewer. */
const void *bytes_take(struct bytes_reader *in, size_t count, size_t size);
/* After a failure these give zeros and "". */
void bytes_get(struct bytes_reader *in, void *data, size_t size);
uint64_t bytes_get_u64(struct bytes_reader *in);
double bytes_get_double(struct bytes_reader *in);
const char *bytes_get_string(struct bytes_reader *in);

struct file_format {
    const char *name; /* also the file's first bytes */
    uint64_t version;
};

/* A file is its format's name and version, the content, and a CRC-32 of them all. */
void bytes_begin_file(struct bytes *out, const struct file_format *format);
enum error_code bytes_end_file(struct bytes *out, struct error *err);
enum error_code bytes_open_file(struct bytes_reader *in, const struct file_format *format,
                                const void *data, size_t size, struct error *err);

#endif
