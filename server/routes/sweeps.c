#include "api/problem.h"
#include "server/routes/handlers.h"

static enum error_code announce(struct request *request, const struct answer *answer,
                                struct error *err)
{
    (void)err;
    reply_location(request, "sweeps", answer->id);
    reply_answer(request, 202, answer);
    return ERR_NONE;
}

enum error_code sweeps_post(struct request *request, struct error *err)
{
    return work_submit(request, SUBMIT_SWEEP, announce, err);
}

static enum error_code report_end(struct request *request, const struct answer *answer,
                                  struct error *err)
{
    if (answer->sweep->status == JOB_SUCCEEDED)
        return answer_ok(request, answer, err);
    reply_problem(request, 409,
                  problem_unsuccessful_json("sweep", answer->id, answer->sweep->error));
    return ERR_NONE;
}

static void stop_waiting(struct request *request)
{
    service_abandon_sweep_wait(request->service, request->state, request);
}

enum error_code sweep_await(struct request *request, const char *id, struct error *err)
{
    static const struct awaiting sweeps = {service_wait_sweep, stop_waiting, report_end};
    return await_end(request, id, &sweeps, err);
}

enum error_code sweep_get(struct request *request, struct error *err)
{
    bool wait = false;
    if (form_boolean(&request->query, "wait", &wait, err))
        return err->code;
    if (wait)
        return sweep_await(request, request->id, err);
    service_get_sweep(request->service, request->id, request_caller(request, answer_ok));
    return ERR_NONE;
}

enum error_code sweep_cancel(struct request *request, struct error *err)
{
    (void)err;
    service_cancel_sweep(request->service, request->id, request_caller(request, answer_ok));
    return ERR_NONE;
}

enum error_code sweep_delete(struct request *request, struct error *err)
{
    (void)err;
    service_delete_sweep(request->service, request->id, request_caller(request, answer_no_content));
    return ERR_NONE;
}

enum error_code sweeps_list(struct request *request, struct error *err)
{
    (void)err;
    service_list_sweeps(request->service, &request->query, request_caller(request, answer_ok));
    return ERR_NONE;
}
