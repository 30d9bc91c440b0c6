#include "server/jobs/cursor.h"

#include "server/jobs/call.h"
#include "server/jobs/sweep.h"

#include <stdlib.h>
#include <string.h>

/* About how much a cursor that is behind the tail reads, and holds, at a time. */
enum { READ_BYTES = 32 << 10 };

/* A cursor's interest in one job, in a sweep, or in all jobs. */
struct interest {
    char id[ASKED_ID_SIZE]; /* first, so that interests compare as strings */
    struct cursor *cursor;
    LIST_ENTRY(interest) link;
    struct job *job;     /* NULL once it has ended */
    struct sweep *sweep; /* likewise */
    uint64_t last;       /* the seq with which it ended */

    /* The reader's, during a read. */
    bool to_read;
    uint64_t next; /* where its next run ends */
};

/* One trip to the database. */
struct reading {
    struct errand errand;
    struct cursor *cursor;
    uint64_t after, through; /* `through` comes back lowered to where the runs stop */
    struct runs runs;
};

struct cursor {
    struct service *service;
    void (*wake)(void *context);
    void *context;
    bool broken, closed;
    bool asleep;    /* it is owed a call to `wake` */
    bool caught_up; /* it has had all of its events that are committed */

    uint64_t place;          /* it has had every event up to here */
    size_t offset;           /* of the next record, if that is in the run of the last; else 0 */
    uint64_t until;          /* UINT64_MAX if it follows */
    uint64_t last;           /* the highest seq of its jobs that have ended */
    size_t unfinished;       /* of its interests */
    struct reading *reading; /* away, or back with runs that are still to be given */
    bool waits_for_read;

    bool of_sweep;
    size_t n_jobs; /* 0 for all, with one interest that stands for them */
    struct interest interests[];
};

static bool is_live(const struct interest *interest)
{
    return interest->job || interest->sweep;
}

static void rouse(struct cursor *cursor)
{
    if (!cursor->asleep)
        return;
    cursor->asleep = false;
    cursor->wake(cursor->context);
}

static void move_to(struct cursor *cursor, uint64_t place)
{
    if (place > cursor->place) {
        cursor->place = place;
        cursor->offset = 0;
    }
}

void listeners_wake(struct listeners *listeners, uint64_t first)
{
    for (struct interest *each = LIST_FIRST(listeners); each; each = LIST_NEXT(each, link)) {
        struct cursor *cursor = each->cursor;
        /* What other jobs logged meanwhile may have left the tail, and needs no reading. */
        if (cursor->caught_up)
            move_to(cursor, first - 1);
        cursor->caught_up = false;
        rouse(cursor);
    }
}

void listeners_dismiss(struct listeners *listeners, uint64_t last)
{
    for (struct interest *each = LIST_FIRST(listeners); each; each = LIST_NEXT(each, link)) {
        each->job = NULL;
        each->sweep = NULL;
        each->last = each->cursor->last = last;
        each->cursor->unfinished--;
    }
    LIST_INIT(listeners);
}

static void drop_reading(struct cursor *cursor)
{
    if (cursor->reading)
        runs_free(&cursor->reading->runs);
    free(cursor->reading);
    cursor->reading = NULL;
}

void cursor_close(struct cursor *cursor)
{
    if (!cursor)
        return;
    if (cursor->waits_for_read) {
        cursor->closed = true;
        cursor->asleep = false;
        return;
    }
    for (size_t i = 0; i < size_max(cursor->n_jobs, 1); i++)
        if (is_live(&cursor->interests[i]) || !cursor->n_jobs)
            LIST_REMOVE(&cursor->interests[i], link);
    drop_reading(cursor);
    free(cursor);
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp(a, b);
}

