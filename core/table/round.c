#include "core/table/round.h"

#include "core/base/memory.h"
#include "core/table/limits.h"

#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    READER_COLUMNS = 150000, /* columns times threads: each pair holds a struct facts */
    CELLS_A_BYTE = 4,        /* rows can have more cells than bytes only by leaving some out */
    SPARE_CELLS = 1 << 26,
};

/* What came of reading one chunk. */
struct reading {
    const char *start, *end;
    uint64_t lines;
    bool cut, valid, sealed;
};

struct relay {
    struct pass *pass;
    const struct round *round;
    uint64_t first_chunk, n_chunks;
    atomic_uint next, turn; /* the chunks to be read next, and to be joined next */
    atomic_bool stopped;
    struct error *err;
    enum error_code code;
};

static struct chunk *chunk_of(struct pass *pass, unsigned member)
{
    if (!pass->chunks[member])
        pass->chunks[member] = calloc(1, sizeof *pass->chunks[member]);
    return pass->chunks[member];
}

/* False if the text ends inside a record, which then starts at chunk->record. */
static bool read_records(const struct layout *layout, struct chunk *chunk, struct cursor *text,
                         const char *limit)
{
    while (text->at < limit && !chunk->error.code && !chunk_is_full(chunk)) {
        chunk->record = text->at;
        if (!layout->format->read(layout, chunk, text))
            return false;
        if (text->at - chunk->record > MAX_RECORD_BYTES)
            return false;
    }
    return true;
}

struct chunk *pass_probe(struct pass *pass, struct cursor text, const char *limit)
{
    struct chunk *chunk = chunk_of(pass, 0);
    if (!chunk || !chunk_start(chunk, &pass->layout->plan))
        return NULL;
    (void)read_records(pass->layout, chunk, &text, limit);
    return chunk;
}

static struct reading read_chunk(const struct relay *relay, struct chunk *chunk, const char *start,
                                 const char *limit)
{
    const struct layout *layout = relay->pass->layout;
    struct cursor text = relay->round->text;
    struct reading reading = {.start = start, .end = start, .valid = true};
    if (!chunk || !chunk_start(chunk, &layout->plan))
        return reading;
    if (text.end - limit > MAX_RECORD_BYTES + 1)
        text = (struct cursor){.end = limit + MAX_RECORD_BYTES + 1};
    text.at = start;
    reading.cut = !read_records(layout, chunk, &text, limit) && !chunk->error.code;
    reading.end = reading.cut ? chunk->record : text.at;
    if (chunk->error.code)
        reading.end = line_end(chunk->fault, text.end) < text.end || text.last
                          ? line_end(chunk->fault, text.end)
                          : chunk->record;
    if (!layout->format->binary) {
        reading.valid = !span_find_invalid(span_between(start, reading.end));
        reading.lines = span_count_lines(span_between(start, reading.end));
    }
    reading.sealed = reading.cut || chunk->error.code || chunk_seal(chunk);
    return reading;
}

static enum error_code refuse(const struct relay *relay, const struct chunk *chunk,
                              const struct reading *reading)
{
    struct error *err = relay->err;
    *err = chunk->error;
    if (relay->pass->layout->format->binary || err->code == ERR_NO_MEMORY)
        return err->code;
    uint64_t line =
        relay->pass->line + span_count_lines(span_between(reading->start, chunk->fault));
    error_set(err, err->code, NULL, "line %" PRIu64 ": %s", line, chunk->error.message);
    return error_locate(err, line, chunk->error.column);
}

/* More text may complete a cut record, unless the file has ended or the record is too long. */
static void judge_cut(const struct relay *relay, struct chunk *chunk)
{
    const struct format *format = relay->pass->layout->format;
    const struct cursor *text = &relay->round->text;
    if (text->end - chunk->record > MAX_RECORD_BYTES)
        chunk_fail(chunk, chunk->record, format->cut_code,
                   "the row is longer than the limit of %d bytes, or else %s", MAX_RECORD_BYTES,
                   format->cut_reason);
    else if (text->last)
        chunk_fail(chunk, chunk->record, format->cut_code, "%s", format->cut_reason);
}

