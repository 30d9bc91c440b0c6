#include "server/jobs/job.h"

#include "api/event.h"
#include "server/jobs/sweep.h"
#include "server/log.h"

#include <stdlib.h>

/* Gathered events are written without delay from the first size, and hold the job from the next. */
enum { PROMPT_BYTES = 256 << 10, LAG_BYTES = 1 << 20 };

/*
 * A write is tried again soon, and then ever later. After PATIENCE failures, which take about three
 * seconds, it may use the reserve; after one more, the job's callers are told.
 */
enum { FIRST_RETRY_MILLISECONDS = 8, LAST_RETRY_MILLISECONDS = 1024, PATIENCE = 9 };

/* Whether its checkpoint is one that `from` may continue. */
static bool leaves_checkpoint(const struct record *record)
{
    enum error_code code = record->error.code;
    if (record->status == JOB_FAILED)
        return code == ERR_DISK_FULL || code == ERR_IO || code == ERR_NO_MEMORY;
    return record->status != JOB_SUCCEEDED || record->checkpoint_step == record->train.steps_taken;
}

static void wind_up(struct job *job)
{
    struct record *record = &job->record;
    record->finished_at = unix_now();
    recovery_note_end(job);
    journal_replace_file(job, &record->fallback, (struct job_file){0});
    if (!leaves_checkpoint(record))
        journal_replace_file(job, &record->checkpoint, (struct job_file){0});
}

void journal_set_status(struct job *job, enum job_status status)
{
    struct record *record = &job->record;
    struct bytes *events = &job->journal.gathering.events;
    record->status = status;
    job->journal.gathering.statuses++;
    if (status == JOB_RUNNING && record->started_at == 0)
        record->started_at = unix_now();
    if (job_status_is_final(status))
        wind_up(job);
    job_note_change(job);

    size_t start = events_begin_record(events);
    if (job_status_is_final(status)) {
        struct job_view view = record_view(record, status);
        event_record_done(events, &view);
    } else {
        event_record_status(events, status);
    }
    events_end_record(events, start);
}

void journal_add_events(struct job *job, const struct bytes *events)
{
    if (events->size)
        bytes_put(&job->journal.gathering.events, events->data, events->size);
}

static void fail_for_memory(struct job *job)
{
    struct error err;
    error_no_memory(&err);
    job_fail(job, &err);
}

bool journal_replace_file(struct job *job, struct job_file *current, struct job_file file)
{
    struct changes *changes = &job->journal.gathering;
    size_t adopted = changes->adopted.count;
    if (!file_names_add(&changes->adopted, &file.name) ||
        !file_names_add(&changes->dropped, &current->name)) {
        changes->adopted.count = adopted;
        file_remove(&job->service->directory->spool, &file.name);
        fail_for_memory(job);
        return false;
    }
    *current = file;
    return true;
}

void journal_add_checkpoint(struct job *job, struct job_file file, uint64_t step)
{
    struct record *record = &job->record;
    struct job_file oldest = record->fallback;
    if (!journal_replace_file(job, &oldest, file))
        return;
    if (step > record->checkpoint_step)
        recovery_note_progress(job);
    record->fallback = record->checkpoint;
    record->checkpoint = file;
    record->checkpoint_step = step;
}

void journal_insist(struct job *job)
{
    job->journal.gathering.urgent = true;
}

bool journal_lags(const struct job *job)
{
    const struct journal *journal = &job->journal;
    return journal->failures || journal->gathering.urgent || journal->writing.urgent ||
           journal->gathering.events.size >= LAG_BYTES;
}

const struct error *journal_obstacle(const struct job *job)
{
    const struct journal *journal = &job->journal;
    return journal->state == JOURNAL_FAILED && journal->failures > PATIENCE ? &journal->errand.error
                                                                            : NULL;
}

bool journal_status_is_stored(const struct job *job)
{
    return !job->journal.gathering.statuses && !job->journal.writing.statuses;
}

bool journal_files_are_stored(const struct job *job)
{
    return !job->journal.gathering.adopted.count && !job->journal.writing.adopted.count;
}

static void changes_free(struct changes *changes)
{
    bytes_free(&changes->events);
    free(changes->adopted.items);
    free(changes->dropped.items);
    *changes = (struct changes){0};
}

void journal_free(struct journal *journal)
{
    changes_free(&journal->gathering);
    changes_free(&journal->writing);
    bytes_free(&journal->record);
    runs_free(&journal->runs);
}

static void write_changes(void *errand, struct db *db)
{
    struct journal *journal = errand;
    const struct changes *changes = &journal->writing;
    const struct record *record = &JOB_OF(journal, journal)->record;
    db->may_use_reserve |= journal->failures >= PATIENCE || journal->comes_to_rest;
    journal->used_reserve = db->on_reserve;
    for (size_t i = 0; i < changes->adopted.count; i++)
        db_adopt_file(db, &changes->adopted.items[i]);
    for (size_t i = 0; i < changes->dropped.count; i++)
        db_drop_file(db, &changes->dropped.items[i]);
    log_append(db, record, &changes->events, &journal->runs);
    DB_RUN(db,
           "UPDATE jobs SET state = ?2, model_file = ?3, checkpoint_file = ?4, fallback_file = ?5 "
           "WHERE number = ?1",
           sql_integer(record->number), sql_blob(journal->record.data, journal->record.size),
           sql_text(journal->model.text), sql_text(journal->checkpoint.text),
           sql_text(journal->fallback.text));
    /* Apart, because setting it rewrites its indexes. */
    if (changes->statuses)
        DB_RUN(db, "UPDATE jobs SET status = ?2 WHERE number = ?1", sql_integer(record->number),
               sql_text(job_status_names[journal->status]));
}