/* Sorted and without repeats. */
static void name_jobs(struct cursor *cursor, const struct cursor_request *request)
{
    struct interest *interests = cursor->interests;
    for (size_t i = 0; i < request->n_jobs; i++)
        text_format(interests[i].id, sizeof interests[i].id, "%s", request->jobs[i]);
    qsort(interests, request->n_jobs, sizeof *interests, compare_ids);
    for (size_t i = 0; i < request->n_jobs; i++)
        if (i == 0 || strcmp(interests[i].id, interests[cursor->n_jobs - 1].id) != 0)
            interests[cursor->n_jobs++] = interests[i];
}

/* Gives whether all of its jobs are in memory. The others are marked to be read. */
static bool subscribe(struct cursor *cursor)
{
    uint64_t start = UINT64_MAX;
    for (size_t i = 0; i < cursor->n_jobs; i++) {
        struct interest *interest = &cursor->interests[i];
        struct job *job = cursor->of_sweep ? NULL : job_find(cursor->service, interest->id);
        struct sweep *sweep = cursor->of_sweep ? sweep_find(cursor->service, interest->id) : NULL;
        interest->cursor = cursor;
        interest->job = job;
        interest->sweep = sweep;
        interest->to_read = !is_live(interest);
        uint64_t before = job && job->first_seq ? job->first_seq - 1 : 0;
        before = sweep ? sweep->events_after : before;
        start = before < start ? before : start;
        if (job || sweep) {
            struct listeners *listeners = job ? &job->listeners : &sweep->listeners;
            LIST_INSERT_HEAD(listeners, interest, link);
            cursor->unfinished++;
        }
    }
    move_to(cursor, start);
    return cursor->unfinished == cursor->n_jobs;
}

/* Each finds a row, which may hold NULL, unless the id is unknown. */
static const struct subject {
    const char *last_seq_if_ended, *next_seq;
    void (*refuse_unknown)(struct db *db, const char *id);
} subjects[] = {
    [false] = {"SELECT (SELECT max(seq) FROM events WHERE job = number) "
               "FROM jobs WHERE id = ?1 AND NOT " RECORD_IS_UNFINISHED,
               "SELECT (SELECT min(seq) FROM events WHERE job = number AND seq > ?2) "
               "FROM jobs WHERE id = ?1",
               refuse_unknown_job},
    [true] = {"SELECT (SELECT max(seq) FROM events WHERE sweep = ?1) "
              "FROM sweeps WHERE id = ?1 AND NOT " SWEEP_IS_UNFINISHED,
              "SELECT (SELECT min(seq) FROM events WHERE sweep = ?1 AND seq > ?2) "
              "FROM sweeps WHERE id = ?1",
              refuse_unknown_sweep},
};

struct opening {
    struct call call;
    struct cursor *cursor;
};

static void find_ended_jobs(void *errand, struct db *db)
{
    struct cursor *cursor = ((struct opening *)errand)->cursor;
    for (size_t i = 0; i < cursor->n_jobs; i++) {
        struct interest *interest = &cursor->interests[i];
        if (!interest->to_read)
            continue;
        const struct subject *subject = &subjects[cursor->of_sweep];
        sqlite3_stmt *row = DB_RUN(db, subject->last_seq_if_ended, sql_text(interest->id));
        if (row)
            interest->last = row_integer(row, 0);
        else
            subject->refuse_unknown(db, interest->id);
    }
}

static void opened(void *errand)
{
    struct opening *opening = errand;
    struct cursor *cursor = opening->cursor;
    for (size_t i = 0; i < cursor->n_jobs; i++)
        if (cursor->interests[i].last > cursor->last)
            cursor->last = cursor->interests[i].last;
    if (opening->call.errand.error.code)
        cursor_close(cursor);
    call_finish(&opening->call, (struct answer){.cursor = cursor});
}

