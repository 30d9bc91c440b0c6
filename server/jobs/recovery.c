/* What becomes of a job when the daemon dies under it, or comes back as another program. */
#include "server/jobs/job.h"

#include "api/event.h"
#include "server/log.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_ATTEMPTS = 5 };

/* The longest that a cancel or a pause waits for a replay. */
static const double CATCH_UP_SECONDS = 5;

/* Its row says so from now on, and its stream gets an end. */
static void bury(struct db *db, struct record *record)
{
    log_error("%s", record->error.message);
    sqlite3_stmt *row =
        DB_RUN(db, "SELECT checkpoint_file, fallback_file FROM jobs WHERE number = ?1",
               sql_integer(record->number));
    for (int i = 0; row && i < sqlite3_column_count(row); i++) {
        struct file_name file = row_file(row, i);
        db_drop_file(db, &file);
    }
    record->finished_at = unix_now();
    struct bytes events = {0}, state = {0};
    struct job_view view = record_view(record, JOB_FAILED);
    size_t start = events_begin_record(&events);
    event_record_done(&events, &view);
    events_end_record(&events, start);
    record_put_state(record, &state);
    if (events.failed || state.failed)
        db_no_memory(db);
    struct runs runs = STAILQ_HEAD_INITIALIZER(runs);
    log_append(db, record, &events, &runs);
    DB_RUN(db,
           "UPDATE jobs SET status = 'failed', state = ?2, checkpoint_file = '', "
           "fallback_file = '' WHERE number = ?1",
           sql_integer(record->number), sql_blob(state.data, state.size));
    runs_free(&runs);
    bytes_free(&events);
    bytes_free(&state);
}

static void break_crash_loop(struct job *job)
{
    job->record.attempts = 0;
    job_notify(job, "crash_loop",
               "descentd died %d times running under this job, which made no progress in between, "
               "so it is paused. It may need more memory than there is. Resume it to try again.",
               MAX_ATTEMPTS);
    journal_set_status(job, JOB_PAUSED);
}

static void restore_job(struct service *service, struct db *db, sqlite3_stmt *row)
{
    struct job *job = job_create(service);
    if (!job) {
        db_no_memory(db);
        return;
    }
    struct record *record = &job->record;
    record_read(record, db, row);
    record_fall_back(record);
    job->shown = record->status;
    job->restored = true;
    record->worker[0] = '\0';
    if (!db->error.code && job_status_is_final(record->status)) {
        bury(db, record);
        job_free(job);
    } else if (db->error.code || !job_register(job)) {
        db_no_memory(db);
        job_free(job);
    } else if (record->attempts >= MAX_ATTEMPTS) {
        break_crash_loop(job);
    }
}

void recovery_restore_jobs(struct service *service, struct db *db)
{
    sqlite3_stmt *row =
        db_run(db, RECORD_SELECT "WHERE " RECORD_IS_UNFINISHED " ORDER BY +number", NULL, 0);
    for (; row; row = db_next(db, row))
        restore_job(service, db, row);
}

void recovery_note_platform(struct job *job, const struct platform *platform)
{
    struct record *record = &job->record;
    if (record->has_trained && strcmp(record->platform.text, platform->text) != 0)
        job_notify(job, "platform_changed",
                   "The job ran on descentd %s and goes on with %s. Its stored events stay, but "
                   "from here its results may differ from those of an undisturbed run.",
                   record->platform.text, platform->text);
    record->platform = *platform;
}

void recovery_begin_attempt(struct job *job)
{
    job->record.attempts++;
    /* If it is what kills the daemon, there may be no later chance to count it. */
    if (job->restored)
        journal_insist(job);
    job->restored = false;
}

void recovery_note_progress(struct job *job)
{
    job->record.attempts = 1;
}

void recovery_clear_suspicion(struct job *job)
{
    if (job->record.attempts <= 1)
        return;
    recovery_note_progress(job);
    journal_insist(job);
    journal_flush(job);
}

void recovery_end_attempt(struct job *job)
{
    job->record.attempts = 0;
    if (job->service->stopping)
        journal_insist(job);
}

static bool is_behind(const struct record *record)
{
    return record->train.best_epoch < record->told_epoch;
}

bool recovery_delays(const struct job *job, double ordered_at)
{
    const struct record *record = &job->record;
    /* A worker's model is always a moment behind its events, but comes back with the job. */
    bool catches_up = job->phase == JOB_AWAY
                          ? record->worker[0] && job->step < record->train.steps_taken
                          : job->phase != JOB_PARKED;
    return is_behind(record) && catches_up && !job->service->stopping &&
           clock_seconds() - ordered_at < CATCH_UP_SECONDS;
}

void recovery_note_end(struct job *job)
{
    const struct record *record = &job->record;
    if (!is_behind(record))
        return;
    char kept[48] = "no model";
    if (record->model.size)
        text_format(kept, sizeof kept, "the model of epoch %" PRIu64, record->train.best_epoch);
    job_notify(job, "model_behind",
               "The model of epoch %" PRIu64 " was lost before it was stored. The job has %s.",
               record->told_epoch, kept);
}
