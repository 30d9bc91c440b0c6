/* A job or a sweep from JSON, from a form that names a dataset, or from a form that brings one. */
#include "server/routes/handlers.h"

#include <string.h>

#define HOW_TO_SEND \
    "send the job as JSON, or as a multipart form: -F data=@table.csv -F target=COLUMN"

struct submission {
    enum submission_kind kind;
    bool is_sweep;
    struct job_request job;
    struct sweep_request sweep;
    request_answered *next;
};

static void release(void *state)
{
    struct submission *submission = state;
    job_request_free(&submission->job);
    sweep_request_free(&submission->sweep);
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
    enum error_code code;
    if (!submission->is_sweep)
        code = job_request_from_json(json, &submission->job, err);
    else if (submission->kind == SUBMIT_SWEEP || json_object_get(json, "job"))
        code = sweep_request_from_json(json, &submission->sweep, err);
    else
        code = sweep_request_from_job_json(json, &submission->sweep, err);
    json_decref(json);
    return code;
}

static enum error_code submit_json(struct request *request, struct error *err)
{
    (void)err;
    submit(request, NULL);
    return ERR_NONE;
}

/* Only the table can say whether a comma parts two names or lies inside one. */
static enum error_code read_form(struct request *request, const char *dataset,
                                 const struct table *table, struct error *err)
{
    struct submission *submission = request->state;
    submission->is_sweep =
        submission->kind == SUBMIT_SWEEP ||
        (submission->kind == SUBMIT_EITHER && job_form_is_sweep(&request->fields));
    sweep_request_free(&submission->sweep);
    if (submission->is_sweep)
        return sweep_request_from_job_form(&request->fields, dataset, table, &submission->sweep,
                                           err);
    struct job_request job;
    if (job_request_from_form(&request->fields, dataset, table, &job, err))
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
    /* A bad field is refused here, without waiting for the table. */
    if (read_form(request, request->intake ? "upload" : NULL, NULL, err))
        return err->code;
    if (request->intake)
        request_finish_table(request, submit_with_upload);
    else
        service_get_table(request->service, form_get(&request->fields, "dataset"),
                          (struct caller){submit_with_table, request_hold(request)});
    return ERR_NONE;
}
