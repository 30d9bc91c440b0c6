#include "server/routes/handlers.h"

enum error_code jobs_post(struct request *request, struct error *err)
{
    return work_submit(request, SUBMIT_JOB, work_announce, err);
}

enum error_code job_get(struct request *request, struct error *err)
{
    return work_get(request, WORK_JOB, err);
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
