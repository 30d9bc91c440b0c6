/* A job from JSON, from a form that names a dataset, or from a form that brings one. */
#include "server/routes/handlers.h"

#include <string.h>

#define HOW_TO_SEND \
    "send the job as JSON, or as a multipart form: -F data=@table.csv -F target=COLUMN"

struct submission {
    struct job_request job;
    request_answered *next;
};

static void release(void *state)
{
    job_request_free(&((struct submission *)state)->job);
}

static void submit(struct request *request, struct upload *upload)
{
    struct submission *submission = request->state;
    struct job_request job = submission->job;
    submission->job = (struct job_request){0};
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
    enum error_code code = job_request_from_json(json, &submission->job, err);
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

enum error_code job_submit(struct request *request, request_answered *next, struct error *err)
{
    struct submission *submission = request_state(request, sizeof *submission, release);
    if (!submission)
        return error_no_memory(err);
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
        service_get_table(request->service, submission->job.dataset,
                          (struct caller){submit_with_table, request_hold(request)});
    return ERR_NONE;
}
