#include "server/jobs/cache.h"

#include "server/jobs/call.h"

#include <stdlib.h>
#include <string.h>

struct cache_entry {
    struct errand errand;
    struct cache *cache;
    TAILQ_ENTRY(cache_entry) link;
    char id[ASKED_ID_SIZE];
    struct cached value;

    bool loading, forgotten;
    struct file_name file;
    struct error load_error; /* of that file */
    struct caller *callers;
    size_t n_callers, callers_capacity;
};

void cache_init(struct cache *cache, uv_loop_t *loop, struct store *store,
                const struct folder *files, const struct cache_kind *kind)
{
    *cache = (struct cache){.loop = loop, .store = store, .files = files, .kind = kind};
    TAILQ_INIT(&cache->entries);
}

static void release_value(void *errand, struct error *err)
{
    (void)err;
    struct cache_entry *entry = errand;
    table_release(entry->value.table);
    if (entry->value.model)
        model_release(entry->value.model);
    free(entry->callers);
}

/* Unmapping a deleted file frees its blocks, which is no work for the loop. */
static void discard(struct cache_entry *entry)
{
    errand_on_pool(entry->cache->loop, &entry->errand, release_value, free);
}

static void evict(struct cache_entry *entry)
{
    TAILQ_REMOVE(&entry->cache->entries, entry, link);
    entry->forgotten = true;
    if (!entry->loading)
        discard(entry);
}

void cache_clear(struct cache *cache)
{
    for (struct cache_entry *entry = TAILQ_FIRST(&cache->entries), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        release_value(entry, NULL);
        free(entry);
    }
    TAILQ_INIT(&cache->entries);
}

static void trim(struct cache *cache)
{
    size_t count = 0;
    uint64_t bytes = 0;
    for (struct cache_entry *entry = TAILQ_FIRST(&cache->entries), *next; entry; entry = next) {
        next = TAILQ_NEXT(entry, link);
        if (entry->loading)
            continue;
        bytes += entry->value.bytes;
        if (++count > 1 && (count > cache->kind->max_entries || bytes > cache->kind->max_bytes))
            evict(entry);
    }
}

static struct cache_entry *find(const struct cache *cache, const char *id)
{
    struct cache_entry *entry = TAILQ_FIRST(&cache->entries);
    while (entry && strcmp(entry->id, id) != 0)
        entry = TAILQ_NEXT(entry, link);
    return entry;
}

static struct cache_entry *add_entry(struct cache *cache, const char *id)
{
    struct cache_entry *entry = calloc(1, sizeof *entry);
    if (!entry)
        return NULL;
    entry->cache = cache;
    text_format(entry->id, sizeof entry->id, "%s", id);
    TAILQ_INSERT_HEAD(&cache->entries, entry, link);
    return entry;
}

static struct cached retain(struct cached value)
{
    if (value.table)
        table_retain(value.table);
    if (value.model)
        model_retain(value.model);
    return value;
}

static void hand_over(struct caller caller, const struct cached *value)
{
    caller.done(caller.context, &(struct answer){.table = value->table, .model = value->model});
}

static void loaded(void *errand)
{
    struct cache_entry *entry = errand;
    const struct error *err = &entry->errand.error;
    if (err->code && !entry->forgotten)
        evict(entry);
    /* An answer may bring further callers. */
    for (size_t i = 0; i < entry->n_callers; i++) {
        if (err->code)
            answer_error(entry->callers[i], err);
        else
            hand_over(entry->callers[i], &entry->value);
    }
    entry->loading = false;
    if (entry->forgotten)
        discard(entry);
    else
        trim(entry->cache);
}

static void load(void *errand, struct error *err)
{
    struct cache_entry *entry = errand;
    const struct cache *cache = entry->cache;
    cache->kind->load(cache->files, &entry->file, &entry->value, err);
}

static void located(void *errand);

static void locate(void *errand, struct db *db)
{
    struct cache_entry *entry = errand;
    struct file_name file = entry->cache->kind->locate(db, entry->id);
    if (strcmp(file.text, entry->file.text) == 0)
        db_fail(db, &entry->load_error);
    entry->file = file;
}

/* The file may have been deleted or replaced since it was located, and the database knows. */
static void tried(void *errand)
{
    struct cache_entry *entry = errand;
    entry->load_error = entry->errand.error;
    if (entry->load_error.code && entry->cache->store)
        store_read(entry->cache->store, &entry->errand, locate, located);
    else
        loaded(entry);
}

static void located(void *errand)
{
    struct cache_entry *entry = errand;
    if (entry->errand.error.code)
        loaded(entry);
    else
        errand_on_pool(entry->cache->loop, &entry->errand, load, tried);
}

void cache_get(struct cache *cache, const char *id, struct caller caller)
{
    struct cache_entry *entry = find(cache, id);
    if (entry && !entry->loading) {
        TAILQ_REMOVE(&cache->entries, entry, link);
        TAILQ_INSERT_HEAD(&cache->entries, entry, link);
        hand_over(caller, &entry->value);
        return;
    }
    if (!entry && (entry = add_entry(cache, id))) {
        entry->loading = true;
        if (cache->store) {
            store_read(cache->store, &entry->errand, locate, located);
        } else {
            text_format(entry->file.text, sizeof entry->file.text, "%s", id);
            errand_on_pool(cache->loop, &entry->errand, load, tried);
        }
    }
    if (entry && array_reserve(&entry->callers, &entry->callers_capacity, entry->n_callers + 1,
                               sizeof caller))
        entry->callers[entry->n_callers++] = caller;
    else
        answer_no_memory(caller);
}

void cache_put(struct cache *cache, const char *id, struct cached value)
{
    cache_forget(cache, id);
    struct cache_entry *entry = add_entry(cache, id);
    if (entry)
        entry->value = retain(value);
    trim(cache);
}

void cache_forget(struct cache *cache, const char *id)
{
    struct cache_entry *entry = find(cache, id);
    if (entry)
        evict(entry);
}
