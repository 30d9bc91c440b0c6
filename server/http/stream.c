#include "server/http/exchange.h"

#include <string.h>

enum {
    SILENCE_MILLISECONDS = 1000,
    UNCHUNKED_BLOCK_BYTES = 4096, /* used for HTTP/1.0 alone, but allocated for every stream */
};

static bool is_drained(struct stream *stream)
{
    if (stream->sent == stream->pending.size)
        stream->sent = stream->pending.size = 0;
    return stream->pending.size == 0;
}

static ssize_t read_stream(void *context, uint64_t position, char *out, size_t room)
{
    (void)position;
    struct exchange *exchange = context;
    struct stream *stream = &exchange->stream;
    if (!exchange->dropped && stream->state == STREAM_OPEN && is_drained(stream))
        stream->state = stream->source->fill(&exchange->request, &stream->pending);
    if (exchange->dropped || stream->pending.failed)
        return MHD_CONTENT_READER_END_WITH_ERROR;

    size_t size = size_min(room, stream->pending.size - stream->sent);
    if (size) {
        memcpy(out, stream->pending.data + stream->sent, size);
        stream->sent += size;
        stream->spoke_at = uv_now(exchange->request.setup->loop);
        return (ssize_t)size;
    }
    if (stream->state == STREAM_ENDED)
        return MHD_CONTENT_READER_END_OF_STREAM;
    if (stream->state == STREAM_BROKEN)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    /* A waiting listener keeps no buffer. */
    bytes_free(&stream->pending);
    exchange_suspend(exchange);
    return 0;
}

void reply_stream(struct request *request, const char *type, const struct stream_source *source)
{
    struct exchange *exchange = exchange_of(request);
    if (request_is_over(request))
        return;
    reply_header(request, "Cache-Control", "no-store");
    reply_header(request, "X-Accel-Buffering", "no");
    if (exchange->head) {
        /* libmicrohttpd 0.9.75 would send the closing chunk even for HEAD. */
        reply_bytes(request, MHD_HTTP_OK, type, &(struct bytes){0});
        return;
    }
    exchange->stream.source = source;
    exchange->server->streams++;
    exchange->stream.spoke_at = uv_now(request->setup->loop);
    reply_with(exchange, MHD_HTTP_OK, type,
               MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, UNCHUNKED_BLOCK_BYTES,
                                                 read_stream, exchange, NULL));
}

void stream_tick(struct exchange *exchange, uint64_t now)
{
    struct stream *stream = &exchange->stream;
    if (!stream->source || !stream->source->break_silence || exchange->dropped ||
        stream->state != STREAM_OPEN || now - stream->spoke_at < SILENCE_MILLISECONDS ||
        now - stream->asked_at < SILENCE_MILLISECONDS || !is_drained(stream))
        return;
    stream->asked_at = now;
    stream->source->break_silence(&exchange->request, (double)(now - stream->spoke_at) / 1000,
                                  &stream->pending);
    if (stream->pending.size || stream->pending.failed)
        request_wake(exchange);
}
