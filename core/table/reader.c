/* The reader's course: fill a window, open the layout, plan, read in rounds, revise, finish. */
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/table/limits.h"
#include "core/table/read.h"
#include "core/table/round.h"
#include "core/table/verdict.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    HEAD_BYTES = MAX_RECORD_BYTES,
    WINDOW_BYTES = 5 << 20, /* a stream's read and what was held, though more may be needed */
    PROBE_BYTES = 64 << 10,
    FOOTER_BYTES = 32 << 10,
    HELD_BYTES = 2 * FOOTER_BYTES, /* left unread until the end is known, as it may be a footer */
    WORTH_BYTES = 2 << 20,
    CHECKED_BYTES = 256 << 20,
};

#define END_UNKNOWN UINT64_MAX

struct reader {
    struct stream stream;
    struct layout layout;
    struct pass pass;
    bool opened, planned;
    uint64_t start_line, end; /* of the records */

    struct bytes window, next_window;
    uint64_t window_offset;
    uint64_t wanted; /* the window must reach this offset before the next round */
    bool waiting;

    size_t layout_notices; /* those that came before the columns' own */
    struct error unknown;  /* an option names a column that only a later key could supply */
    struct error fault;    /* found in decompressed text, which may be so because of damage */
    uint64_t checked;      /* bytes decompressed since then */
    struct error ahead;    /* from reading ahead during a round */
};

static struct reader *create(const struct read_request *request, struct source source)
{
    static const struct read_options no_options;
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return NULL;
    const struct read_options *options = request->options ? request->options : &no_options;
    source.max_bytes = request->max_bytes;
    reader->stream.source = source;
    reader->stream.encoding = options->encoding;
    reader->stream.beside = request->path;
    reader->layout.plan.options = options;
    reader->layout.plan.hints = request->hints;
    reader->pass.layout = &reader->layout;
    reader->pass.builder.sink = (struct sink){.path = request->path, .durable = request->durable};
    reader->end = END_UNKNOWN;
    reader->wanted = HEAD_BYTES + 1;
    reader->waiting = true;
    return reader;
}

enum error_code reader_create(const struct read_request *request, int source,
                              struct reader **reader, struct error *err)
{
    *reader = create(request, (struct source){.file = source});
    return *reader ? ERR_NONE : error_no_memory(err);
}

void reader_free(struct reader *reader)
{
    if (!reader)
        return;
    pass_free(&reader->pass);
    layout_free(&reader->layout);
    stream_free(&reader->stream);
    bytes_free(&reader->window);
    bytes_free(&reader->next_window);
    free(reader);
}

static uint64_t window_end(const struct reader *reader)
{
    return reader->window_offset + reader->window.size;
}

static const char *text_at(const struct reader *reader, uint64_t offset)
{
    return reader->window.data + (offset - reader->window_offset);
}

/* The file's start, the same however much more of it has come. */
static struct cursor head_of(const struct reader *reader)
{
    size_t size = size_min(reader->window.size, HEAD_BYTES);
    return (struct cursor){reader->window.data, reader->window.data + size,
                           size == reader->window.size};
}

static void want_next_chunk(struct reader *reader)
{
    reader->wanted = (reader->pass.position / CHUNK_BYTES + 1) * CHUNK_BYTES + HELD_BYTES;
}

static void rewind_window(struct reader *reader)
{
    stream_rewind(&reader->stream);
    reader->window.size = reader->window_offset = 0;
    reader->wanted = HEAD_BYTES + 1;
}

static enum error_code open_layout(struct reader *reader, struct error *err)
{
    struct layout *layout = &reader->layout;
    layout->read_as.compression = source_compression(&reader->stream.source);
    if (layout_open(layout, head_of(reader), err))
        return err->code;
    reader->opened = true;
    reader->start_line = 1 + span_count_lines((struct span){reader->window.data, layout->start});
    reader->layout_notices = layout->notices.count;
    if (!layout->transposed.item)
        return ERR_NONE;
    rewind_window(reader);
    return stream_transpose(&reader->stream, &layout->transposed, err);
}

static enum error_code widen(struct reader *reader, const struct dictionary *keys, bool clash,
                             struct error *err)
{
    struct layout *layout = &reader->layout;
    layout->notices.count = reader->layout_notices;
    reader->unknown.code = ERR_NONE;
    enum error_code code = layout->format->widen(layout, keys, clash, err);
    if (code != ERR_UNKNOWN_COLUMN)
        return code;
    reader->unknown = *err;
    return ERR_NONE;
}

static enum error_code start_pass(struct reader *reader, struct error *err)
{
    struct pass *pass = &reader->pass;
    pass->position = reader->layout.start;
    pass->line = reader->start_line;
    pass->keys_clash = false;
    dictionary_clear(&pass->new_keys);
    if (reader->window_offset)
        rewind_window(reader);
    want_next_chunk(reader);
    return builder_start(&pass->builder, &reader->layout.plan, err);
}

