#include "server/jobs/datasets.h"

#include "server/jobs/call.h"
#include "server/jobs/state.h"
#include "server/jobs/sweep_record.h"

sqlite3_stmt *dataset_find(struct db *db, const char *sql, const char *id)
{
    sqlite3_stmt *row = DB_RUN(db, sql, sql_text(id));
    if (!row)
        db_refuse(db, ERR_NOT_FOUND, NULL,
                  "there is no dataset \"%s\"; GET /v1/datasets lists them", id);
    return row;
}

void dataset_read_resource(void *call, struct db *db)
{
    struct call *reading = call;
    sqlite3_stmt *row =
        dataset_find(db, "SELECT resource FROM datasets WHERE id = ?1", reading->id);
    if (!row)
        return;
    struct bytes_reader resource = row_blob(row, 0);
    reading->json.size = 0;
    bytes_put(&reading->json, resource.at, resource.left);
}

void service_get_dataset(struct service *service, const char *id, struct caller caller)
{
    struct call *call = call_create(sizeof *call, service, id, caller);
    if (call)
        store_read(service->store, &call->errand, dataset_read_resource, call_done);
}

static struct file_name locate_table(struct db *db, const char *id)
{
    sqlite3_stmt *row = dataset_find(db, "SELECT table_file FROM datasets WHERE id = ?1", id);
    return row ? row_file(row, 0) : (struct file_name){0};
}

static enum error_code load_table(const struct folder *files, const struct file_name *name,
                                  struct cached *value, struct error *err)
{
    char path[PATH_MAX];
    file_path(files, name, path);
    if (table_open(path, &value->table, err))
        return err->code;
    value->bytes = table_bytes(value->table);
    return ERR_NONE;
}

/* A table is mapped, so what it holds is the kernel's to take back. */
const struct cache_kind table_cache = {
    .max_entries = 16, .max_bytes = UINT64_MAX, .locate = locate_table, .load = load_table};

void service_get_table(struct service *service, const char *id, struct caller caller)
{
    cache_get(&service->tables, id, caller);
}

static void refuse_if_needed(struct db *db, const char *id)
{
    sqlite3_stmt *row = DB_RUN(db,
                               "SELECT id, status FROM jobs WHERE " RECORD_IS_UNFINISHED
                               " AND ?1 IN (dataset, validation)",
                               sql_text(id));
    if (row)
        db_refuse(db, ERR_WRONG_STATE, NULL,
                  "job %s is %s and needs dataset %s; wait for it or cancel it first",
                  row_text(row, 0), row_text(row, 1), id);
}

void dataset_remove(struct db *db, const char *id)
{
    sqlite3_stmt *row =
        dataset_find(db,
                     "SELECT table_file, source_file, (SELECT count(*) FROM datasets "
                     "WHERE digest = this.digest) FROM datasets AS this WHERE id = ?1",
                     id);
    if (!row)
        return;
    struct file_name table = row_file(row, 0), source = row_file(row, 1);
    bool shares_source = row_integer(row, 2) > 1;
    sweep_refuse_if_needed(db, id);
    refuse_if_needed(db, id);
    DB_RUN(db, "DELETE FROM datasets WHERE id = ?1", sql_text(id));
    db_drop_file(db, &table);
    if (!shares_source)
        db_drop_file(db, &source);
}

static void delete_dataset(void *errand, struct db *db)
{
    dataset_remove(db, ((struct call *)errand)->id);
    db_shrink(db);
}

static void dataset_deleted(void *errand)
{
    struct call *call = errand;
    if (!call->errand.error.code)
        cache_forget(&call->service->tables, call->id);
    call_done(call);
}

void service_delete_dataset(struct service *service, const char *id, struct caller caller)
{
    struct call *call = call_create(sizeof *call, service, id, caller);
    if (call)
        store_write(service->store, &call->errand, delete_dataset, dataset_deleted);
}