static enum error_code note_keys(struct pass *pass, const struct chunk *chunk, struct error *err)
{
    pass->keys_clash |= chunk->keys_clash;
    for (size_t i = 0; i < chunk->new_keys.count; i++)
        if (dictionary_add(&pass->new_keys, dictionary_text(&chunk->new_keys, i), 1) ==
            DICTIONARY_NONE)
            return error_no_memory(err);
    if (pass->new_keys.count > MAX_COLUMNS)
        return plan_too_many_columns(err);
    if (pass->builder.rows * pass->builder.n_columns > SPARE_CELLS + CELLS_A_BYTE * pass->position)
        return error_set(err, ERR_TOO_LARGE, NULL,
                         "the rows have too few cells or keys in common to make a table of %zu "
                         "columns; save sparse rows as LIBSVM",
                         pass->builder.n_columns);
    return ERR_NONE;
}

static enum error_code join(struct relay *relay, struct chunk *chunk, const struct reading *reading)
{
    struct pass *pass = relay->pass;
    if (!reading->sealed)
        return error_no_memory(relay->err);
    if (!reading->valid)
        return layout_check_text(pass->layout, span_between(reading->start, reading->end),
                                 pass->line, relay->err);
    if (reading->cut)
        judge_cut(relay, chunk);
    if (chunk->error.code)
        return refuse(relay, chunk, reading);
    if (reading->cut)
        return ERR_NONE;
    if (builder_add(&pass->builder, chunk, reading->start, pass->line, relay->err))
        return relay->err->code;
    pass->position += (uint64_t)(reading->end - reading->start);
    pass->line += reading->lines;
    return note_keys(pass, chunk, relay->err);
}

static const char *text_at(const struct round *round, uint64_t offset)
{
    return round->text.at + (offset - round->offset);
}

/* Runs on one thread at a time, in the order of the chunks. */
static void take_turn(struct relay *relay, struct chunk *chunk, struct reading reading,
                      const char *limit)
{
    while (!relay->stopped) {
        const char *start = text_at(relay->round, relay->pass->position);
        if (start >= limit)
            break;
        if (start != reading.start)
            reading = read_chunk(relay, chunk, start, limit);
        relay->code = join(relay, chunk, &reading);
        relay->stopped = relay->code || reading.cut;
    }
}

/* The team's barrier would hold up every member, where only one has to wait. */
static void await_turn(struct relay *relay, unsigned chunk)
{
    for (unsigned turn; (turn = relay->turn) != chunk;)
        syscall(SYS_futex, &relay->turn, FUTEX_WAIT_PRIVATE, turn, NULL, NULL, 0);
}

static void read_chunks(void *context, unsigned member, unsigned members)
{
    struct relay *relay = context;
    const struct round *round = relay->round;
    const struct layout *layout = relay->pass->layout;
    struct chunk *chunk = chunk_of(relay->pass, member);
    if (member == 0 && round->aside)
        round->aside(round->context);
    for (unsigned i; (i = atomic_fetch_add(&relay->next, 1)) < relay->n_chunks;) {
        uint64_t offset = (relay->first_chunk + i) * CHUNK_BYTES;
        const char *limit = text_at(round, size_min(offset + CHUNK_BYTES, round->limit));
        struct reading reading = {0};
        if (i && !relay->stopped) {
            const char *guess =
                layout->format->guess_start(layout, text_at(round, offset), limit, offset);
            if (guess < limit)
                reading = read_chunk(relay, chunk, guess, limit);
        }
        await_turn(relay, i);
        take_turn(relay, chunk, reading, limit);
        relay->turn++;
        if (members > 1)
            syscall(SYS_futex, &relay->turn, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
    }
}

enum error_code round_run(struct pass *pass, const struct round *round, struct team *team,
                          struct error *err)
{
    struct relay relay = {
        .pass = pass, .round = round, .first_chunk = pass->position / CHUNK_BYTES, .err = err};
    relay.n_chunks = divide_up(round->limit, CHUNK_BYTES) - relay.first_chunk;
    size_t members = size_min(size_min(team_size(team), MAX_READERS),
                              size_min(relay.n_chunks + (round->aside != NULL),
                                       READER_COLUMNS / (pass->layout->plan.n_columns + 1)));
    team_run(team, (unsigned)members, read_chunks, &relay);
    return relay.code;
}

void pass_free(struct pass *pass)
{
    builder_free(&pass->builder);
    dictionary_free(&pass->new_keys);
    for (size_t i = 0; i < MAX_READERS; i++) {
        if (pass->chunks[i])
            chunk_free(pass->chunks[i]);
        free(pass->chunks[i]);
    }
}
