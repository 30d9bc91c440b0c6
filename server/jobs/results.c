/* What a job leaves behind: its model, until the job is deleted. */
#include "server/jobs/call.h"
#include "server/jobs/job.h"
#include "server/jobs/lineage.h"
#include "server/jobs/sweep_record.h"

static struct file_name locate_model(struct db *db, const char *id)
{
    sqlite3_stmt *row = DB_RUN(
        db, "SELECT model_file, " RECORD_IS_UNFINISHED " FROM jobs WHERE id = ?1", sql_text(id));
    struct file_name name = row ? row_file(row, 0) : (struct file_name){0};
    if (!row)
        refuse_unknown_job(db, id);
    else if (!name.text[0])
        db_refuse(db, ERR_WRONG_STATE, NULL, "job %s %s", id,
                  row_integer(row, 1) ? "has no model yet; wait for its first epoch"
                                      : "ended before it had a model");
    return name;
}

static enum error_code load_model(const struct folder *files, const struct file_name *name,
                                  struct cached *value, struct error *err)
{
    struct bytes file = {0};
    enum error_code code = file_read(files, name, &file, err);
    if (!code)
        code = model_load(file.data, file.size, &value->model, err);
    value->bytes = file.size;
    bytes_free(&file);
    return code;
}

const struct cache_kind model_cache = {
    .max_entries = 64, .max_bytes = 256 << 20, .locate = locate_model, .load = load_model};

void service_get_model(struct service *service, const char *id, struct caller caller)
{
    const struct job *job = job_find(service, id);
    if (job && job->kept)
        caller.done(caller.context, &(struct answer){.model = job->kept});
    else
        cache_get(&service->models, id, caller);
}

void job_remove(struct db *db, const char *id)
{
    sqlite3_stmt *row =
        DB_RUN(db,
               "SELECT number, status, " RECORD_IS_UNFINISHED
               ", model_file, checkpoint_file, fallback_file FROM jobs WHERE id = ?1",
               sql_text(id));
    if (!row) {
        refuse_unknown_job(db, id);
        return;
    }
    if (row_integer(row, 2))
        db_refuse(db, ERR_WRONG_STATE, NULL, "job %s is %s; cancel it before deleting it", id,
                  row_text(row, 1));
    aliases_refuse_if_named(db, id);
    lineage_refuse_if_needed(db, id);
    sweep_refuse_if_needed(db, id);
    struct sql_value number = sql_integer(row_integer(row, 0));
    struct file_name files[] = {row_file(row, 3), row_file(row, 4), row_file(row, 5)};
    DB_RUN(db, "DELETE FROM events WHERE job = ?1", number);
    DB_RUN(db, "DELETE FROM jobs WHERE number = ?1", number);
    for (size_t i = 0; i < COUNT(files); i++)
        db_drop_file(db, &files[i]);
}

static void delete_job(void *errand, struct db *db)
{
    job_remove(db, ((struct call *)errand)->id);
    db_shrink(db);
}

static void job_deleted(void *errand)
{
    struct call *call = errand;
    if (!call->errand.error.code)
        cache_forget(&call->service->models, call->id);
    call_done(call);
}

void service_delete_job(struct service *service, const char *id, struct caller caller)
{
    struct call *call = call_create(sizeof *call, service, id, caller);
    if (call)
        store_write(service->store, &call->errand, delete_job, job_deleted);
}
