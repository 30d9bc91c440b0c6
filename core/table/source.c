#include "core/table/source.h"

#include "core/base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { MAGIC_BYTES = 4, INPUT_BYTES = 256 << 10, GZIP_ONLY = 16 + MAX_WBITS };

enum error_code source_copy(const struct source *source, uint64_t offset, void *out, size_t size,
                            struct error *err)
{
    if (source->memory) {
        memcpy(out, source->memory + offset, size);
        return ERR_NONE;
    }
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(source->file, (char *)out + done, size - done, (off_t)(offset + done));
        if (got > 0)
            done += (size_t)got;
        else if (got == 0 || errno != EINTR)
            return error_system(err, got ? errno : EIO, "reading the upload");
    }
    return ERR_NONE;
}

enum error_code source_damaged(const struct source *source, const char *how, struct error *err)
{
    return error_set(err, ERR_BAD_TABLE, NULL,
                     "the %s file is damaged (%s); compress the table again, and send it with "
                     "curl's --data-binary or -F",
                     source->codec->name, how);
}

enum error_code source_check_size(const struct source *source, uint64_t size, struct error *err)
{
    if (!source->max_bytes || size <= source->max_bytes)
        return ERR_NONE;
    return error_set(err, ERR_TOO_LARGE, NULL,
                     "the table is over the limit of %" PRIu64 " bytes, counted after "
                     "decompression; send less, or raise --max-upload",
                     source->max_bytes);
}

static enum error_code read_plain(struct source *source, char *out, size_t room, size_t *got,
                                  struct error *err)
{
    *got = size_min(room, source->available - source->taken);
    source->taken += *got;
    source->ended = source->complete && source->taken == source->available;
    return source_copy(source, source->taken - *got, out, *got, err);
}

/* One call of a decompressor. It moves `input_used` and `*got` on, and sets `between_frames`. */
typedef enum error_code decompress(struct source *source, char *out, size_t room, size_t *got,
                                   struct error *err);

static enum error_code pump(struct source *source, decompress *step, char *out, size_t room,
                            size_t *got, struct error *err)
{
    struct bytes *input = &source->input;
    while (*got < room) {
        if (source->input_used == input->size) {
            size_t size = size_min(INPUT_BYTES, source->available - source->taken);
            input->size = source->input_used = 0;
            if (!bytes_extend(input, size))
                return error_no_memory(err);
            if (source_copy(source, source->taken, input->data, size, err))
                return err->code;
            source->taken += size;
        }
        size_t before = *got;
        if ((input->size || !source->between_frames) && step(source, out, room, got, err))
            return err->code;
        if (input->size || *got > before)
            continue;
        source->ended = source->complete;
        if (source->complete && !source->between_frames)
            return source_damaged(source, "it is cut off", err);
        break;
    }
    return ERR_NONE;
}

static enum error_code step_gzip(struct source *source, char *out, size_t room, size_t *got,
                                 struct error *err)
{
    z_stream *stream = source->state;
    if (source->between_frames)
        inflateReset(stream);
    stream->next_in = (Bytef *)source->input.data + source->input_used;
    stream->avail_in = (uInt)(source->input.size - source->input_used);
    stream->next_out = (Bytef *)out + *got;
    stream->avail_out = (uInt)(room - *got);
    int status = inflate(stream, Z_NO_FLUSH);
    source->input_used = source->input.size - stream->avail_in;
    *got = room - stream->avail_out;
    source->between_frames = status == Z_STREAM_END;
    if (status == Z_MEM_ERROR)
        return error_no_memory(err);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
        return source_damaged(source, stream->msg ? stream->msg : "it cannot be inflated", err);
    return ERR_NONE;
}

static enum error_code read_gzip(struct source *source, char *out, size_t room, size_t *got,
                                 struct error *err)
{
    if (!source->state && (!(source->state = calloc(1, sizeof(z_stream))) ||
                           inflateInit2((z_stream *)source->state, GZIP_ONLY) != Z_OK))
        return error_no_memory(err);
    return pump(source, step_gzip, out, room, got, err);
}

static void close_gzip(void *state)
{
    inflateEnd(state);
    free(state);
}

static enum error_code step_zstd(struct source *source, char *out, size_t room, size_t *got,
                                 struct error *err)
{
    ZSTD_inBuffer input = {source->input.data, source->input.size, source->input_used};
    ZSTD_outBuffer output = {out, room, *got};
    size_t status = ZSTD_decompressStream(source->state, &output, &input);
    source->input_used = input.pos;
    *got = output.pos;
    source->between_frames = status == 0;
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation)
        return error_no_memory(err);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge)
        return error_set(err, ERR_TOO_LARGE, NULL,
                         "the zstd file has a window over the limit of 128 MiB; compress it "
                         "without --long");
    return ZSTD_isError(status) ? source_damaged(source, ZSTD_getErrorName(status), err) : ERR_NONE;
}

static enum error_code read_zstd(struct source *source, char *out, size_t room, size_t *got,
                                 struct error *err)
{
    if (!source->state && !(source->state = ZSTD_createDStream()))
        return error_no_memory(err);
    return pump(source, step_zstd, out, room, got, err);
}

static void close_zstd(void *state)
{
    ZSTD_freeDStream(state);
}

static const struct codec plain_codec = {.read = read_plain};
static const struct codec gzip_codec = {"gzip", "\x1f\x8b", read_gzip, close_gzip};
static const struct codec zstd_codec = {"zstd", "\x28\xb5\x2f\xfd", read_zstd, close_zstd};
/* pzstd starts with a frame to be skipped. */
static const struct codec pzstd_codec = {"zstd", "\x50\x2a\x4d\x18", read_zstd, close_zstd};

static const struct codec *codec_of(struct span start)
{
    static const struct codec *const codecs[] = {&gzip_codec, &zstd_codec, &pzstd_codec,
                                                 &zip_codec};
    for (size_t i = 0; i < COUNT(codecs); i++)
        if (span_starts(start, codecs[i]->magic))
            return codecs[i];
    return &plain_codec;
}

enum error_code source_read(struct source *source, struct bytes *out, size_t most,
                            struct error *err)
{
    if (source->ended || (source->available < MAGIC_BYTES && !source->complete))
        return ERR_NONE;
    if (!source->codec) {
        char magic[MAGIC_BYTES];
        struct span start = {magic, size_min(sizeof magic, source->available)};
        if (source_copy(source, 0, magic, start.size, err))
            return err->code;
        source->codec = codec_of(start);
    }
    if (source->codec == &plain_codec)
        most = size_min(most, source->available - source->taken);
    char *room = bytes_extend(out, most);
    if (!room)
        return error_no_memory(err);
    size_t got = 0;
    enum error_code code = source->codec->read(source, room, most, &got, err);
    out->size -= most - got;
    source->given += got;
    source->broken = code != ERR_NONE;
    return code ? code : source_check_size(source, source->given, err);
}

const char *source_compression(const struct source *source)
{
    return source->codec ? source->codec->name : NULL;
}

void source_rewind(struct source *source)
{
    if (source->state)
        source->codec->close(source->state);
    bytes_free(&source->input);
    source->state = NULL;
    source->taken = source->given = source->input_used = 0;
    source->between_frames = source->ended = false;
}
