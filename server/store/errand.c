#include "server/store/errand.h"

static void run(uv_work_t *request)
{
    struct errand *errand = request->data;
    errand->work(errand, &errand->error);
}

static void come_back(uv_work_t *request, int status)
{
    (void)status; /* nothing cancels an errand */
    struct errand *errand = request->data;
    errand->done(errand);
}

void errand_on_pool(uv_loop_t *loop, struct errand *errand, errand_work *work, errand_done *done)
{
    errand->error.code = ERR_NONE;
    errand->work = work;
    errand->done = done;
    errand->request.data = errand;
    /* It fails only for want of a work function. */
    (void)uv_queue_work(loop, &errand->request, run, come_back);
}