void cursor_open(struct service *service, const struct cursor_request *request,
                 struct caller caller)
{
    struct opening *opening = call_create(sizeof *opening, service, "", caller);
    if (!opening)
        return;
    struct error *err = &opening->call.errand.error;
    size_t interests = size_max(request->n_jobs, 1);
    struct cursor *cursor = NULL;
    if (interests > MAX_CURSOR_JOBS)
        error_set(err, ERR_OUT_OF_RANGE, "jobs",
                  "a stream names at most %d jobs; leave them out "
                  "to follow all",
                  MAX_CURSOR_JOBS);
    else if (!(cursor = calloc(1, sizeof *cursor + interests * sizeof *cursor->interests)))
        error_no_memory(err);
    if (!cursor) {
        call_done(opening);
        return;
    }
    *cursor = (struct cursor){.service = service,
                              .wake = request->wake,
                              .context = request->context,
                              .of_sweep = request->is_sweep,
                              .place = request->has_after ? request->after : 0,
                              .until = request->follow ? UINT64_MAX : service->tail.head};
    opening->cursor = cursor;
    name_jobs(cursor, request);
    if (!cursor->n_jobs) {
        cursor->interests[0].cursor = cursor;
        cursor->unfinished = 1;
        LIST_INSERT_HEAD(&service->listeners, cursor->interests, link);
        move_to(cursor, request->has_after ? 0 : service->tail.head);
        opened(opening);
    } else if (subscribe(cursor)) {
        opened(opening);
    } else {
        store_read(service->store, &opening->call.errand, find_ended_jobs, opened);
    }
}

bool cursor_is_spent(const struct cursor *cursor)
{
    return !cursor->unfinished && cursor->place >= cursor->last;
}

void cursor_visit_jobs(const struct cursor *cursor,
                       void (*visit)(void *context, const struct job_view *job), void *context)
{
    const struct sweep *sweep = cursor->interests[0].sweep;
    const struct job *any = cursor->n_jobs && !sweep ? NULL : TAILQ_FIRST(&cursor->service->jobs);
    for (; any; any = TAILQ_NEXT(any, link)) {
        struct job_view view = job_view(any);
        if (!sweep || any->sweep == sweep)
            visit(context, &view);
    }
    for (size_t i = 0; i < cursor->n_jobs; i++) {
        if (!cursor->interests[i].job)
            continue;
        struct job_view view = job_view(cursor->interests[i].job);
        visit(context, &view);
    }
}

static void find_next_run(struct db *db, struct interest *interest, uint64_t after)
{
    const struct subject *subject = &subjects[interest->cursor->of_sweep];
    sqlite3_stmt *row = DB_RUN(db, subject->next_seq, sql_text(interest->id), sql_integer(after));
    if (!row)
        subject->refuse_unknown(db, interest->id);
    interest->next = row ? row_integer(row, 0) : 0;
    interest->to_read = interest->next != 0;
}

/* Merges the jobs' runs, each found through the index, so that other jobs' cost nothing. */
static struct run *read_run(struct db *db, struct cursor *cursor, uint64_t after)
{
    if (!cursor->n_jobs)
        return log_read_run(db, after);
    struct interest *earliest = NULL;
    for (size_t i = 0; i < cursor->n_jobs; i++) {
        struct interest *interest = &cursor->interests[i];
        if (interest->to_read && interest->next <= after)
            find_next_run(db, interest, after);
        if (interest->to_read && (!earliest || interest->next < earliest->next))
            earliest = interest;
    }
    return earliest ? log_read_run(db, earliest->next - 1) : NULL;
}

static void read_runs(void *errand, struct db *db)
{
    struct reading *reading = errand;
    uint64_t after = reading->after;
    for (size_t bytes = 0; bytes < READ_BYTES;) {
        struct run *run = read_run(db, reading->cursor, after);
        if (!run || run->last > reading->through) {
            free(run);
            return;
        }
        STAILQ_INSERT_TAIL(&reading->runs, run, link);
        after = run->last;
        bytes += sizeof *run + run->size;
    }
    reading->through = after;
}

