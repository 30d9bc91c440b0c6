/* What the routes of jobs and of sweeps have in common. */
#include "api/problem.h"
#include "server/routes/handlers.h"

static void leave_job(struct request *request)
{
    service_abandon_wait(request->service, request->state, request);
}

static void leave_sweep(struct request *request)
{
    service_abandon_sweep_wait(request->service, request->state, request);
}

static const struct {
    const char *name, *collection;
    void (*get)(struct service *service, const char *id, struct caller caller);
    void (*wait)(struct service *service, const char *id, struct caller caller);
    void (*leave)(struct request *request); /* it finds the id in the request's state */
} kinds[] = {
    [WORK_JOB] = {"job", "jobs", service_get_job, service_wait_job, leave_job},
    [WORK_SWEEP] = {"sweep", "sweeps", service_get_sweep, service_wait_sweep, leave_sweep},
};

static enum work_kind kind_of(const struct answer *answer)
{
    return answer->sweep ? WORK_SWEEP : WORK_JOB;
}

void work_locate(struct request *request, const struct answer *answer)
{
    reply_location(request, kinds[kind_of(answer)].collection, answer->id);
}

enum error_code work_announce(struct request *request, const struct answer *answer,
                              struct error *err)
{
    (void)err;
    work_locate(request, answer);
    reply_answer(request, 202, answer);
    return ERR_NONE;
}

static enum error_code report_end(struct request *request, const struct answer *answer,
                                  struct error *err)
{
    if ((answer->sweep ? answer->sweep->status : answer->job->status) == JOB_SUCCEEDED)
        return answer_ok(request, answer, err);
    const struct error *cause = answer->sweep ? answer->sweep->error : answer->job->error;
    reply_problem(request, 409,
                  problem_unsuccessful_json(kinds[kind_of(answer)].name, answer->id, cause));
    return ERR_NONE;
}

static enum error_code await_end(struct request *request, enum work_kind kind, const char *id,
                                 struct error *err)
{
    if (request_is_over(request))
        return ERR_NONE;
    char *awaited = request_state(request, MAX_ID_SIZE, NULL);
    if (!awaited)
        return error_no_memory(err);
    text_format(awaited, MAX_ID_SIZE, "%s", id);
    request->on_leave = kinds[kind].leave;
    kinds[kind].wait(request->service, awaited, request_caller(request, report_end));
    return ERR_NONE;
}

enum error_code work_await(struct request *request, const struct answer *answer, struct error *err)
{
    work_locate(request, answer);
    return await_end(request, kind_of(answer), answer->id, err);
}

enum error_code work_get(struct request *request, enum work_kind kind, struct error *err)
{
    bool wait = false;
    if (form_boolean(&request->query, "wait", &wait, err))
        return err->code;
    if (wait)
        return await_end(request, kind, request->id, err);
    kinds[kind].get(request->service, request->id, request_caller(request, answer_ok));
    return ERR_NONE;
}
