#include "server/routes/handlers.h"

enum error_code sweeps_post(struct request *request, struct error *err)
{
    return work_submit(request, SUBMIT_SWEEP, work_announce, err);
}

enum error_code sweep_get(struct request *request, struct error *err)
{
    return work_get(request, WORK_SWEEP, err);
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
