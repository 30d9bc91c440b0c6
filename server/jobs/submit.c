/* From a request to a stored job: open its tables, resolve it, commit it, and only then run it. */
#include "server/jobs/call.h"
#include "server/jobs/datasets.h"
#include "server/jobs/enrolment.h"
#include "server/jobs/idempotency.h"

#include <stdlib.h>

struct submission {
    struct call call;
    struct enrolment enrolment;
    struct upload *upload;
    struct idempotency once;
    struct error verdict;
};

static void free_submission(struct submission *submission)
{
    submission->call.service->n_submissions--;
    enrolment_free(&submission->enrolment);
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
    job_free(submission->enrolment.job);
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
    struct job *job = submission->enrolment.job;
    struct error *err = &submission->call.errand.error;
    if (err->code || enrolment_announce(&submission->enrolment, err)) {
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
    idempotency_store(&submission->once, submission->enrolment.job->record.id, db);
    if (submission->upload)
        upload_store(submission->upload, db);
    enrolment_store(&submission->enrolment, db);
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

static void resolve(void *errand, struct error *err)
{
    struct submission *submission = errand;
    struct job *job = submission->enrolment.job;
    if (enrolment_resolve(job->service, &job->record.request, &job->engine.inputs.source,
                          &job->record.notices, err) ||
        id_random(job->record.id, err) ||
        (submission->upload && upload_prepare(submission->upload, err)))
        return;
    enrolment_prepare(&submission->enrolment, err);
}

static void opened(void *context)
{
    struct submission *submission = context;
    const struct error *err = &submission->enrolment.job->engine.inputs.errand.error;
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
                                      .enrolment.job = job,
                                      .upload = upload,
                                      .once = *once};
    job->record.request = *request;
    *request = (struct job_request){0};
    bool has_room = !service_check_room(service, &submission->call.errand.error);
    service->n_submissions++;
    if (!has_room) {
        refuse(submission, &submission->call.errand.error);
        return;
    }
    if (upload)
        job->engine.inputs.source.table = table_retain(upload->table);
    inputs_open(&job->engine.inputs, service, &job->record.request, opened, submission);
}
