#include "server/jobs/sweep.h"

#include "server/heap.h"
#include "server/log.h"

#include <stdlib.h>
#include <string.h>

struct sweep *sweep_create(struct service *service, struct sweep_record *record)
{
    struct sweep *sweep = calloc(1, sizeof *sweep);
    struct job **jobs = calloc(record->request.search.trials, sizeof(struct job *));
    if (!sweep || !jobs || (!record->trials && !sweep_record_make_room(record))) {
        free(sweep);
        free(jobs);
        sweep_record_free(record);
        return NULL;
    }
    *sweep = (struct sweep){
        .service = service, .record = *record, .jobs = jobs, .here_since = clock_seconds()};
    *record = (struct sweep_record){0};
    claim_group_init(&sweep->claims);
    TAILQ_INIT(&sweep->orders);
    TAILQ_INIT(&sweep->waits);
    return sweep;
}

void sweep_free(struct sweep *sweep)
{
    inputs_close(&sweep->inputs);
    share_leave(&sweep->sharer);
    job_request_free(&sweep->shared_for);
    job_request_free(&sweep->sample);
    sweep_record_free(&sweep->record);
    bytes_free(&sweep->state);
    free(sweep->jobs);
    free(sweep);
}

static void log_status(const struct sweep_record *record)
{
    const char *id = record->id.text;
    LOG_EVENT(LOG_LEVEL_INFO, "sweep", LOG_TEXT("sweep", id),
              LOG_TEXT("status", job_status_names[record->status]),
              LOG_NUMBER("trials", record->count));
}

void sweep_register(struct sweep *sweep)
{
    TAILQ_INSERT_TAIL(&sweep->service->sweeps, sweep, link);
    sweep->service->n_jobs++;
    log_status(&sweep->record);
}

struct sweep *sweep_find(const struct service *service, const char *id)
{
    struct sweep *sweep = TAILQ_FIRST(&service->sweeps);
    while (sweep && strcmp(sweep->record.id.text, id) != 0)
        sweep = TAILQ_NEXT(sweep, link);
    return sweep;
}

/* Each trial's params are worked out once, for a page may ask after every trial. */
struct sweep_view sweep_view(struct sweep *sweep)
{
    struct sweep_record *record = &sweep->record;
    for (size_t i = 0; i < record->count; i++) {
        if (sweep->jobs[i])
            sweep_record_note(record, &sweep->jobs[i]->record, sweep->jobs[i]->shown);
        if (!record->views[i].params)
            record->views[i].params = trial_params(&record->request, record->trials[i].point);
    }
    struct sweep_view view = sweep_record_view(record);
    view.seconds_here = clock_seconds() - sweep->here_since;
    view.ended_before = sweep->ended_before;
    return view;
}

void sweep_open(struct sweep *sweep, errand_done *done, void *context)
{
    static const double origin[MAX_DIMENSIONS];
    if (trial_request(&sweep->record.request, origin, &sweep->sample, NULL,
                      &sweep->inputs.errand.error))
        done(context);
    else
        inputs_open(&sweep->inputs, sweep->service, &sweep->sample, done, context);
}

void sweep_stall(struct sweep *sweep)
{
    if (!sweep->failures++)
        log_error("sweep %s is held until it can be stored: %s", sweep->record.id.text,
                  sweep->errand.error.message);
    sweep->phase = SWEEP_STALLED;
    journal_retry_after(sweep->service, sweep->failures);
    orders_refuse(&sweep->orders, &sweep->errand.error);
}

static void give_memory_back(void *errand, struct error *err)
{
    (void)err;
    struct sweep *sweep = errand;
    inputs_close(&sweep->inputs);
    features_release(sweep->last_features);
    heap_trim();
}

static void memory_given_back(void *errand)
{
    sweep_free(errand);
}

/* From here on the database answers for it. */
static void end_stored(void *errand)
{
    struct sweep *sweep = errand;
    struct service *service = sweep->service;
    if (sweep->errand.error.code) {
        sweep_stall(sweep);
        return;
    }
    sweep->record.status = sweep->outcome;
    TAILQ_REMOVE(&service->sweeps, sweep, link);
    service->n_jobs--;
    log_status(&sweep->record);
    listeners_wake(&sweep->listeners, service->tail.head + 1);
    listeners_dismiss(&sweep->listeners, service->tail.head);
    sweep_answer_orders(sweep, &sweep->orders);
    sweep_answer_orders(sweep, &sweep->waits);
    if (share_features(&sweep->sharer))
        sweep->last_features = features_retain(share_features(&sweep->sharer));
    share_leave(&sweep->sharer);
    errand_on_pool(service->loop, &sweep->errand, give_memory_back, memory_given_back);
}

