#include "api/problem.h"
#include "server/routes/handlers.h"

static enum error_code announce(struct request *request, const struct answer *answer,
                                struct error *err)
{
    (void)err;
    reply_location(request, "jobs", answer->id);
    reply_answer(request, 202, answer);
    return ERR_NONE;
}

enum error_code jobs_post(struct request *request, struct error *err)
{
    return work_submit(request, SUBMIT_JOB, announce, err);
}

static enum error_code report_end(struct request *request, const struct answer *answer,
                                  struct error *err)
{
    if (answer->job->status == JOB_SUCCEEDED)
        return answer_ok(request, answer, err);
    reply_problem(request, 409, problem_unsuccessful_json("job", answer->id, answer->job->error));
    return ERR_NONE;
}

static void stop_waiting(struct request *request)
{
    service_abandon_wait(request->service, request->state, request);
}

enum error_code await_end(struct request *request, const char *id, const struct awaiting *kind,
                          struct error *err)
{
    if (request_is_over(request))
        return ERR_NONE;
    char *awaited = request_state(request, MAX_ID_SIZE, NULL);
    if (!awaited)
        return error_no_memory(err);
    text_format(awaited, MAX_ID_SIZE, "%s", id);
    request->on_leave = kind->stop;
    kind->start(request->service, awaited, request_caller(request, kind->report));
    return ERR_NONE;
}

enum error_code job_await(struct request *request, const char *id, struct error *err)
{
    static const struct awaiting jobs = {service_wait_job, stop_waiting, report_end};
    return await_end(request, id, &jobs, err);
}

enum error_code job_get(struct request *request, struct error *err)
{
    bool wait = false;
    if (form_boolean(&request->query, "wait", &wait, err))
        return err->code;
    if (wait)
        return job_await(request, request->id, err);
    service_get_job(request->service, request->id, request_caller(request, answer_ok));
    return ERR_NONE;
}

enum error_code job_cancel(struct request *request, struct error *err)
{
    (void)err;
    service_cancel_job(request->service, request->id, request_caller(request, answer_ok));
    return ERR_NONE;
}

enum error_code job_pause(struct request *request, struct error *err)
{
    (void)err;
    service_pause_job(request->service, request->id, request_caller(request, answer_ok));
    return ERR_NONE;
}

enum error_code job_resume(struct request *request, struct error *err)
{
    (void)err;
    service_resume_job(request->service, request->id, request_caller(request, answer_ok));
    return ERR_NONE;
}

enum error_code job_delete(struct request *request, struct error *err)
{
    (void)err;
    service_delete_job(request->service, request->id, request_caller(request, answer_no_content));
    return ERR_NONE;
}

enum error_code jobs_list(struct request *request, struct error *err)
{
    (void)err;
    service_list_jobs(request->service, &request->query, request_caller(request, answer_ok));
    return ERR_NONE;
}