/* Guesses the columns and their types from the first records. Hints leave no type to guess. */
static enum error_code make_plan(struct reader *reader, struct error *err)
{
    struct layout *layout = &reader->layout;
    struct cursor text = head_of(reader);
    text.at += layout->start;
    const char *limit = text.at + size_min((size_t)(text.end - text.at), PROBE_BYTES);
    struct chunk *probe;
    if (layout->format->widen) {
        if (!(probe = pass_probe(&reader->pass, text, limit)))
            return error_no_memory(err);
        if (widen(reader, &probe->new_keys, false, err))
            return err->code;
    }
    if (!layout->plan.hints) {
        if (!(probe = pass_probe(&reader->pass, text, limit)))
            return error_no_memory(err);
        (void)verdict_revise(&layout->plan, probe->facts, false);
    }
    reader->planned = true;
    return start_pass(reader, err);
}

static enum error_code find_end(struct reader *reader, struct error *err)
{
    struct layout *layout = &reader->layout;
    uint64_t position = reader->pass.position;
    reader->end = window_end(reader);
    if (!layout->format->find_end)
        return ERR_NONE;
    struct span unread = span_between(text_at(reader, position), text_at(reader, reader->end));
    struct span before = {unread.text, unread.size - size_min(unread.size, FOOTER_BYTES)};
    /* So that no CRLF is counted twice. */
    before.size -= before.size && before.text[before.size - 1] == '\r';
    struct span tail = span_between(span_end(before), span_end(unread));
    uint64_t line = reader->pass.line + span_count_lines(before);
    const char *end = layout->format->find_end(layout, tail, line);
    if (layout->notices.failed)
        return error_no_memory(err);
    reader->end = position + (uint64_t)(end - unread.text);
    return layout_check_text(layout, span_between(end, span_end(unread)),
                             line + span_count_lines(span_between(tail.text, end)), err);
}

static void read_ahead(void *context)
{
    struct reader *reader = context;
    (void)stream_read(&reader->stream, &reader->next_window, &reader->ahead);
}

/* Reads what the window holds while one thread fills the next window. */
static enum error_code run_inner_round(struct reader *reader, struct team *team, struct error *err)
{
    struct bytes *next = &reader->next_window;
    uint64_t end = window_end(reader);
    uint64_t limit = (end - HELD_BYTES) / CHUNK_BYTES * CHUNK_BYTES;
    struct round round = {{reader->window.data, text_at(reader, end), false},
                          reader->window_offset,
                          limit,
                          read_ahead,
                          reader};
    next->size = 0;
    bytes_put(next, text_at(reader, limit), end - limit);
    if (round_run(&reader->pass, &round, team, err))
        return err->code;
    if (reader->ahead.code)
        return (*err = reader->ahead).code;
    uint64_t position = reader->pass.position;
    want_next_chunk(reader);
    if (position < limit) {
        /* A long record: keep the window, and try again when there is twice as much of it. */
        bytes_put(&reader->window, next->data + (end - limit),
                  next->size - (end - limit) + TEXT_SLACK);
        reader->window.size -= reader->window.failed ? 0 : TEXT_SLACK;
        reader->wanted = end + (end - position);
        return reader->window.failed ? error_no_memory(err) : ERR_NONE;
    }
    struct bytes spent = reader->window;
    reader->window = *next;
    reader->window_offset = limit;
    *next = spent;
    return ERR_NONE;
}

static enum error_code finish(struct reader *reader, struct table **table, struct error *err)
{
    struct layout *layout = &reader->layout;
    struct pass *pass = &reader->pass;
    if (verdict_prune(&layout->plan, pass->builder.facts))
        return start_pass(reader, err);
    if (pass->new_keys.count || pass->keys_clash) {
        if (widen(reader, &pass->new_keys, pass->keys_clash, err))
            return err->code;
        return start_pass(reader, err);
    }
    if (layout->stated_rows && layout->stated_rows != pass->builder.rows)
        return error_set(err, layout->format->cut_code, NULL, "%s", layout->format->cut_reason);
    if (!pass->builder.rows)
        return layout_no_rows(layout, err);
    if (!layout->plan.n_columns)
        return error_set(err, ERR_BAD_TABLE, NULL, "the table has no columns");
    if (reader->unknown.code)
        return (*err = reader->unknown).code;
    if (verdict_revise(&layout->plan, pass->builder.facts, true))
        return start_pass(reader, err);
    return builder_finish(&pass->builder, &layout->plan, &layout->read_as, &layout->notices, table,
                          err);
}

