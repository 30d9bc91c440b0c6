#include "server/store/store.h"

#include "server/store/reserve.h"
#include "server/store/schema.h"

#include <pthread.h>
#include <stdlib.h>

STAILQ_HEAD(errands, errand);

/* A thread with a connection and a queue. */
struct lane {
    struct store *store;
    struct db db;
    size_t group_limit; /* the most errands that share a transaction */
    pthread_t thread;
    bool started;
    pthread_cond_t called;
    struct errands waiting;
};

struct store {
    struct directory directory;
    struct lane writer, reader;
    uv_async_t bell;
    size_t away; /* the loop's count of errands that have yet to come back */

    pthread_mutex_t lock; /* guards the three queues and `closing` */
    struct errands finished;
    bool closing;
};

enum { MAX_GROUP = 256 };

static enum error_code apply_group(struct db *db, struct errand **group, size_t count)
{
    for (size_t i = 0; i < count && !db->error.code; i++)
        group[i]->query(group[i], db);
    return db_end(db);
}

/* A group that fails is halved until the errand at fault is alone, so that it harms no other. */
static void run_group(struct db *db, struct errand **group, size_t count)
{
    db_begin(db);
    enum error_code code = apply_group(db, group, count);
    if (code == ERR_DISK_FULL && count == 1) {
        db_begin_again(db);
        code = apply_group(db, group, count);
    }
    if (!code)
        return;
    if (count == 1) {
        group[0]->error = db->error;
        return;
    }
    run_group(db, group, count / 2);
    run_group(db, group + count / 2, count - count / 2);
}

/* With the lock. Nothing announces the end of a backup, so the files that it keeps are polled. */
static void wait_for_call(struct lane *lane)
{
    pthread_mutex_t *lock = &lane->store->lock;
    if (!lane->db.overdue) {
        pthread_cond_wait(&lane->called, lock);
        return;
    }
    pthread_cond_timedwait(&lane->called, lock, &(struct timespec){.tv_sec = time(NULL) + 2});
    pthread_mutex_unlock(lock);
    db_remove_dropped(&lane->db);
    pthread_mutex_lock(lock);
}

/* Waits for work. Nothing taken means that the store is closing. */
static size_t take_group(struct lane *lane, struct errand **group)
{
    struct store *store = lane->store;
    size_t count = 0;
    pthread_mutex_lock(&store->lock);
    while (STAILQ_EMPTY(&lane->waiting) && !store->closing)
        wait_for_call(lane);
    while (count < lane->group_limit && !STAILQ_EMPTY(&lane->waiting)) {
        group[count++] = STAILQ_FIRST(&lane->waiting);
        STAILQ_REMOVE_HEAD(&lane->waiting, link);
    }
    pthread_mutex_unlock(&store->lock);
    return count;
}

static void *serve(void *context)
{
    struct lane *lane = context;
    struct store *store = lane->store;
    struct errand *group[MAX_GROUP];
    for (size_t count; (count = take_group(lane, group));) {
        run_group(&lane->db, group, count);
        pthread_mutex_lock(&store->lock);
        for (size_t i = 0; i < count; i++)
            STAILQ_INSERT_TAIL(&store->finished, group[i], link);
        pthread_mutex_unlock(&store->lock);
        uv_async_send(&store->bell);
    }
    return NULL;
}

static void welcome_back(uv_async_t *bell)
{
    struct store *store = bell->data;
    pthread_mutex_lock(&store->lock);
    struct errand *errand = STAILQ_FIRST(&store->finished);
    STAILQ_INIT(&store->finished);
    pthread_mutex_unlock(&store->lock);
    while (errand) {
        struct errand *next = STAILQ_NEXT(errand, link);
        if (--store->away == 0)
            uv_unref((uv_handle_t *)bell);
        errand->done(errand);
        errand = next;
    }
}

static void send_away(struct lane *lane, struct errand *errand, errand_query *query,
                      errand_done *done)
{
    struct store *store = lane->store;
    errand->error.code = ERR_NONE;
    errand->query = query;
    errand->done = done;
    if (store->away++ == 0)
        uv_ref((uv_handle_t *)&store->bell);
    pthread_mutex_lock(&store->lock);
    STAILQ_INSERT_TAIL(&lane->waiting, errand, link);
    pthread_mutex_unlock(&store->lock);
    pthread_cond_signal(&lane->called);
}

