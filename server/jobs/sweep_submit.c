/* From a request to a stored sweep: open its tables, try its space, commit it, and then start it.
 */
#include "server/jobs/call.h"
#include "server/jobs/datasets.h"
#include "server/jobs/idempotency.h"
#include "server/jobs/sweep.h"

#include <stdlib.h>

struct sweep_submission {
    struct call call;
    struct sweep *sweep; /* not registered until it is committed */
    struct upload *upload;
    struct idempotency once;
    struct error verdict;
};

static void refused(void *errand)
{
    struct sweep_submission *submission = errand;
    submission->call.errand.error = submission->verdict;
    submission->call.service->n_submissions--;
    call_done(submission);
}

static void undo(void *errand, struct error *err)
{
    (void)err;
    struct sweep_submission *submission = errand;
    sweep_free(submission->sweep);
    upload_remove(submission->upload);
}

/* False if `err` is no error. Nothing is left by the time that the caller hears. */
static bool refuse_on(struct sweep_submission *submission, const struct error *err)
{
    if (!err->code)
        return false;
    submission->verdict = *err;
    errand_on_pool(submission->call.service->loop, &submission->call.errand, undo, refused);
    return true;
}

static void stored(void *errand)
{
    struct sweep_submission *submission = errand;
    struct sweep *sweep = submission->sweep;
    if (refuse_on(submission, &submission->call.errand.error))
        return;
    if (submission->upload)
        upload_committed(submission->upload);
    upload_free(submission->upload);
    sweep->events_after = sweep->service->tail.head;
    sweep->service->n_submissions--;
    sweep_register(sweep);
    sweep_advance(sweep);
    answer_sweep(submission->call.caller, sweep);
    bytes_free(&submission->call.json);
    free(submission);
}

static void store_sweep(void *errand, struct db *db)
{
    struct sweep_submission *submission = errand;
    const struct sweep *sweep = submission->sweep;
    const struct bytes *config = &submission->call.json;
    idempotency_store(&submission->once, sweep->record.id.text, db);
    if (submission->upload)
        upload_store(submission->upload, db);
    inputs_check(db, &sweep->sample);
    DB_RUN(db, "INSERT INTO sweeps VALUES (NULL, ?1, 'running', ?2, ?3, ?4, ?5)",
           sql_text(sweep->record.id.text), sql_text(sweep->sample.dataset),
           sql_text(sweep->sample.validation_dataset), sql_blob(config->data, config->size),
           sql_blob(sweep->state.data, sweep->state.size));
}

static void resolved(void *errand)
{
    struct sweep_submission *submission = errand;
    struct call *call = &submission->call;
    if (!refuse_on(submission, &call->errand.error))
        store_write(call->service->store, &call->errand, store_sweep, stored);
}

static enum error_code try_job(void *context, struct job_request *request, struct error *err)
{
    const struct sweep *sweep = context;
    struct notices notices = {0};
    enum error_code code =
        enrolment_resolve(sweep->service, request, &sweep->inputs.source, &notices, err);
    notices_free(&notices);
    return code;
}

static void resolve(void *errand, struct error *err)
{
    struct sweep_submission *submission = errand;
    struct sweep *sweep = submission->sweep;
    struct sweep_record *record = &sweep->record;
    char id[ID_SIZE];
    if (sweep_request_resolve(&record->request, (struct job_resolver){try_job, sweep}, err) ||
        json_to_text(sweep_request_json(&record->request), &submission->call.json, err) ||
        id_random(id, err) || (submission->upload && upload_prepare(submission->upload, err)))
        return;
    memcpy(record->id.text, id, SWEEP_ID_LENGTH);
    record->created_at = unix_now();
    sweep_record_put_state(record, &sweep->state);
    if (sweep->state.failed)
        error_no_memory(err);
}

static void opened(void *context)
{
    struct sweep_submission *submission = context;
    if (!refuse_on(submission, &submission->sweep->inputs.errand.error))
        errand_on_pool(submission->call.service->loop, &submission->call.errand, resolve, resolved);
}

void service_submit_sweep(struct service *service, struct sweep_request *request,
                          struct upload *upload, const struct idempotency *once,
                          struct caller caller)
{
    struct sweep_record record = {.status = JOB_RUNNING, .request = *request};
    *request = (struct sweep_request){0};
    struct sweep *sweep = sweep_create(service, &record);
    struct sweep_submission *submission = NULL;
    if (!sweep)
        answer_no_memory(caller);
    else if (idempotency_guard(service, once, service_get_sweep, &caller))
        submission = call_create(sizeof *submission, service, "", caller);
    if (!submission) {
        if (sweep)
            sweep_free(sweep);
        upload_free(upload);
        return;
    }
    submission->sweep = sweep;
    submission->upload = upload;
    submission->once = *once;
    service_check_room(service, &submission->call.errand.error);
    service->n_submissions++;
    if (refuse_on(submission, &submission->call.errand.error))
        return;
    if (upload)
        sweep->inputs.source.table = table_retain(upload->table);
    sweep_open(sweep, opened, submission);
}
