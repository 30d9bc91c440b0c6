/* From a request to a stored job: open its tables, resolve it, commit it, and only then run it. */
#include "server/jobs/call.h"
#include "server/jobs/datasets.h"
#include "server/jobs/idempotency.h"
#include "server/jobs/job.h"

#include "api/event.h"

#include <stdlib.h>

struct submission {
    struct call call;
    struct job *job; /* not registered until it is committed */
    struct upload *upload;
    struct idempotency once;
    struct bytes config, events, state;
    struct error verdict;
};

static void free_submission(struct submission *submission)
{
    bytes_free(&submission->config);
    bytes_free(&submission->events);
    bytes_free(&submission->state);
    free(submission);
}

static void refused(void *errand)
{
    struct submission *submission = errand;
    answer_error(submission->call.caller, &submission->verdict);
    free_submission(submission);
}

static void undo(void *errand, struct error *err)
{
    (void)err;
    struct submission *submission = errand;
    job_free(submission->job);
    upload_remove(submission->upload);
}

/* Nothing is left by the time that the caller hears. */
static void refuse(struct submission *submission, const struct error *err)
{
    submission->verdict = *err;
    errand_on_pool(submission->call.service->loop, &submission->call.errand, undo, refused);
}

static void stored(void *errand)
{
    struct submission *submission = errand;
    struct job *job = submission->job;
    struct error *err = &submission->call.errand.error;
    if (err->code) {
        refuse(submission, err);
        return;
    }
    job->first_seq = STAILQ_FIRST(&job->journal.runs)->first;
    journal_publish(job);
    if (!job_register(job)) {
        error_set(err, ERR_NO_MEMORY, NULL,
                  "out of memory; job %s is stored, and runs when descentd is next started",
                  job->record.id);
        refuse(submission, err);
        return;
    }
    if (submission->upload)
        upload_committed(submission->upload);
    upload_free(submission->upload);
    job_advance(job);
    answer_job(submission->call.caller, job_view(job));
    free_submission(submission);
}

static void store_job(void *errand, struct db *db)
{
    struct submission *submission = errand;
    struct record *record = &submission->job->record;
    const struct job_request *request = &record->request;
    idempotency_store(&submission->once, record->id, db);
    if (submission->upload)
        upload_store(submission->upload, db);
    inputs_check(db, request);
    DB_RUN(db, "INSERT INTO jobs VALUES (NULL, ?1, 'queued', ?2, ?3, '', ?4, ?5, ?6)",
           sql_text(record->id), sql_text(request->dataset), sql_text(request->validation_dataset),
           sql_text(request->name), sql_blob(submission->config.data, submission->config.size),
           sql_blob(submission->state.data, submission->state.size));
    record->number = (uint64_t)sqlite3_last_insert_rowid(db->sqlite);
    log_append(db, record, &submission->events, &submission->job->journal.runs);
}

static void resolved(void *errand)
{
    struct submission *submission = errand;
    struct call *call = &submission->call;
    if (call->errand.error.code)
        refuse(submission, &call->errand.error);
    else
        store_write(call->service->store, &call->errand, store_job, stored);
}

static void record_first_events(const struct notices *notices, struct bytes *events)
{
    size_t start = events_begin_record(events);
    event_record_status(events, JOB_QUEUED);
    events_end_record(events, start);
    for (size_t i = 0; i < notices->count; i++) {
        start = events_begin_record(events);
        event_record_notice(events, &notices->items[i]);
        events_end_record(events, start);
    }
}

static void resolve(void *errand, struct error *err)
{
    struct submission *submission = errand;
    struct record *record = &submission->job->record;
    if (train_config_resolve(&record->request.config, &submission->job->engine.inputs.source,
                             &record->notices, err) ||
        json_to_text(job_request_json(&record->request), &submission->config, err) ||
        id_random(record->id, err) ||
        (submission->upload && upload_prepare(submission->upload, err)))
        return;
    record_first_events(&record->notices, &submission->events);
    record->created_at = unix_now();
    record->event_bytes = submission->events.size;
    record_put_state(record, &submission->state);
    if (record->notices.failed || submission->events.failed || submission->state.failed)
        error_no_memory(err);
}

static void opened(void *context)
{
    struct submission *submission = context;
    const struct error *err = &submission->job->engine.inputs.errand.error;
    if (err->code)
        refuse(submission, err);
    else
        errand_on_pool(submission->call.service->loop, &submission->call.errand, resolve, resolved);
}

void service_submit(struct service *service, struct job_request *request, struct upload *upload,
                    const struct idempotency *once, struct caller caller)
{
    bool guarded = idempotency_guard(service, once, service_get_job, &caller);
    struct job *job = guarded ? job_create(service) : NULL;
    struct submission *submission = job ? calloc(1, sizeof *submission) : NULL;
    if (!submission) {
        free(job);
        job_request_free(request);
        upload_free(upload);
        if (guarded)
            answer_no_memory(caller);
        return;
    }
    *submission = (struct submission){.call = {.service = service, .caller = caller},
                                      .job = job,
                                      .upload = upload,
                                      .once = *once};
    job->record.request = *request;
    *request = (struct job_request){0};
    if (upload)
        job->engine.inputs.source.table = table_retain(upload->table);
    inputs_open(&job->engine.inputs, service, &job->record.request, opened, submission);
}
