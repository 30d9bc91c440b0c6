#include "server/cluster/worker/worker.h"

#include "server/cluster/worker/state.h"
#include "server/heap.h"
#include "server/jobs/crew.h"
#include "server/log.h"

#include <stdlib.h>

enum { TICK_MILLISECONDS = 100 };

/* How long it keeps the inputs of its last job in memory. */
static const double IDLE_SECONDS = 10;

static void forget_features(struct worker *worker)
{
    share_leave(&worker->last_sharer);
    job_request_free(&worker->last_request);
    worker->last_request = (struct job_request){0};
}

void worker_keep_features(struct worker *worker, const struct sharer *sharer)
{
    if (!share_features(sharer) || sharer->share == worker->last_sharer.share)
        return;
    forget_features(worker);
    json_t *json = job_request_json(sharer->request);
    struct job_request copy;
    struct error err;
    if (json && !job_request_from_json(json, &copy, &err)) {
        worker->last_request = copy;
        share_join(&worker->shares, &worker->last_sharer);
    }
    json_decref(json);
    /* Were it in another share, it would be taken for the one that fits the features. */
    if (worker->last_sharer.share != sharer->share)
        forget_features(worker);
}

void worker_note_load(struct worker *worker, bool arrived)
{
    struct load load = {.closed = clock_seconds() < worker->rests_until};
    for (const struct stint *stint = TAILQ_FIRST(&worker->stints); stint;
         stint = TAILQ_NEXT(stint, link)) {
        bool works = !stint_is_leaving(stint) && !stint_is_held(stint);
        load.working += works;
        load.closed |= works && stint->directive.alone;
    }
    porter_note_load(&worker->porter, load, arrived);
    if (worker->porter_stopped && TAILQ_EMPTY(&worker->stints))
        (void)uv_timer_stop(&worker->tick);
}

static void give_memory_back(struct worker *worker)
{
    forget_features(worker);
    cache_clear(&worker->tables);
    heap_trim();
    worker->busy_at = 0;
}

static void tick(uv_timer_t *timer)
{
    struct worker *worker = timer->data;
    double now = clock_seconds();
    for (struct stint *stint = TAILQ_FIRST(&worker->stints); stint;
         stint = TAILQ_NEXT(stint, link)) {
        worker->busy_at = now;
        outbox_retry(stint);
        stint_advance(stint);
    }
    if (worker->busy_at > 0 && now - worker->busy_at > IDLE_SECONDS)
        give_memory_back(worker);
    worker_note_load(worker, false);
}

static void arrived(void *context, struct arrival *arrival)
{
    struct worker *worker = context;
    worker->busy_at = clock_seconds();
    stint_begin(worker, arrival);
}

static void directed(void *context, const struct directive *directive)
{
    struct worker *worker = context;
    struct stint *stint = TAILQ_FIRST(&worker->stints);
    while (stint && !fence_equal(&stint->directive.fence, &directive->fence))
        stint = TAILQ_NEXT(stint, link);
    if (!stint)
        return;
    stint_direct(stint, directive);
    stint_advance(stint);
}

static void failed(void *context, const struct error *error)
{
    struct worker *worker = context;
    if (!worker->stopping)
        worker->failure = *error;
    worker_stop(worker);
}

static void porter_stopped(void *context)
{
    struct worker *worker = context;
    worker->porter_stopped = true;
    worker_note_load(worker, false);
}

void worker_stop(struct worker *worker)
{
    if (worker->stopping)
        return;
    worker->stopping = true;
    porter_stop(&worker->porter);
    tick(&worker->tick);
}

enum error_code worker_open(uv_loop_t *loop, const struct flags *flags, const char *token,
                            struct worker **worker, struct error *err)
{
    struct worker *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(err);
    made->loop = loop;
    made->last_sharer.request = &made->last_request;
    made->porter.listener =
        (struct porter_listener){arrived, directed, failed, porter_stopped, made};
    TAILQ_INIT(&made->stints);
    scheduler_init(&made->scheduler, flags->threads);
    cache_init(&made->tables, loop, NULL, &made->porter.stock.directory.files, &table_cache);
    (void)uv_timer_init(loop, &made->tick);
    made->tick.data = made;
    if (crew_create(flags->threads - 1, &made->crew, err) ||
        client_create(flags->server, token, flags->server_ca, &made->client, err) ||
        porter_open(&made->porter, loop, flags, token, err)) {
        made->failure = *err;
        return worker_close(made, err);
    }
    (void)uv_timer_start(&made->tick, tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
    log_info("descentd " DESCENT_VERSION " worker %s, threads: %u, kernels: %s, cache: %s",
             made->porter.info.id, flags->threads, made->porter.info.kernels,
             made->porter.stock.directory.root.path);
    *worker = made;
    return ERR_NONE;
}

enum error_code worker_close(struct worker *worker, struct error *err)
{
    porter_close(&worker->porter);
    client_free(worker->client);
    forget_features(worker);
    cache_clear(&worker->tables);
    if (worker->crew)
        crew_free(worker->crew);
    uv_close((uv_handle_t *)&worker->tick, NULL);
    (void)uv_run(worker->loop, UV_RUN_NOWAIT);
    *err = worker->failure;
    free(worker);
    return err->code;
}
