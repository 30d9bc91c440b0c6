/* Recently used tables or models, by id. Callers who miss at the same time share one load. */
#ifndef DESCENTD_JOBS_CACHE_H
#define DESCENTD_JOBS_CACHE_H

#include "server/jobs/service.h"
#include "server/store/store.h"

#include <sys/queue.h>

/* One of the two is set. */
struct cached {
    struct table *table;
    struct model *model;
    uint64_t bytes;
};

struct cache_kind {
    size_t max_entries;
    uint64_t max_bytes; /* the newest entry stays, however large */
    /* Finds the stored file, or refuses the id. */
    struct file_name (*locate)(struct db *db, const char *id);
    /* On the pool. */
    enum error_code (*load)(const struct folder *files, const struct file_name *name,
                            struct cached *value, struct error *err);
};

extern const struct cache_kind table_cache, model_cache;

struct cache {
    uv_loop_t *loop;
    struct store *store; /* NULL if each id is the name of its file */
    const struct folder *files;
    const struct cache_kind *kind;
    TAILQ_HEAD(cache_entries, cache_entry) entries; /* the most recently used first */
};

void cache_init(struct cache *cache, uv_loop_t *loop, struct store *store,
                const struct folder *files, const struct cache_kind *kind);
/* No load is under way. */
void cache_clear(struct cache *cache);

void cache_get(struct cache *cache, const char *id, struct caller caller);
/* Retains the value. */
void cache_put(struct cache *cache, const char *id, struct cached value);
/* A load under way still answers those who wait for it, but is not kept. */
void cache_forget(struct cache *cache, const char *id);

#endif
