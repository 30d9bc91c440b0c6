#include "server/jobs/job.h"

#include "api/event.h"
#include "server/log.h"

#include <math.h>
#include <stdlib.h>

/* Gathered events are written without delay from the first size, and hold the job from the next. */
enum { PROMPT_BYTES = 256 << 10, LAG_BYTES = 1 << 20, RETRY_MILLISECONDS = 1000 };

/* Each commit takes a core from training for a moment, so a job's are spaced out as it ages. */
static const double MAX_SPACING_SECONDS = 0.05, SPACING_SHARE = 0.1;

void journal_set_status(struct job *job, enum job_status status)
{
    struct record *record = &job->record;
    struct bytes *events = &job->journal.gathering.events;
    record->status = status;
    job->journal.gathering.statuses++;
    if (status == JOB_RUNNING && record->started_at == 0)
        record->started_at = unix_now();

    size_t start = events_begin_record(events);
    if (job_status_is_final(status)) {
        record->finished_at = unix_now();
        journal_replace_file(job, &record->checkpoint, (struct job_file){0});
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

void journal_replace_file(struct job *job, struct job_file *current, struct job_file file)
{
    struct changes *changes = &job->journal.gathering;
    if (!file_names_add(&changes->adopted, &file.name) ||
        !file_names_add(&changes->dropped, &current->name))
        changes->events.failed = true;
    *current = file;
}

bool journal_lags(const struct job *job)
{
    const struct journal *journal = &job->journal;
    return journal->state == JOURNAL_FAILED || journal->gathering.events.size >= LAG_BYTES;
}

bool journal_status_is_stored(const struct job *job)
{
    return !job->journal.gathering.statuses && !job->journal.writing.statuses;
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
    if (changes->events.failed || journal->record.failed)
        db_no_memory(db);
    for (size_t i = 0; i < changes->adopted.count; i++)
        db_adopt_file(db, &changes->adopted.items[i]);
    for (size_t i = 0; i < changes->dropped.count; i++)
        db_drop_file(db, &changes->dropped.items[i]);
    log_append(db, record, &changes->events, &journal->runs);
    DB_RUN(db, "UPDATE jobs SET state = ?2, model_file = ?3 WHERE number = ?1",
           sql_integer(record->number), sql_blob(journal->record.data, journal->record.size),
           sql_text(journal->model.text));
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
    listeners_wake(&service->listeners, first);
}

static void start_write(struct job *job);

static void retry_writes(uv_timer_t *timer)
{
    struct service *service = timer->data;
    for (struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link))
        if (job->journal.state == JOURNAL_FAILED)
            start_write(job);
}

/* Leaving a write out would leave a gap in the log, so the job is held until it goes through. */
static void hold_for_retry(struct job *job)
{
    struct service *service = job->service;
    struct journal *journal = &job->journal;
    if (!journal->failures++)
        log_error("job %s is held until it can be stored: %s", job->record.id,
                  journal->errand.error.message);
    journal->state = JOURNAL_FAILED;
    if (!service->stopping && !uv_is_active((uv_handle_t *)&service->retry))
        uv_timer_start(&service->retry, retry_writes, RETRY_MILLISECONDS, 0);
    orders_dismiss(job, &job->orders, &journal->errand.error);
    job_advance(job);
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
    if (changes->statuses || changes->adopted.count || changes->events.failed ||
        changes->events.size >= PROMPT_BYTES)
        return true;
    if (!changes->events.size)
        return false;
    /* The end of the slice under way brings the next chance. */
    double spacing = fmin(job->trained * SPACING_SHARE, MAX_SPACING_SECONDS);
    return job->phase != JOB_SLICING || clock_seconds() - job->journal.written_at >= spacing;
}

void journal_flush(struct job *job)
{
    struct journal *journal = &job->journal;
    if (journal->state != JOURNAL_IDLE || !is_due(job))
        return;
    journal->writing = journal->gathering;
    journal->gathering = (struct changes){0};
    journal->written_at = clock_seconds();
    journal->status = job->record.status;
    journal->model = job->record.model.name;
    job->record.event_bytes += journal->writing.events.size;
    record_put_state(&job->record, &journal->record);
    start_write(job);
}
