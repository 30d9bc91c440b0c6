/* The ways in which a route puts off its reply and goes on later. */
#include "server/http/exchange.h"

#include <stdlib.h>

void request_run(struct request *request, request_step *step)
{
    struct error err;
    if (!request_is_over(request) && step(request, &err))
        reply_error(request, &err);
}

struct offload {
    uv_work_t work;
    struct request *request;
    request_step *on_pool, *on_loop;
    bool failed;
    struct error error;
};

static void run_offload(uv_work_t *work)
{
    struct offload *offload = work->data;
    offload->failed = offload->on_pool(offload->request, &offload->error) != ERR_NONE;
}

static void after_offload(uv_work_t *work, int status)
{
    (void)status;
    struct offload *offload = work->data;
    struct request *request = offload->request;
    if (!exchange_of(request)->dropped &&
        (offload->failed || offload->on_loop(request, &offload->error)))
        reply_error(request, &offload->error);
    free(offload);
    request_release(request);
}

void request_offload(struct request *request, request_step *work, request_step *next)
{
    struct offload *offload = malloc(sizeof *offload);
    if (!offload) {
        exchange_drop(exchange_of(request));
        return;
    }
    *offload = (struct offload){
        .work.data = offload, .request = request_hold(request), .on_pool = work, .on_loop = next};
    (void)uv_queue_work(request->setup->loop, &offload->work, run_offload, after_offload);
}

static void after_table(void *context, const struct error *error)
{
    struct request *request = context;
    if (error)
        reply_error(request, error);
    else
        request_run(request, exchange_of(request)->after_table);
}

void request_finish_table(struct request *request, request_step *next)
{
    exchange_of(request)->after_table = next;
    intake_finish(request->intake, after_table);
}

static void after_answer(void *context, const struct answer *answer)
{
    struct request *request = context;
    struct error err;
    if (answer->error)
        reply_error(request, answer->error);
    else if (exchange_of(request)->after_answer(request, answer, &err))
        reply_error(request, &err);
    request_release(request);
}

struct caller request_caller(struct request *request, request_answered *next)
{
    exchange_of(request)->after_answer = next;
    return (struct caller){.done = after_answer, .context = request_hold(request)};
}
