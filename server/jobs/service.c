#include "server/jobs/crew.h"
#include "server/jobs/sweep.h"

#include <stdlib.h>

static void read_secret(struct service *service, struct db *db)
{
    sqlite3_stmt *row = db_run(db, "SELECT value FROM settings WHERE name = 'secret'", NULL, 0);
    struct error err;
    if (row) {
        struct bytes_reader stored = row_blob(row, 0);
        bytes_get(&stored, service->secret, SECRET_SIZE);
        if (stored.failed)
            db_refuse(db, ERR_DAMAGED, NULL, "the secret that signs tickets is damaged");
    } else if (random_bytes(service->secret, SECRET_SIZE, &err)) {
        db_fail(db, &err);
    } else {
        DB_RUN(db, "INSERT INTO settings VALUES ('secret', ?1)",
               sql_blob(service->secret, SECRET_SIZE));
    }
}

static void restore(void *context, struct db *db)
{
    struct service *service = context;
    read_secret(service, db);
    aliases_restore(&service->aliases, db);
    recovery_restore_jobs(service, db);
    sweeps_restore(service, db);
    service->tail.floor = service->tail.head = log_read_head(db);
}

static void advance_all(struct service *service)
{
    sweeps_advance(service);
    for (struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link))
        job_advance(job);
}

enum error_code service_open(uv_loop_t *loop, const char *directory,
                             const struct service_limits *limits, struct service **service,
                             struct error *err)
{
    struct service *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(err);
    unsigned threads = limits->threads;
    made->loop = loop;
    made->limits = *limits;
    TAILQ_INIT(&made->jobs);
    TAILQ_INIT(&made->sweeps);
    scheduler_init(&made->scheduler, threads);
    uv_timer_init(loop, &made->retry);
    made->retry.data = made;
    admission_init(made);
    retention_init(&made->retention, made);
    enum error_code code = platform_describe(&made->platform, err);
    if (!code)
        code = store_open(loop, directory, restore, made, &made->store, err);
    if (!code)
        code = crew_create((unsigned)size_max(size_max(threads, limits->cores), 1) - 1, &made->crew,
                           err);
    if (code) {
        service_close(made);
        return code;
    }
    made->directory = store_directory(made->store);
    cache_init(&made->tables, loop, made->store, &made->directory->files, &table_cache);
    cache_init(&made->models, loop, made->store, &made->directory->files, &model_cache);
    advance_all(made);
    retention_start(&made->retention);
    *service = made;
    return ERR_NONE;
}

void service_stop(struct service *service)
{
    service->stopping = true;
    uv_timer_stop(&service->retry);
    /* A stop that runs out of time before it has parked a job looks like a death. */
    for (struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link))
        recovery_clear_suspicion(job);
    advance_all(service);
    for (struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link))
        orders_refuse_waits(job);
}

static void free_service(uv_handle_t *retry)
{
    free(retry->data);
}

void service_close(struct service *service)
{
    uv_loop_t *loop = service->loop;
    for (struct job *job = TAILQ_FIRST(&service->jobs), *next; job; job = next) {
        next = TAILQ_NEXT(job, link);
        job_unregister(job);
        job_free(job);
    }
    sweeps_free(service);
    cache_clear(&service->tables);
    cache_clear(&service->models);
    tail_clear(&service->tail);
    aliases_free(&service->aliases);
    if (service->crew)
        crew_free(service->crew);
    if (service->store)
        store_close(service->store);
    uv_close((uv_handle_t *)&service->retry, free_service);
    /* After it, because libuv finishes closing in reverse. */
    retention_close(&service->retention);
    admission_close(service);
    uv_run(loop, UV_RUN_NOWAIT);
}

const uint8_t *service_secret(const struct service *service)
{
    return service->secret;
}

struct crew *service_crew(const struct service *service)
{
    return service->crew;
}