static void runs_read(void *errand)
{
    struct reading *reading = errand;
    struct cursor *cursor = reading->cursor;
    cursor->waits_for_read = false;
    cursor->broken = reading->errand.error.code;
    if (cursor->closed)
        cursor_close(cursor);
    else
        rouse(cursor);
}

static void start_reading(struct cursor *cursor, uint64_t through)
{
    struct reading *reading = malloc(sizeof *reading);
    cursor->broken = !reading;
    if (!reading)
        return;
    *reading = (struct reading){.cursor = cursor, .after = cursor->place, .through = through};
    STAILQ_INIT(&reading->runs);
    for (size_t i = 0; i < cursor->n_jobs; i++) {
        struct interest *interest = &cursor->interests[i];
        interest->to_read = is_live(interest) || interest->last > cursor->place;
        interest->next = 0;
    }
    cursor->reading = reading;
    cursor->waits_for_read = true;
    store_read(cursor->service->store, &reading->errand, read_runs, runs_read);
}

static bool follows(const struct cursor *cursor, const char *job)
{
    if (cursor->of_sweep)
        return id_is_trial_of(job, cursor->interests[0].id);
    return !cursor->n_jobs ||
           bsearch(job, cursor->interests, cursor->n_jobs, sizeof *cursor->interests, compare_ids);
}

/* The run that has the next event. Gives NULL after a step that brings the cursor closer to it. */
static const struct run *approach(struct cursor *cursor, uint64_t limit)
{
    const struct tail *tail = &cursor->service->tail;
    if (cursor->reading) {
        struct runs *runs = &cursor->reading->runs;
        struct run *run = STAILQ_FIRST(runs);
        if (run && run->last > cursor->place)
            return run;
        if (run) {
            STAILQ_REMOVE_HEAD(runs, link);
            free(run);
        } else {
            move_to(cursor, cursor->reading->through);
            drop_reading(cursor);
        }
        return NULL;
    }
    if (cursor->place < tail->floor) {
        start_reading(cursor, limit);
        return NULL;
    }
    const struct run *run = tail_find(tail, cursor->place);
    if (follows(cursor, run->job))
        return run;
    move_to(cursor, run->last);
    return NULL;
}

static enum cursor_result give(struct cursor *cursor, const struct run *run,
                               struct stored_event *event)
{
    move_to(cursor, run->first - 1);
    struct bytes_reader records = {.at = run->records, .left = run->size};
    if (cursor->offset)
        bytes_take(&records, cursor->offset, 1);
    else
        for (uint64_t seq = run->first; seq <= cursor->place && !records.failed; seq++)
            events_next_record(&records);
    struct bytes_reader record = events_next_record(&records);
    cursor->broken = records.failed;
    cursor->place++;
    cursor->offset = cursor->place < run->last ? run->size - records.left : 0;
    *event = (struct stored_event){.seq = cursor->place,
                                   .job = run->job,
                                   .name = run->name,
                                   .record = record.at,
                                   .size = record.left};
    return cursor->broken ? CURSOR_BROKEN : CURSOR_EVENT;
}

enum cursor_result cursor_next(struct cursor *cursor, struct stored_event *event)
{
    uint64_t head = cursor->service->tail.head;
    uint64_t end =
        cursor->unfinished || cursor->until < cursor->last ? cursor->until : cursor->last;
    uint64_t limit = end < head ? end : head;
    while (!cursor->broken && !cursor->waits_for_read && !cursor->caught_up) {
        if (cursor->place < limit) {
            const struct run *run = approach(cursor, limit);
            if (run)
                return give(cursor, run, event);
            continue;
        }
        drop_reading(cursor);
        if (end != UINT64_MAX)
            return CURSOR_END;
        cursor->caught_up = true;
    }
    cursor->asleep = !cursor->broken;
    return cursor->broken ? CURSOR_BROKEN : CURSOR_WAIT;
}