static enum error_code run_last_round(struct reader *reader, struct team *team,
                                      struct table **table, struct error *err)
{
    if (reader->end == END_UNKNOWN && find_end(reader, err))
        return err->code;
    struct round round = {.text = {reader->window.data, text_at(reader, reader->end), true},
                          .offset = reader->window_offset,
                          .limit = reader->end};
    if (reader->pass.position < reader->end && round_run(&reader->pass, &round, team, err))
        return err->code;
    return finish(reader, table, err);
}

/* Faulting in small pages would take a twentieth of the time that 100 MB take to read. */
static void give_huge_pages(struct bytes *window, size_t capacity)
{
    char *data = window->capacity < capacity ? array_alloc(capacity, 1) : NULL;
    if (!data)
        return;
    if (window->size)
        memcpy(data, window->data, window->size);
    free(window->data);
    window->data = data;
    window->capacity = capacity;
}

static enum error_code step(struct reader *reader, struct team *team, struct table **table,
                            struct error *err)
{
    struct stream *stream = &reader->stream;
    if (!stream->ended && window_end(reader) < reader->wanted) {
        if (!reader->opened && stream->source.available >= WORTH_BYTES)
            give_huge_pages(&reader->window, HEAD_BYTES + WINDOW_BYTES);
        enum error_code code = stream_read(stream, &reader->window, err);
        reader->waiting = stream->stalled;
        return code;
    }
    if (!reader->opened)
        return open_layout(reader, err);
    if (!reader->planned)
        return make_plan(reader, err);
    if (stream->ended)
        return run_last_round(reader, team, table, err);
    give_huge_pages(&reader->next_window, WINDOW_BYTES);
    if (run_inner_round(reader, team, err))
        return err->code;
    return verdict_prune(&reader->layout.plan, reader->pass.builder.facts) ? start_pass(reader, err)
                                                                           : ERR_NONE;
}

/* A checksum comes last, so a flipped byte shows first as nonsense. Look on for the real cause. */
static enum error_code check_compression(struct reader *reader, struct error *err)
{
    struct source *source = &reader->stream.source;
    if (source->ended || reader->checked >= CHECKED_BYTES)
        return (*err = reader->fault).code;
    reader->window.size = 0;
    if (source_read(source, &reader->window, WORTH_BYTES, err))
        return err->code;
    reader->checked += reader->window.size;
    reader->waiting = !reader->window.size && !source->ended;
    return ERR_NONE;
}

static enum error_code step_with_care(struct reader *reader, struct team *team,
                                      struct table **table, struct error *err)
{
    const struct source *source = &reader->stream.source;
    if (reader->fault.code)
        return check_compression(reader, err);
    enum error_code code = step(reader, team, table, err);
    bool of_content = code == ERR_BAD_TABLE || code == ERR_UNREADABLE;
    if (of_content && reader->ahead.code)
        return (*err = reader->ahead).code;
    if (!of_content || !source_compression(source) || source->broken)
        return code;
    reader->fault = *err;
    return ERR_NONE;
}

enum error_code reader_advance(struct reader *reader, uint64_t available, bool complete,
                               double deadline, struct team *team, struct table **table,
                               struct error *err)
{
    reader->stream.source.available = available;
    reader->stream.source.complete = complete;
    reader->waiting = false;
    *table = NULL;
    do {
        if (step_with_care(reader, team, table, err))
            return err->code;
    } while (!*table && !reader->waiting && (isinf(deadline) || clock_seconds() < deadline));
    return ERR_NONE;
}

bool reader_has_work(const struct reader *reader, uint64_t available)
{
    return !reader->waiting || available >= reader->stream.source.available + WORTH_BYTES;
}

static enum error_code read_whole(const struct read_request *request, struct source source,
                                  struct team *team, struct table **table, struct error *err)
{
    struct reader *reader = create(request, source);
    enum error_code code = reader ? ERR_NONE : error_no_memory(err);
    while (!code && !*table)
        code = request->stop && *request->stop
                   ? error_set(err, ERR_UNAVAILABLE, NULL, "the reading was stopped")
                   : reader_advance(reader, source.available, true, request->stop ? 0 : INFINITY,
                                    team, table, err);
    reader_free(reader);
    return code;
}

enum error_code table_read_memory(const struct read_request *request, const void *data, size_t size,
                                  struct team *team, struct table **table, struct error *err)
{
    *table = NULL;
    return read_whole(request, (struct source){.memory = size ? data : "", .available = size}, team,
                      table, err);
}

enum error_code table_read_file(const struct read_request *request, const char *source,
                                struct team *team, struct table **table, struct error *err)
{
    struct stat status;
    int file = open(source, O_RDONLY | O_CLOEXEC);
    *table = NULL;
    if (file < 0)
        return error_system(err, errno, "opening the upload");
    enum error_code code =
        fstat(file, &status) != 0
            ? error_system(err, errno, "opening the upload")
            : read_whole(request,
                         (struct source){.file = file, .available = (uint64_t)status.st_size}, team,
                         table, err);
    close(file);
    return code;
}