void store_read(struct store *store, struct errand *errand, errand_query *query, errand_done *done)
{
    send_away(&store->reader, errand, query, done);
}

void store_write(struct store *store, struct errand *errand, errand_query *query, errand_done *done)
{
    send_away(&store->writer, errand, query, done);
}

const struct directory *store_directory(const struct store *store)
{
    return &store->directory;
}

/* A database that cannot answer condemns no file, and a backup may still want one. */
static bool drop_if_unnamed(void *context, const char *name)
{
    struct db *db = context;
    struct file_name file;
    if (DB_RUN(db, "SELECT 1 FROM files WHERE name = ?1", sql_text(name)) || db->error.code)
        return true;
    text_format(file.text, sizeof file.text, "%s", name);
    db_drop_file(db, &file);
    return true;
}

static enum error_code open_writer(struct db *db, const struct directory *directory)
{
    db->writes = !db_open(db, directory) && !schema_prepare(db);
    return db->error.code;
}

static enum error_code recover(struct db *db, const struct directory *directory,
                               errand_query *start, void *context)
{
    /* Even opening the database takes some room. */
    bool was_full =
        open_writer(db, directory) == ERR_DISK_FULL && reserve_release(&directory->root);
    if (was_full) {
        db_close(db);
        open_writer(db, directory);
    }
    if (db->error.code)
        return db->error.code;
    db_begin(db);
    struct error err;
    if (folder_sweep(&directory->spool, NULL, NULL, &err) ||
        folder_sweep(&directory->files, drop_if_unnamed, db, &err))
        db_fail(db, &err);
    start(context, db);
    if (!db_end(db))
        db->on_reserve = !reserve_take(&directory->root) && was_full;
    return db->error.code;
}

static void lane_init(struct lane *lane, struct store *store, size_t group_limit)
{
    *lane = (struct lane){
        .store = store, .group_limit = group_limit, .called = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&lane->waiting);
}

static enum error_code lane_start(struct lane *lane, const char *name, struct error *err)
{
    int number = pthread_create(&lane->thread, NULL, serve, lane);
    if (number)
        return error_system(err, number, "starting a thread");
    lane->started = true;
    (void)pthread_setname_np(lane->thread, name);
    return ERR_NONE;
}

static void lane_close(struct lane *lane)
{
    pthread_cond_signal(&lane->called);
    if (lane->started)
        pthread_join(lane->thread, NULL);
    pthread_cond_destroy(&lane->called);
    db_close(&lane->db);
}

static enum error_code set_up(struct store *store, const char *path, errand_query *start,
                              void *context, struct error *err)
{
    if (directory_open(&store->directory, path, err))
        return err->code;
    struct db *writer = &store->writer.db, *reader = &store->reader.db;
    if (recover(writer, &store->directory, start, context) || db_open(reader, &store->directory)) {
        *err = writer->error.code ? writer->error : reader->error;
        return err->code;
    }
    enum error_code code = lane_start(&store->writer, "store-writer", err);
    return code ? code : lane_start(&store->reader, "store-reader", err);
}

enum error_code store_open(uv_loop_t *loop, const char *path, errand_query *start, void *context,
                           struct store **store, struct error *err)
{
    struct store *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(err);
    int status = uv_async_init(loop, &made->bell, welcome_back);
    if (status < 0) {
        free(made);
        return error_system(err, -status, "setting up the store");
    }
    made->bell.data = made;
    uv_unref((uv_handle_t *)&made->bell);
    made->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    STAILQ_INIT(&made->finished);
    lane_init(&made->writer, made, MAX_GROUP);
    lane_init(&made->reader, made, 1);
    enum error_code code = set_up(made, path, start, context, err);
    if (code)
        store_close(made);
    else
        *store = made;
    return code;
}

static void free_store(uv_handle_t *bell)
{
    free(bell->data);
}

void store_close(struct store *store)
{
    pthread_mutex_lock(&store->lock);
    store->closing = true;
    pthread_mutex_unlock(&store->lock);
    lane_close(&store->reader);
    lane_close(&store->writer);
    directory_close(&store->directory);
    pthread_mutex_destroy(&store->lock);
    uv_close((uv_handle_t *)&store->bell, free_store);
}
