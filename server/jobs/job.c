#include "server/jobs/job.h"

#include "api/event.h"
#include "api/sweep_id.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct job *job_create(struct service *service)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return NULL;
    job->service = service;
    TAILQ_INIT(&job->orders);
    TAILQ_INIT(&job->waits);
    STAILQ_INIT(&job->journal.runs);
    return job;
}

static int compare_ids(const void *a, const void *b)
{
    return strcmp(a, b);
}

bool job_register(struct job *job)
{
    if (!tsearch(job->record.id, &job->service->jobs_by_id, compare_ids))
        return false;
    TAILQ_INSERT_TAIL(&job->service->jobs, job, link);
    job->service->n_jobs += !id_is_trial(job->record.id);
    return true;
}

void job_unregister(struct job *job)
{
    tdelete(job->record.id, &job->service->jobs_by_id, compare_ids);
    TAILQ_REMOVE(&job->service->jobs, job, link);
    job->service->n_jobs -= !id_is_trial(job->record.id);
    admission_leave(job);
}

struct job *job_find(struct service *service, const char *id)
{
    char *const *found = tfind(id, &service->jobs_by_id, compare_ids);
    return found ? JOB_OF(*found, record.id) : NULL;
}

void job_free(struct job *job)
{
    if (job->posting)
        job->service->limits.elsewhere->forget(job);
    engine_clear(&job->engine);
    if (job->kept)
        model_release(job->kept);
    journal_free(&job->journal);
    record_free(&job->record);
    free(job);
}

struct job_view job_view(const struct job *job)
{
    return record_view(&job->record, job->shown);
}

void job_fail(struct job *job, const struct error *err)
{
    if (job->outcome != JOB_FAILED)
        job->record.error = *err;
    job->outcome = JOB_FAILED;
}

void job_notify(struct job *job, const char *code, const char *format, ...)
{
    struct notice notice = {0};
    text_format(notice.code, sizeof notice.code, "%s", code);
    va_list args;
    va_start(args, format);
    text_vformat(notice.message, sizeof notice.message, format, args);
    va_end(args);

    struct bytes *events = &job->journal.gathering.events;
    size_t start = events_begin_record(events);
    event_record_notice(events, &notice);
    events_end_record(events, start);

    struct notices *notices = &job->record.notices;
    for (size_t i = 0; i < notices->count; i++) {
        if (strcmp(notices->items[i].code, code) == 0) {
            notices->items[i] = notice;
            return;
        }
    }
    notices_add(notices, code, NULL, "%s", notice.message);
}

void job_fall_back(struct job *job)
{
    if (!job->kept)
        return;
    model_release_on_pool(job->service->loop, job->kept);
    job->kept = NULL;
    job->kept_is_unsaved = false;
    record_fall_back(&job->record);
}

/* The status that the job is to have next, which is mostly the one that it has. */
static enum job_status goal_of(const struct job *job)
{
    enum job_status status = job->record.status;
    const struct order *order = TAILQ_FIRST(&job->orders);
    if (job_status_is_final(status))
        return status;
    if (job_status_is_final(job->outcome))
        return job->outcome;
    if (!order || (order->wanted == JOB_QUEUED && status != JOB_PAUSED))
        return status;
    if (!recovery_delays(job, order->given_at))
        return order->wanted;
    journal_retry_later(job);
    return status;
}

/* A job is paused or ended only once it is parked, when its files are there to be named. */
static void head_for_rest(struct job *job, enum job_status goal)
{
    scheduler_remove(&job->service->scheduler, &job->claim);
    if (job->phase == JOB_PARKED)
        admission_leave(job);
    if (job->phase == JOB_BETWEEN && !job->saving)
        training_park(job, job_status_is_final(goal));
    else if (job->phase == JOB_PARKED && job->record.status != goal)
        journal_set_status(job, goal);
}

static void head_for_slice(struct job *job)
{
    if (job->record.status == JOB_PAUSED)
        journal_set_status(job, JOB_QUEUED);
    struct elsewhere *elsewhere = job->service->limits.elsewhere;
    if (job->phase == JOB_PARKED && elsewhere && elsewhere->take(elsewhere, job)) {
        job->phase = JOB_AWAY;
        admission_leave(job);
    } else if (job->phase == JOB_PARKED) {
        if (admission_enter(job))
            training_open(job);
        else if (job->record.status == JOB_RUNNING)
            journal_set_status(job, JOB_QUEUED);
    } else if (admission_is_revoked(job)) {
        head_for_rest(job, JOB_QUEUED);
    } else if (!job->held && share_lets_run(&job->sharer) && !journal_lags(job)) {
        scheduler_add(&job->service->scheduler, &job->claim);
        training_dispatch(job->service);
    }
}

static bool is_to_rest(const struct job *job, enum job_status goal)
{
    return goal == JOB_PAUSED || job_status_is_final(goal) || job->service->stopping;
}

static void follow_from_afar(struct job *job)
{
    const struct elsewhere *elsewhere = job->service->limits.elsewhere;
    job->phase = JOB_SLICING;
    elsewhere->collect(job);
    trial_report(job);
    job->phase = JOB_AWAY;
    enum job_status goal = goal_of(job);
    if (elsewhere->steer(job, is_to_rest(job, goal)) && !job->saving)
        training_park(job, job_status_is_final(goal));
}

void job_advance(struct job *job)
{
    trial_report(job);
    orders_answer(job);
    if (job->phase == JOB_AWAY) {
        follow_from_afar(job);
    } else if (job->phase == JOB_OPENING && is_to_rest(job, goal_of(job))) {
        job->engine.inputs.abandoned = true;
    } else if (job->phase == JOB_PARKED || job->phase == JOB_BETWEEN) {
        enum job_status goal = goal_of(job);
        if (is_to_rest(job, goal))
            head_for_rest(job, goal);
        else
            head_for_slice(job);
    }
    journal_flush(job);
}

/* From here on the database answers for the job. Its model is likely to be asked for next. */
static void retire(struct job *job)
{
    struct service *service = job->service;
    job_unregister(job);
    listeners_dismiss(&job->listeners, service->tail.head);
    if (job->kept && job->record.trial.fate == FATE_NONE)
        cache_put(&service->models, job->record.id,
                  (struct cached){.model = job->kept, .bytes = job->record.model.size});
    orders_answer(job);
    orders_dismiss(job, &job->waits, NULL);
    trial_retire(job);
    job_free(job);
}

void job_committed(struct job *job)
{
    if (job_status_is_final(job->shown)) {
        retire(job);
        return;
    }
    bool waits_for_memory = job->shown == JOB_QUEUED && job->phase == JOB_PARKED;
    if ((job->shown == JOB_PAUSED || waits_for_memory) && journal_status_is_stored(job))
        job_fall_back(job);
    job_advance(job);
}
