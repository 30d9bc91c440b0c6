#include "core/base/bytes.h"

#include "core/base/memory.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "stored numbers are little-endian");

void *bytes_extend(struct bytes *out, size_t size)
{
    /* The spare byte is for bytes_printf's terminator. */
    if (out->failed || size >= SIZE_MAX - out->size ||
        !array_reserve(&out->data, &out->capacity, out->size + size + 1, 1)) {
        out->failed = true;
        return NULL;
    }
    out->size += size;
    return out->data + out->size - size;
}

void bytes_put(struct bytes *out, const void *data, size_t size)
{
    void *room = bytes_extend(out, size);
    if (room && size)
        memcpy(room, data, size);
}

void bytes_put_u64(struct bytes *out, uint64_t value)
{
    bytes_put(out, &value, sizeof value);
}

void bytes_put_double(struct bytes *out, double value)
{
    bytes_put(out, &value, sizeof value);
}

void bytes_put_string(struct bytes *out, const char *text)
{
    size_t size = strlen(text) + 1;
    bytes_put_u64(out, size);
    bytes_put(out, text, size);
}

void bytes_printf(struct bytes *out, const char *format, ...)
{
    size_t spare = out->capacity - out->size;
    va_list args;
    va_start(args, format);
    int length = vsnprintf(spare ? out->data + out->size : NULL, spare, format, args);
    va_end(args);
    out->failed |= length < 0;
    char *room = bytes_extend(out, (size_t)length);
    if (room && (size_t)length >= spare) {
        va_start(args, format);
        (void)vsnprintf(room, (size_t)length + 1, format, args);
        va_end(args);
    }
}

void bytes_free(struct bytes *out)
{
    free(out->data);
    *out = (struct bytes){0};
}

const void *bytes_take(struct bytes_reader *in, size_t count, size_t size)
{
    size_t total;
    if (in->failed || __builtin_mul_overflow(count, size, &total) || total > in->left) {
        in->failed = true;
        return NULL;
    }
    in->at += total;
    in->left -= total;
    return in->at - total;
}

void bytes_get(struct bytes_reader *in, void *data, size_t size)
{
    const void *stored = bytes_take(in, size, 1);
    if (stored)
        memcpy(data, stored, size);
    else
        memset(data, 0, size);
}

uint64_t bytes_get_u64(struct bytes_reader *in)
{
    uint64_t value;
    bytes_get(in, &value, sizeof value);
    return value;
}

double bytes_get_double(struct bytes_reader *in)
{
    double value;
    bytes_get(in, &value, sizeof value);
    return value;
}

const char *bytes_get_string(struct bytes_reader *in)
{
    uint64_t size = bytes_get_u64(in);
    const char *text = bytes_take(in, size, 1);
    if (text && size && text[size - 1] == '\0')
        return text;
    in->failed = true;
    return "";
}

void bytes_begin_file(struct bytes *out, const struct file_format *format)
{
    bytes_put(out, format->name, strlen(format->name) + 1);
    bytes_put_u64(out, format->version);
}

enum error_code bytes_end_file(struct bytes *out, struct error *err)
{
    bytes_put_u64(out, crc32_z(0, (const Bytef *)out->data, out->size));
    return out->failed ? error_no_memory(err) : ERR_NONE;
}

enum error_code bytes_open_file(struct bytes_reader *in, const struct file_format *format,
                                const void *data, size_t size, struct error *err)
{
    *in = (struct bytes_reader){.at = data, .left = size};
    size_t name_size = strlen(format->name) + 1;
    const char *name = bytes_take(in, name_size, 1);
    uint64_t version = bytes_get_u64(in);
    uint64_t checksum;
    if (in->failed || memcmp(name, format->name, name_size) != 0 || in->left < sizeof checksum)
        return error_set(err, ERR_DAMAGED, NULL, "this is not a %s file", format->name);
    in->left -= sizeof checksum;
    memcpy(&checksum, in->at + in->left, sizeof checksum);
    if (checksum != crc32_z(0, data, size - sizeof checksum))
        return error_set(err, ERR_DAMAGED, NULL, "the %s file is damaged: its checksum is wrong",
                         format->name);
    if (version != format->version)
        return error_set(err, ERR_DAMAGED, NULL,
                         "the %s file has version %" PRIu64 " and this build reads version %" PRIu64
                         "; upgrade descentd",
                         format->name, version, format->version);
    return ERR_NONE;
}
