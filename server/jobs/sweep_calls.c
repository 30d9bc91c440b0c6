/* Reading, awaiting, cancelling and deleting sweeps. */
#include "server/jobs/call.h"
#include "server/jobs/sweep.h"

#include <stdlib.h>

/* What a caller wants of a sweep. It is an order's `wanted` too. */
static const enum job_status RESOURCE = JOB_SUCCEEDED, OUTCOME = JOB_FAILED, CANCEL = JOB_CANCELLED;

static enum error_code describe(const struct sweep_view *sweep, enum job_status wanted,
                                struct bytes *json, struct error *err)
{
    if (wanted == CANCEL && sweep->status != JOB_CANCELLED)
        return error_set(err, ERR_WRONG_STATE, NULL, "sweep %s has already ended: its status is %s",
                         sweep->id, job_status_names[sweep->status]);
    return json_to_text(wanted == OUTCOME ? sweep_outcome_json(sweep) : sweep_json(sweep, false),
                        json, err);
}

static void answer_from_memory(struct caller caller, struct sweep *sweep, enum job_status wanted)
{
    struct sweep_view view = sweep_view(sweep);
    struct bytes json = {0};
    struct error err;
    if (describe(&view, wanted, &json, &err))
        answer_error(caller, &err);
    else
        caller.done(caller.context, &(struct answer){.id = view.id, .sweep = &view, .json = &json});
    bytes_free(&json);
}

void answer_sweep(struct caller caller, struct sweep *sweep)
{
    answer_from_memory(caller, sweep, RESOURCE);
}

void sweep_answer_orders(struct sweep *sweep, struct orders *orders)
{
    while (!TAILQ_EMPTY(orders)) {
        struct order order = orders_take(orders, TAILQ_FIRST(orders));
        answer_from_memory(order.caller, sweep, order.wanted);
    }
}

void sweep_refuse_waits(struct sweep *sweep)
{
    struct error err;
    error_set(&err, ERR_UNAVAILABLE, NULL,
              "descentd is stopping; sweep %s goes on when it is started again",
              sweep->record.id.text);
    orders_refuse(&sweep->waits, &err);
}

/* A call about a sweep that has ended, which only the database knows. */
struct sweep_lookup {
    struct call call;
    struct sweep_record record;
    enum job_status wanted;
};

static void read_ended_sweep(void *errand, struct db *db)
{
    struct sweep_lookup *lookup = errand;
    struct call *call = &lookup->call;
    /* One that has not ended was committed a moment ago, and has yet to be acknowledged. */
    sqlite3_stmt *row =
        DB_RUN(db, SWEEP_SELECT "WHERE id = ?1 AND NOT " SWEEP_IS_UNFINISHED, sql_text(call->id));
    if (row)
        sweep_record_read(&lookup->record, db, row);
    else
        refuse_unknown_sweep(db, call->id);
    struct sweep_view view = sweep_record_view(&lookup->record);
    if (!db->error.code)
        describe(&view, lookup->wanted, &call->json, &db->error);
}

static void ended_sweep_read(void *errand)
{
    struct sweep_lookup *lookup = errand;
    struct sweep_record record = lookup->record;
    struct sweep_view view = sweep_record_view(&record);
    call_finish(&lookup->call,
                (struct answer){.id = view.id, .sweep = &view, .json = &lookup->call.json});
    sweep_record_free(&record);
}

/* Gives the sweep if it has not ended. Otherwise the caller is answered. */
static struct sweep *find_or_look_up(struct service *service, const char *id,
                                     enum job_status wanted, struct caller caller)
{
    struct sweep *sweep = sweep_find(service, id);
    struct sweep_lookup *lookup = sweep ? NULL : call_create(sizeof *lookup, service, id, caller);
    if (lookup) {
        lookup->wanted = wanted;
        store_read(service->store, &lookup->call.errand, read_ended_sweep, ended_sweep_read);
    }
    return sweep;
}