void journal_publish(struct job *job)
{
    struct service *service = job->service;
    const struct run *run = STAILQ_FIRST(&job->journal.runs);
    if (!run)
        return;
    uint64_t first = run->first;
    tail_extend(&service->tail, &job->journal.runs);
    listeners_wake(&job->listeners, first);
    if (job->sweep)
        listeners_wake(&job->sweep->listeners, first);
    listeners_wake(&service->listeners, first);
}

static void start_write(struct job *job);

static void retry(uv_timer_t *timer)
{
    struct service *service = timer->data;
    for (struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link)) {
        if (job->journal.state == JOURNAL_FAILED)
            start_write(job);
        job_advance(job);
    }
    sweeps_advance(service);
}

void journal_retry_after(struct service *service, unsigned failures)
{
    uv_timer_t *timer = &service->retry;
    uint64_t delay =
        size_min(FIRST_RETRY_MILLISECONDS << size_min(failures, PATIENCE), LAST_RETRY_MILLISECONDS);
    if (!service->stopping && !uv_is_active((uv_handle_t *)timer))
        uv_timer_start(timer, retry, delay, 0);
}

void journal_retry_later(const struct job *job)
{
    journal_retry_after(job->service, job->journal.failures);
}

/* Leaving a write out would leave a gap in the log, so the job is held until it goes through. */
static void hold_for_retry(struct job *job)
{
    struct journal *journal = &job->journal;
    const struct error *err = &journal->errand.error;
    journal->state = JOURNAL_FAILED;
    if (!journal->failures++)
        log_error("job %s is held until it can be stored: %s", job->record.id, err->message);
    journal_retry_later(job);
    orders_dismiss(job, &job->orders, err);
    if (journal->failures == PATIENCE + 1 && !job_status_is_final(job->record.status))
        job_notify(job, "storage_failing", "The job is held until it can be stored: %s.",
                   err->message);
    if (journal_obstacle(job))
        orders_dismiss(job, &job->waits, err);
    job_advance(job);
}

/* The reserve has room for a job's end, and not for more of its events. */
static void fail_for_room(struct job *job)
{
    struct error err;
    error_set(&err, ERR_DISK_FULL, NULL,
              "the disk filled up while the job ran; free some space, then submit it again or "
              "continue it with \"from\"");
    if (!job_status_is_final(job->outcome) && job->record.status == JOB_RUNNING)
        job_fail(job, &err);
}

static void written(void *errand)
{
    struct journal *journal = errand;
    struct job *job = JOB_OF(journal, journal);
    if (journal->errand.error.code) {
        hold_for_retry(job);
        return;
    }
    journal->state = JOURNAL_IDLE;
    journal->failures = 0;
    if (journal->used_reserve)
        fail_for_room(job);
    changes_free(&journal->writing);
    job->shown = journal->status;
    journal_publish(job);
    job_committed(job);
}

static void start_write(struct job *job)
{
    job->journal.state = JOURNAL_WRITING;
    store_write(job->service->store, &job->journal.errand, write_changes, written);
}

static bool is_due(const struct job *job)
{
    const struct changes *changes = &job->journal.gathering;
    if (changes->statuses || changes->urgent || changes->adopted.count || changes->events.failed ||
        changes->events.size >= PROMPT_BYTES)
        return true;
    if (!changes->events.size)
        return false;
    /* The end of the slice under way brings the next chance. */
    double spacing = tempo_event_delay(&job->tempo);
    return job->phase != JOB_SLICING || clock_seconds() - job->journal.written_at >= spacing;
}

/* Events that found no memory are lost, so the job fails, and only its end may follow them. */
static bool events_are_whole(struct job *job)
{
    struct bytes *events = &job->journal.gathering.events;
    if (!events->failed)
        return true;
    fail_for_memory(job);
    if (job_status_is_final(job->record.status)) {
        bytes_free(events);
        journal_set_status(job, JOB_FAILED);
    }
    return !events->failed;
}

static bool put_record(struct job *job)
{
    struct journal *journal = &job->journal;
    job->record.event_bytes += journal->gathering.events.size;
    record_put_state(&job->record, &journal->record);
    if (!journal->record.failed)
        return true;
    job->record.event_bytes -= journal->gathering.events.size;
    bytes_free(&journal->record);
    return false;
}

void journal_flush(struct job *job)
{
    struct journal *journal = &job->journal;
    if (journal->state != JOURNAL_IDLE || !is_due(job))
        return;
    if (!events_are_whole(job) || !put_record(job)) {
        journal_retry_later(job);
        return;
    }
    journal->writing = journal->gathering;
    journal->gathering = (struct changes){0};
    journal->written_at = clock_seconds();
    journal->status = job->record.status;
    journal->comes_to_rest = journal->status == JOB_PAUSED ||
                             job_status_is_final(journal->status) ||
                             job_status_is_final(job->outcome);
    journal->model = job->record.model.name;
    journal->checkpoint = job->record.checkpoint.name;
    journal->fallback = job->record.fallback.name;
    start_write(job);
}