static void store_end(void *errand, struct db *db)
{
    const struct sweep *sweep = errand;
    db->may_use_reserve = true;
    if (sweep->state.failed)
        db_no_memory(db);
    DB_RUN(db, "UPDATE sweeps SET status = ?2, state = ?3 WHERE id = ?1",
           sql_text(sweep->record.id.text), sql_text(job_status_names[sweep->outcome]),
           sql_blob(sweep->state.data, sweep->state.size));
}

/* One good trial is enough. */
static enum job_status outcome_of(struct sweep_record *record)
{
    size_t failed = record->count;
    if (record->cancelled || record->error.code)
        return record->cancelled ? JOB_CANCELLED : JOB_FAILED;
    for (size_t i = record->count; i-- > 0;) {
        if (record->views[i].status == JOB_FAILED)
            failed = i;
        else if (record->views[i].status == JOB_SUCCEEDED || isfinite(record->trials[i].score))
            return JOB_SUCCEEDED;
    }
    if (failed == record->count)
        return JOB_CANCELLED;
    char id[TRIAL_ID_SIZE];
    trial_id(id, record->id.text, failed);
    error_set(&record->error, record->views[failed].error_code, NULL,
              "no trial got a score; GET /v1/jobs/%s says why the first one failed", id);
    return JOB_FAILED;
}

static void finish(struct sweep *sweep)
{
    sweep->phase = SWEEP_ENDING;
    sweep->outcome = outcome_of(&sweep->record);
    sweep->record.finished_at = unix_now();
    bytes_free(&sweep->state);
    sweep_record_put_state(&sweep->record, &sweep->state);
    store_write(sweep->service->store, &sweep->errand, store_end, end_stored);
}

void sweep_advance(struct sweep *sweep)
{
    const struct sweep_record *record = &sweep->record;
    /* In order, because each judgement may settle those after it. */
    for (size_t i = 0; i < record->count; i++) {
        struct job *job = sweep->jobs[i];
        if (job && record->cancelled)
            trial_stop(job, FATE_SWEEP_CANCELLED);
        else if (job && job->held && !record->trials[i].ended)
            trial_judge(job);
    }
    if (sweep->phase != SWEEP_IDLE)
        return;
    bool needs_trials =
        !record->cancelled && !record->error.code && record->count < record->request.search.trials;
    if (needs_trials && !sweep->service->stopping)
        sweep_enrol_trials(sweep);
    else if (!needs_trials && !sweep->n_jobs)
        finish(sweep);
}

static void adopt_trials(struct sweep *sweep)
{
    for (size_t number = 0; number < sweep->record.count; number++) {
        char id[TRIAL_ID_SIZE];
        trial_id(id, sweep->record.id.text, number);
        struct job *job = job_find(sweep->service, id);
        if (job)
            trial_join(job, sweep);
        else
            sweep->ended_before++;
    }
}

/* One that cannot be read is ended, so that it can be deleted. Its trials go on alone. */
static void restore_sweep(struct service *service, struct db *db, sqlite3_stmt *row)
{
    struct sweep_record record;
    sweep_record_read(&record, db, row);
    struct error err;
    if (!db->error.code && trial_skip_repeats(&record.request, &err))
        db_refuse(db, err.code == ERR_NO_MEMORY ? err.code : ERR_DAMAGED, NULL, "sweep %s: %s",
                  record.id.text, err.message);
    if (db->error.code == ERR_DAMAGED) {
        log_error("%s", db->error.message);
        db->error.code = ERR_NONE;
        DB_RUN(db, "UPDATE sweeps SET status = 'failed' WHERE id = ?1", sql_text(record.id.text));
    } else if (!db->error.code) {
        struct sweep *sweep = sweep_create(service, &record);
        if (sweep) {
            sweep->restored = true;
            sweep_register(sweep);
            adopt_trials(sweep);
        } else {
            db_no_memory(db);
        }
    }
    sweep_record_free(&record);
}

void sweeps_restore(struct service *service, struct db *db)
{
    sqlite3_stmt *row =
        db_run(db, SWEEP_SELECT "WHERE " SWEEP_IS_UNFINISHED " ORDER BY number", NULL, 0);
    for (; row; row = db_next(db, row))
        restore_sweep(service, db, row);
}

void sweeps_advance(struct service *service)
{
    for (struct sweep *sweep = TAILQ_FIRST(&service->sweeps); sweep;
         sweep = TAILQ_NEXT(sweep, link)) {
        if (sweep->phase == SWEEP_STALLED)
            sweep->phase = SWEEP_IDLE;
        sweep_advance(sweep);
        if (service->stopping)
            sweep_refuse_waits(sweep);
    }
}

void sweeps_free(struct service *service)
{
    for (struct sweep *sweep = TAILQ_FIRST(&service->sweeps), *next; sweep; sweep = next) {
        next = TAILQ_NEXT(sweep, link);
        sweep_free(sweep);
    }
    TAILQ_INIT(&service->sweeps);
}
