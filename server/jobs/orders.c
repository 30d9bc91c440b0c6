#include "server/jobs/job.h"

#include "server/jobs/call.h"

#include <stdlib.h>

/* A call about a job that has ended, which only the database knows. */
struct lookup {
    struct call call;
    struct record record;
    bool is_order;
    enum job_status wanted;
};

static void answer_order(struct caller caller, enum job_status wanted, struct job_view job)
{
    if (!job_status_is_final(job.status) || job.status == wanted) {
        answer_job(caller, job);
        return;
    }
    struct error err;
    error_set(&err, ERR_WRONG_STATE, NULL, "job %s has already ended: its status is %s", job.id,
              job_status_names[job.status]);
    answer_error(caller, &err);
}

static bool is_settled(const struct job *job, const struct order *order)
{
    enum job_status status = job->record.status == JOB_RUNNING ? JOB_QUEUED : job->record.status;
    return journal_status_is_stored(job) &&
           (status == order->wanted || job_status_is_final(status));
}

struct order orders_take(struct orders *orders, struct order *order)
{
    TAILQ_REMOVE(orders, order, link);
    struct order taken = *order;
    free(order);
    return taken;
}

void orders_answer(struct job *job)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): TAILQ_REMOVE has moved the head on */
    while (!TAILQ_EMPTY(&job->orders) && is_settled(job, TAILQ_FIRST(&job->orders))) {
        struct order order = orders_take(&job->orders, TAILQ_FIRST(&job->orders));
        answer_order(order.caller, order.wanted, job_view(job));
    }
}

void orders_refuse(struct orders *orders, const struct error *err)
{
    orders_dismiss(NULL, orders, err);
}

void orders_dismiss(struct job *job, struct orders *orders, const struct error *err)
{
    while (!TAILQ_EMPTY(orders)) {
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): TAILQ_REMOVE has moved the head on */
        struct order order = orders_take(orders, TAILQ_FIRST(orders));
        if (err)
            answer_error(order.caller, err);
        else
            answer_job(order.caller, job_view(job));
    }
}

void orders_refuse_waits(struct job *job)
{
    struct error err;
    error_set(&err, ERR_UNAVAILABLE, NULL,
              "descentd is stopping; job %s goes on when it is started again", job->record.id);
    orders_dismiss(job, &job->waits, &err);
}

void orders_add(struct orders *orders, enum job_status wanted, struct caller caller)
{
    struct order *order = malloc(sizeof *order);
    if (!order) {
        answer_no_memory(caller);
        return;
    }
    *order = (struct order){.caller = caller, .wanted = wanted, .given_at = clock_seconds()};
    TAILQ_INSERT_TAIL(orders, order, link);
}

static void read_ended_job(void *errand, struct db *db)
{
    struct lookup *lookup = errand;
    record_find(&lookup->record, db, lookup->call.id);
    /* Such a job was committed a moment ago, and has yet to be acknowledged. */
    if (!job_status_is_final(lookup->record.status))
        refuse_unknown_job(db, lookup->call.id);
}

static void ended_job_read(void *errand)
{
    struct lookup *lookup = errand;
    struct record *record = &lookup->record;
    if (lookup->call.errand.error.code)
        answer_error(lookup->call.caller, &lookup->call.errand.error);
    else
        answer_order(lookup->call.caller, lookup->is_order ? lookup->wanted : record->status,
                     record_view(record, record->status));
    record_free(record);
    free(lookup);
}

static void look_up(struct service *service, const char *id, const enum job_status *wanted,
                    struct caller caller)
{
    struct lookup *lookup = call_create(sizeof *lookup, service, id, caller);
    if (!lookup)
        return;
    lookup->is_order = wanted;
    lookup->wanted = wanted ? *wanted : JOB_QUEUED;
    store_read(service->store, &lookup->call.errand, read_ended_job, ended_job_read);
}

void service_get_job(struct service *service, const char *id, struct caller caller)
{
    const struct job *job = job_find(service, id);
    if (job)
        answer_job(caller, job_view(job));
    else
        look_up(service, id, NULL, caller);
}

void service_wait_job(struct service *service, const char *id, struct caller caller)
{
    struct job *job = job_find(service, id);
    if (!job) {
        look_up(service, id, NULL, caller);
        return;
    }
    orders_add(&job->waits, JOB_SUCCEEDED, caller);
    if (service->stopping)
        orders_refuse_waits(job);
    else if (journal_obstacle(job))
        orders_dismiss(job, &job->waits, journal_obstacle(job));
}

void orders_abandon(struct orders *waits, const void *context)
{
    struct order *wait = TAILQ_FIRST(waits);
    while (wait && wait->caller.context != context)
        wait = TAILQ_NEXT(wait, link);
    if (!wait)
        return;
    struct error err;
    error_set(&err, ERR_UNAVAILABLE, NULL, "the wait was given up");
    answer_error(orders_take(waits, wait).caller, &err);
}

void service_abandon_wait(struct service *service, const char *id, const void *context)
{
    struct job *job = job_find(service, id);
    if (job)
        orders_abandon(&job->waits, context);
}

static void give_order(struct service *service, const char *id, enum job_status wanted,
                       struct caller caller)
{
    struct job *job = job_find(service, id);
    if (!job) {
        look_up(service, id, &wanted, caller);
    } else if (job->journal.state == JOURNAL_FAILED) {
        answer_error(caller, &job->journal.errand.error);
    } else {
        orders_add(&job->orders, wanted, caller);
        job_advance(job);
    }
}

void service_cancel_job(struct service *service, const char *id, struct caller caller)
{
    give_order(service, id, JOB_CANCELLED, caller);
}

void service_pause_job(struct service *service, const char *id, struct caller caller)
{
    give_order(service, id, JOB_PAUSED, caller);
}

void service_resume_job(struct service *service, const char *id, struct caller caller)
{
    give_order(service, id, JOB_QUEUED, caller);
}
