#include "core/table/stream.h"

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/table/chunk.h"
#include "core/table/storage.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    READ_BYTES = 4 << 20,
    MOST_GROWTH = 4, /* bytes of UTF-8 for one byte of another encoding */
    TILE_ROWS = 64,
};

static enum error_code read_source(struct stream *stream, struct bytes *out, size_t most,
                                   struct error *err)
{
    size_t before = out->size;
    enum error_code code = source_read(&stream->source, out, most, err);
    stream->stalled = out->size == before && !stream->source.ended;
    return code;
}

static enum error_code read_encoded(struct stream *stream, struct bytes *out, struct error *err)
{
    struct bytes *pending = &stream->pending;
    if (!stream->converter) {
        iconv_t converter = iconv_open("UTF-8", stream->encoding);
        if ((intptr_t)converter == -1)
            return error_system(err, errno, "preparing the encoding");
        stream->converter = converter;
    }
    if (read_source(stream, pending, READ_BYTES / 2, err))
        return err->code;
    size_t room = (pending->size + 4) * MOST_GROWTH;
    char *to = bytes_extend(out, room);
    if (!to)
        return error_no_memory(err);
    char *from = pending->data;
    bool stopped = from && iconv(stream->converter, &from, &pending->size, &to, &room) == SIZE_MAX;
    bool invalid = stopped && (errno == EILSEQ || (errno == EINVAL && stream->source.ended));
    stream->ended = invalid || (stream->source.ended && !stopped);
    if (stream->ended)
        (void)iconv(stream->converter, NULL, NULL, &to, &room);
    out->size -= room;
    if (stopped)
        memmove(pending->data, from, pending->size);
    /* The check for UTF-8 finds this byte, and knows its line. */
    if (invalid)
        bytes_put(out, "\xff", 1);
    return ERR_NONE;
}

static enum error_code gather(struct stream *stream, struct error *err)
{
    const struct column_major *array = &stream->array;
    stream->pending.size = 0;
    if (read_source(stream, &stream->pending, READ_BYTES, err) ||
        file_write(stream->scratch, stream->pending.data, stream->pending.size, "writing the table",
                   err))
        return err->code;
    if (!stream->source.ended)
        return ERR_NONE;
    size_t size = stream->source.given;
    if (size != array->header + array->rows * array->columns * array->item)
        return error_set(err, ERR_BAD_TABLE, NULL, NPY_WRONG_SIZE);
    void *data = mmap(NULL, size, PROT_READ, MAP_SHARED, stream->scratch, 0);
    if (data == MAP_FAILED)
        return error_system(err, errno, "mapping the array");
    stream->gathered = data;
    stream->gathered_size = size;
    return ERR_NONE;
}

static enum error_code read_transposed(struct stream *stream, struct bytes *out, struct error *err)
{
    const struct column_major *array = &stream->array;
    if (!stream->gathered)
        return gather(stream, err);
    if (!stream->next_row)
        bytes_put(out, stream->gathered, array->header);
    size_t item = array->item;
    size_t row_bytes = array->columns * item;
    size_t rows = size_min(array->rows - stream->next_row, READ_BYTES / row_bytes);
    const char *from = stream->gathered + array->header + stream->next_row * item;
    char *to = bytes_extend(out, rows * row_bytes);
    for (size_t tile = 0; to && tile < rows; tile += TILE_ROWS)
        for (size_t column = 0; column < array->columns; column++)
            for (size_t row = tile; row < size_min(rows, tile + TILE_ROWS); row++)
                memcpy(to + row * row_bytes + column * item,
                       from + (column * array->rows + row) * item, item);
    stream->next_row += rows;
    stream->ended = stream->next_row == array->rows;
    return ERR_NONE;
}

enum error_code stream_read(struct stream *stream, struct bytes *out, struct error *err)
{
    enum error_code code;
    if (stream->array.item) {
        code = read_transposed(stream, out, err);
    } else if (stream->encoding[0]) {
        code = read_encoded(stream, out, err);
    } else {
        code = read_source(stream, out, READ_BYTES, err);
        stream->ended = stream->source.ended;
    }
    char *slack = bytes_extend(out, TEXT_SLACK);
    if (!slack)
        return error_no_memory(err);
    memset(slack, 0, TEXT_SLACK);
    out->size -= TEXT_SLACK;
    return code;
}

void stream_rewind(struct stream *stream)
{
    source_rewind(&stream->source);
    if (stream->converter)
        iconv_close(stream->converter);
    stream->converter = NULL;
    stream->pending.size = stream->next_row = 0;
    stream->ended = stream->stalled = false;
}

static int open_scratch(const char *beside)
{
    if (!beside)
        return memfd_create("array", MFD_CLOEXEC);
    struct bytes path = {0};
    bytes_printf(&path, "%s.XXXXXX", beside);
    int file = path.failed ? -1 : mkostemp(path.data, O_CLOEXEC);
    if (file >= 0)
        unlink(path.data);
    bytes_free(&path);
    return file;
}

enum error_code stream_transpose(struct stream *stream, const struct column_major *array,
                                 struct error *err)
{
    stream_rewind(stream);
    if ((stream->scratch = open_scratch(stream->beside)) < 0)
        return error_system(err, errno, "making a scratch file");
    stream->array = *array;
    return ERR_NONE;
}

void stream_free(struct stream *stream)
{
    stream_rewind(stream);
    bytes_free(&stream->pending);
    if (stream->gathered)
        munmap((void *)stream->gathered, stream->gathered_size);
    if (stream->array.item)
        close(stream->scratch);
}
