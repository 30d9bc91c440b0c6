/* A job or a sweep from JSON, from a form that names a dataset, or from a form that brings one. */
#include "api/continuation.h"
#include "server/routes/handlers.h"

#include <string.h>

#define HOW_TO_SEND \
    "send the job as JSON, or as a multipart form: -F data=@table.csv -F target=COLUMN"

struct submission {
    enum submission_kind kind;
    bool is_sweep;
    struct job_request job;
    struct sweep_request sweep;
    json_t *body;      /* kept while the job that it continues is looked up */
    json_t *inherited; /* from that job */
    request_answered *next;
};

static void release(void *state)
{
    struct submission *submission = state;
    job_request_free(&submission->job);
    sweep_request_free(&submission->sweep);
    json_decref(submission->body);
    json_decref(submission->inherited);
}

static void submit(struct request *request, struct upload *upload)
{
    struct submission *submission = request->state;
    struct job_request job = submission->job;
    struct sweep_request sweep = submission->sweep;
    submission->job = (struct job_request){0};
    submission->sweep = (struct sweep_request){0};
    if (submission->is_sweep)
        service_submit_sweep(request->service, &sweep, upload, &request->once,
                             request_caller(request, submission->next));
    else
        service_submit(request->service, &job, upload, &request->once,
                       request_caller(request, submission->next));
}

static enum error_code read_json(struct request *request, struct error *err)
{
    struct submission *submission = request->state;
    json_t *json;
    if (json_read(request->body.data, request->body.size, &json, err)) {
        if (!memchr(request->body.data, '{', request->body.size))
            error_set(err, ERR_UNREADABLE, NULL, "the body is not a JSON object; " HOW_TO_SEND);
        return err->code;
    }
    submission->is_sweep = submission->kind == SUBMIT_SWEEP ||
                           (submission->kind == SUBMIT_EITHER && job_json_is_sweep(json));
    enum error_code code = ERR_NONE;
    if (!submission->is_sweep && json_is_string(json_object_get(json, "from")))
        submission->body = json_incref(json);
    else if (!submission->is_sweep)
        code = job_request_from_json(json, &submission->job, err);
    else if (submission->kind == SUBMIT_SWEEP || json_object_get(json, "job"))
        code = sweep_request_from_json(json, &submission->sweep, err);
    else
        code = sweep_request_from_job_json(json, &submission->sweep, err);
    json_decref(json);
    return code;
}

static bool is_sweep_form(const struct request *request)
{
    enum submission_kind kind = ((const struct submission *)request->state)->kind;
    return kind == SUBMIT_SWEEP || (kind == SUBMIT_EITHER && job_form_is_sweep(&request->fields));
}

/* Only the table can say whether a comma parts two names or lies inside one. */
static enum error_code read_form(struct request *request, const char *dataset,
                                 const struct table *table, struct error *err)
{
    struct submission *submission = request->state;
    submission->is_sweep = is_sweep_form(request);
    sweep_request_free(&submission->sweep);
    if (submission->is_sweep)
        return sweep_request_from_job_form(&request->fields, dataset, table, &submission->sweep,
                                           err);
    struct job_request job;
    if (job_request_inherit_form(submission->inherited, &request->fields, dataset, table, &job,
                                 err))
        return err->code;
    job_request_free(&submission->job);
    submission->job = job;
    return ERR_NONE;
}

static enum error_code submit_with_upload(struct request *request, struct error *err)
{
    struct upload *upload;
    if (dataset_take(request, "data.", &upload, err))
        return err->code;
    if (read_form(request, upload->id, upload->table, err)) {
        upload_free(upload);
        return err->code;
    }
    submit(request, upload);
    return ERR_NONE;
}

/* If there is no such table, submitting the job gives the refusal that names the field. */
static void submit_with_table(void *context, const struct answer *answer)
{
    struct request *request = context;
    struct error err;
    if (answer->error && answer->error->code != ERR_NOT_FOUND)
        reply_error(request, answer->error);
    else if (answer->table && read_form(request, NULL, answer->table, &err))
        reply_error(request, &err);
    else
        submit(request, NULL);
    request_release(request);
}

static enum error_code submit_form(struct request *request, struct error *err)
{
    const struct submission *submission = request->state;
    /* A bad field is refused here, without waiting for the table. */
    if (read_form(request, request->intake ? "upload" : NULL, NULL, err))
        return err->code;
    if (request->intake)
        request_finish_table(request, submit_with_upload);
    else
        service_get_table(request->service,
                          submission->is_sweep ? form_get(&request->fields, "dataset")
                                               : submission->job.dataset,
                          (struct caller){submit_with_table, request_hold(request)});
    return ERR_NONE;
}

static enum error_code read_continuation(struct request *request, struct error *err)
{
    struct submission *submission = request->state;
    return job_request_inherit_json(submission->inherited, submission->body, &submission->job, err);
}

static enum error_code submit_read(struct request *request, struct error *err)
{
    (void)err;
    submit(request, NULL);
    return ERR_NONE;
}

static enum error_code continue_job(struct request *request, const struct answer *parent,
                                    struct error *err)
{
    struct submission *submission = request->state;
    if (parent->error) {
        *err = *parent->error;
        if (err->code == ERR_NOT_FOUND)
            error_set(err, ERR_UNKNOWN_NAME, "from", "from: %s", err->message);
        return err->code;
    }
    if (!parent->job->request->dataset)
        return error_set(err, ERR_WRONG_STATE, "from", "from: %s", parent->job->error->message);
    if (!(submission->inherited = continuation_defaults(parent->job)))
        return error_no_memory(err);
    if (request->multipart)
        return submit_form(request, err);
    request_offload(request, read_continuation, submit_read);
    return ERR_NONE;
}

static void parent_found(void *context, const struct answer *answer)
{
    struct request *request = context;
    struct error err;
    if (continue_job(request, answer, &err))
        reply_error(request, &err);
    request_release(request);
}

static void look_up_parent(struct request *request, const char *name)
{
    service_get_job(request->service, service_job_id(request->service, name),
                    (struct caller){parent_found, request_hold(request)});
}

static enum error_code submit_json(struct request *request, struct error *err)
{
    const struct submission *submission = request->state;
    if (!submission->body)
        return submit_read(request, err);
    look_up_parent(request, json_string_value(json_object_get(submission->body, "from")));
    return ERR_NONE;
}

enum error_code work_submit(struct request *request, enum submission_kind kind,
                            request_answered *next, struct error *err)
{
    struct submission *submission = request_state(request, sizeof *submission, release);
    if (!submission)
        return error_no_memory(err);
    submission->kind = kind;
    submission->next = next;

    if (!request->multipart) {
        if (!request->body.size)
            return error_set(err, ERR_UNREADABLE, NULL, "the body is empty; " HOW_TO_SEND);
        request_offload(request, read_json, submit_json);
        return ERR_NONE;
    }
    const char *from = form_get(&request->fields, "from");
    if (!from || !*from || is_sweep_form(request))
        return submit_form(request, err);
    look_up_parent(request, from);
    return ERR_NONE;
}
