#include "server/jobs/event_log.h"

#include "api/sweep_id.h"

#include <stdlib.h>
#include <string.h>

enum { RUN_BYTES = 16 << 10, TAIL_BYTES = 4 << 20 };

size_t events_begin_record(struct bytes *events)
{
    bytes_extend(events, sizeof(uint32_t));
    return events->size;
}

void events_end_record(struct bytes *events, size_t start)
{
    uint32_t size = (uint32_t)(events->size - start);
    if (!events->failed)
        memcpy(events->data + start - sizeof size, &size, sizeof size);
}

struct bytes_reader events_next_record(struct bytes_reader *events)
{
    uint32_t size;
    bytes_get(events, &size, sizeof size);
    const char *record = bytes_take(events, size, 1);
    return (struct bytes_reader){.at = record, .left = record ? size : 0};
}

static struct run *run_create(struct db *db, uint64_t last, uint64_t count, const char *job,
                              const char *name, struct bytes_reader records)
{
    size_t name_size = name ? strlen(name) + 1 : 0;
    struct run *run = malloc(sizeof *run + records.left + name_size);
    if (!run) {
        db_no_memory(db);
        return NULL;
    }
    *run = (struct run){.first = last - count + 1, .last = last, .size = records.left};
    text_format(run->job, sizeof run->job, "%s", job);
    memcpy(run->records, records.at, records.left);
    if (name)
        run->name = memcpy(run->records + run->size, name, name_size);
    return run;
}

void runs_free(struct runs *runs)
{
    for (struct run *run = STAILQ_FIRST(runs), *next; run; run = next) {
        next = STAILQ_NEXT(run, link);
        free(run);
    }
    STAILQ_INIT(runs);
}

/* AUTOINCREMENT remembers it, also when the job that had it is deleted. */
uint64_t log_read_head(struct db *db)
{
    sqlite3_stmt *row =
        db_run(db, "SELECT seq FROM sqlite_sequence WHERE name = 'events'", NULL, 0);
    return row ? row_integer(row, 0) : 0;
}

void log_append(struct db *db, const struct record *job, const struct bytes *events,
                struct runs *runs)
{
    runs_free(runs);
    uint64_t seq = log_read_head(db);
    struct sweep_id sweep = sweep_id_of(job->id);
    struct bytes_reader rest = {.at = events->data, .left = events->size};
    while (rest.left && !db->error.code) {
        struct bytes_reader records = {.at = rest.at};
        uint64_t count = 0;
        for (; rest.left && records.left < RUN_BYTES; count++) {
            events_next_record(&rest);
            records.left = (size_t)(rest.at - records.at);
        }
        seq += count;
        DB_RUN(db, "INSERT INTO events VALUES (?1, ?2, ?3, ?4, ?5)", sql_integer(seq),
               sql_integer(job->number), sql_integer(count),
               sql_text(sweep.text[0] ? sweep.text : NULL), sql_blob(records.at, records.left));
        struct run *run = run_create(db, seq, count, job->id, job->request.name, records);
        if (run)
            STAILQ_INSERT_TAIL(runs, run, link);
    }
}

struct run *log_read_run(struct db *db, uint64_t seq)
{
    sqlite3_stmt *row = DB_RUN(db,
                               "SELECT seq, count, id, name, records "
                               "FROM events CROSS JOIN jobs ON number = job "
                               "WHERE seq > ?1 ORDER BY seq LIMIT 1",
                               sql_integer(seq));
    if (!row)
        return NULL;
    const char *name = row_text(row, 3);
    return run_create(db, row_integer(row, 0), row_integer(row, 1), row_text(row, 2),
                      *name ? name : NULL, row_blob(row, 4));
}

static struct run *tail_at(const struct tail *tail, size_t index)
{
    return tail->ring[(tail->oldest + index) % TAIL_RUNS];
}

static size_t run_bytes(const struct run *run)
{
    return sizeof *run + run->size + (run->name ? strlen(run->name) : 0);
}

static void drop_oldest(struct tail *tail)
{
    struct run *run = tail_at(tail, 0);
    tail->floor = run->last;
    tail->bytes -= run_bytes(run);
    tail->oldest = (tail->oldest + 1) % TAIL_RUNS;
    tail->count--;
    free(run);
}

void tail_extend(struct tail *tail, struct runs *runs)
{
    for (struct run *run; (run = STAILQ_FIRST(runs));) {
        STAILQ_REMOVE_HEAD(runs, link);
        while (tail->count == TAIL_RUNS || tail->bytes > TAIL_BYTES)
            drop_oldest(tail);
        tail->ring[(tail->oldest + tail->count++) % TAIL_RUNS] = run;
        tail->bytes += run_bytes(run);
        tail->head = run->last;
    }
}

const struct run *tail_find(const struct tail *tail, uint64_t seq)
{
    size_t low = 0, high = tail->count - 1;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (tail_at(tail, middle)->last > seq)
            high = middle;
        else
            low = middle + 1;
    }
    return tail_at(tail, low);
}

void tail_clear(struct tail *tail)
{
    while (tail->count)
        drop_oldest(tail);
}
