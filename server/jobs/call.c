#include "server/jobs/call.h"

#include <stdlib.h>

void *call_create(size_t size, struct service *service, const char *id, struct caller caller)
{
    struct call *call = calloc(1, size);
    if (!call) {
        answer_no_memory(caller);
        return NULL;
    }
    call->service = service;
    call->caller = caller;
    text_format(call->id, sizeof call->id, "%s", id);
    return call;
}

void call_finish(struct call *call, struct answer answer)
{
    if (call->errand.error.code)
        answer_error(call->caller, &call->errand.error);
    else if (call->json.failed)
        answer_no_memory(call->caller);
    else
        call->caller.done(call->caller.context, &answer);
    bytes_free(&call->json);
    free(call);
}

void call_done(void *call)
{
    struct call *finished = call;
    call_finish(finished, (struct answer){.id = finished->id,
                                          .json = finished->json.size ? &finished->json : NULL});
}

void answer_error(struct caller caller, const struct error *err)
{
    caller.done(caller.context, &(struct answer){.error = err});
}

void answer_no_memory(struct caller caller)
{
    struct error err;
    error_no_memory(&err);
    answer_error(caller, &err);
}

void answer_job(struct caller caller, struct job_view job)
{
    struct bytes json = {0};
    struct error err;
    if (json_to_text(job_json(&job), &json, &err))
        answer_error(caller, &err);
    else
        caller.done(caller.context, &(struct answer){.id = job.id, .job = &job, .json = &json});
    bytes_free(&json);
}

enum error_code json_to_text(json_t *json, struct bytes *out, struct error *err)
{
    if (!json)
        return error_no_memory(err);
    out->size = 0;
    json_write(out, json);
    json_decref(json);
    return out->failed ? error_no_memory(err) : ERR_NONE;
}