/* Whoever has seen its last trial end is not told that it still runs. */
static void get(struct service *service, const char *id, enum job_status wanted,
                struct caller caller)
{
    struct sweep *sweep = find_or_look_up(service, id, wanted, caller);
    if (sweep && sweep->phase == SWEEP_ENDING && !sweep->failures)
        orders_add(&sweep->orders, wanted, caller);
    else if (sweep)
        answer_from_memory(caller, sweep, wanted);
}

void service_get_sweep(struct service *service, const char *id, struct caller caller)
{
    get(service, id, RESOURCE, caller);
}

void service_get_sweep_outcome(struct service *service, const char *id, struct caller caller)
{
    get(service, id, OUTCOME, caller);
}

void service_wait_sweep(struct service *service, const char *id, struct caller caller)
{
    struct sweep *sweep = find_or_look_up(service, id, RESOURCE, caller);
    if (!sweep)
        return;
    orders_add(&sweep->waits, RESOURCE, caller);
    if (service->stopping)
        sweep_refuse_waits(sweep);
}

void service_abandon_sweep_wait(struct service *service, const char *id, const void *context)
{
    struct sweep *sweep = sweep_find(service, id);
    if (sweep)
        orders_abandon(&sweep->waits, context);
}

/* Why it, or one of its trials, cannot be stored for now; or NULL. */
static const struct error *obstacle(const struct sweep *sweep)
{
    for (size_t i = 0; i < sweep->record.count; i++)
        if (sweep->jobs[i] && sweep->jobs[i]->journal.state == JOURNAL_FAILED)
            return &sweep->jobs[i]->journal.errand.error;
    return sweep->phase == SWEEP_STALLED ? &sweep->errand.error : NULL;
}

void service_cancel_sweep(struct service *service, const char *id, struct caller caller)
{
    struct sweep *sweep = find_or_look_up(service, id, CANCEL, caller);
    if (!sweep)
        return;
    if (obstacle(sweep)) {
        answer_error(caller, obstacle(sweep));
        return;
    }
    orders_add(&sweep->orders, CANCEL, caller);
    sweep->record.cancelled = true;
    sweep_advance(sweep);
}

void sweep_remove(struct db *db, const char *id)
{
    sqlite3_stmt *row =
        DB_RUN(db, "SELECT " SWEEP_IS_UNFINISHED " FROM sweeps WHERE id = ?1", sql_text(id));
    if (!row)
        refuse_unknown_sweep(db, id);
    else if (row_integer(row, 0))
        db_refuse(db, ERR_WRONG_STATE, NULL, "sweep %s has not ended; cancel it before deleting it",
                  id);
    while ((row = DB_RUN(db, "SELECT id FROM jobs WHERE " IS_TRIAL_OF("?1"), sql_text(id)))) {
        char trial[ID_SIZE];
        text_format(trial, sizeof trial, "%s", row_text(row, 0));
        job_remove(db, trial);
    }
    DB_RUN(db, "DELETE FROM sweeps WHERE id = ?1", sql_text(id));
}

void sweep_forget_models(struct service *service, const char *id)
{
    for (size_t number = 0; number < MAX_TRIALS; number++) {
        char trial[TRIAL_ID_SIZE];
        trial_id(trial, id, number);
        cache_forget(&service->models, trial);
    }
}

static void delete_sweep(void *errand, struct db *db)
{
    sweep_remove(db, ((struct call *)errand)->id);
    db_shrink(db);
}

static void sweep_deleted(void *errand)
{
    struct call *call = errand;
    if (!call->errand.error.code)
        sweep_forget_models(call->service, call->id);
    call_done(call);
}

void service_delete_sweep(struct service *service, const char *id, struct caller caller)
{
    struct call *call = call_create(sizeof *call, service, id, caller);
    if (call)
        store_write(service->store, &call->errand, delete_sweep, sweep_deleted);
}
