#include "server/jobs/retention.h"

#include "server/jobs/datasets.h"
#include "server/jobs/sweep.h"
#include "server/log.h"

/* Looks are a tenth of the duration apart, within these bounds. */
enum { MIN_PERIOD_MILLISECONDS = 250, MAX_PERIOD_MILLISECONDS = 60000 };

/* About how long other writes wait behind a batch. */
static const double BATCH_SECONDS = 0.01;

static void forget_model(struct service *service, const char *id)
{
    cache_forget(&service->models, id);
}

static void forget_table(struct service *service, const char *id)
{
    cache_forget(&service->tables, id);
}

#define EXPIRED "SELECT id FROM last_use AS this WHERE kind = ?1 AND at < ?2 "

/* In this order, since each may be what keeps the next in use. */
static const struct kind {
    const char *name;
    const char *expired; /* it leaves out all that `remove` would refuse */
    void (*remove)(struct db *db, const char *id);
    void (*forget)(struct service *service, const char *id);
} kinds[] = {
    {"sweep",
     EXPIRED "AND NOT EXISTS (SELECT 1 FROM aliases WHERE job LIKE this.id || '-%') "
             "AND NOT EXISTS (SELECT 1 FROM jobs WHERE " RECORD_IS_UNFINISHED
             " AND parent LIKE this.id || '-%')",
     sweep_remove, sweep_forget_models},
    {"job",
     EXPIRED
     "AND NOT EXISTS (SELECT 1 FROM aliases WHERE job = this.id) "
     "AND id NOT IN (SELECT parent FROM jobs WHERE parent IS NOT NULL AND " RECORD_IS_UNFINISHED
     ")",
     job_remove, forget_model},
    {"dataset",
     EXPIRED "AND NOT EXISTS (SELECT 1 FROM jobs WHERE dataset = this.id) "
             "AND NOT EXISTS (SELECT 1 FROM jobs WHERE validation = this.id) "
             "AND NOT EXISTS (SELECT 1 FROM sweeps WHERE this.id IN (dataset, validation))",
     dataset_remove, forget_table},
};

/* Found and removed in one transaction, so that nothing comes into use in between. */
static void remove_batch(void *errand, struct db *db)
{
    struct retention *retention = errand;
    const struct kind *kind = &kinds[retention->kind];
    size_t found = 0;
    sqlite3_stmt *row =
        DB_RUN(db, kind->expired, sql_text(kind->name), sql_integer(retention->before));
    for (; row && found < RETENTION_BATCH; row = db_next(db, row))
        text_format(retention->ids[found++], ID_SIZE, "%s", row_text(row, 0));
    if (row)
        sqlite3_reset(row);

    double deadline = clock_seconds() + BATCH_SECONDS;
    retention->count = 0;
    while (retention->count < found && (!retention->count || clock_seconds() < deadline))
        kind->remove(db, retention->ids[retention->count++]);
    if (found)
        db_shrink(db);
}

static void look(uv_timer_t *timer);

static void batch_removed(void *errand)
{
    struct retention *retention = errand;
    struct service *service = retention->service;
    const struct kind *kind = &kinds[retention->kind];
    if (retention->errand.error.code) {
        log_error("--retain could not remove a %s: %s", kind->name,
                  retention->errand.error.message);
        retention->count = 0;
    }
    for (size_t i = 0; i < retention->count; i++) {
        kind->forget(service, retention->ids[i]);
        LOG_EVENT(LOG_LEVEL_INFO, "expired", LOG_TEXT(kind->name, retention->ids[i]));
    }
    retention->kind += !retention->count;
    if (retention->kind < COUNT(kinds) && !service->stopping) {
        store_write(service->store, &retention->errand, remove_batch, batch_removed);
        return;
    }
    uint64_t period = size_max(service->limits.retain * 100, MIN_PERIOD_MILLISECONDS);
    uv_timer_start(&retention->timer, look, size_min(period, MAX_PERIOD_MILLISECONDS), 0);
}

static void look(uv_timer_t *timer)
{
    struct retention *retention = timer->data;
    struct service *service = retention->service;
    uint64_t now = (uint64_t)unix_now();
    retention->before = now - size_min(service->limits.retain, now);
    retention->kind = 0;
    if (!service->stopping)
        store_write(service->store, &retention->errand, remove_batch, batch_removed);
}

void retention_init(struct retention *retention, struct service *service)
{
    retention->service = service;
    uv_timer_init(service->loop, &retention->timer);
    uv_unref((uv_handle_t *)&retention->timer);
    retention->timer.data = retention;
}

void retention_start(struct retention *retention)
{
    if (retention->service->limits.retain)
        uv_timer_start(&retention->timer, look, 0, 0);
}

void retention_close(struct retention *retention)
{
    uv_close((uv_handle_t *)&retention->timer, NULL);
}
