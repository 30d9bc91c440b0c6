#include "server/jobs/datasets.h"

#include "api/dataset.h"
#include "server/jobs/call.h"
#include "server/jobs/state.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct spooled {
    struct errand errand;
    struct upload upload;
    struct service *service;
    struct file_name source, table; /* `source` is empty if that of a stored dataset is read */
    uint64_t stored_source_size;
    struct bytes options, resource;
    bool created;
};

static struct spooled *spooled_of(struct upload *upload)
{
    return (struct spooled *)((char *)upload - offsetof(struct spooled, upload));
}

enum error_code upload_create(struct service *service, struct upload **upload, struct error *err)
{
    struct spooled *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(err);
    if (file_name_new(&made->source, "source", err) || file_name_new(&made->table, "table", err)) {
        free(made);
        return err->code;
    }
    made->service = service;
    file_path(&service->directory->spool, &made->source, made->upload.source_path);
    file_path(&service->directory->spool, &made->table, made->upload.table_path);
    *upload = &made->upload;
    return ERR_NONE;
}

enum error_code upload_finish(struct upload *upload, const struct read_options *options,
                              struct error *err)
{
    struct bytes *text = &spooled_of(upload)->options, identity = {0};
    read_options_print(options, text);
    bytes_put(text, "", 1);
    if (text->failed)
        return error_no_memory(err);
    bytes_put(&identity, upload->digest, sizeof upload->digest);
    bytes_put(&identity, text->data, text->size);
    if (upload->renamed)
        bytes_put_string(&identity, upload->name);
    enum error_code code = id_of_content(upload->id, &identity, err);
    bytes_free(&identity);
    return code;
}

static void release(void *errand, struct error *err)
{
    (void)err;
    struct spooled *spooled = errand;
    table_release(spooled->upload.table);
    file_remove(&spooled->service->directory->spool, &spooled->source);
    file_remove(&spooled->service->directory->spool, &spooled->table);
    free(spooled->upload.name);
    free(spooled->upload.stored_options);
    bytes_free(&spooled->options);
    bytes_free(&spooled->resource);
}

void upload_remove(struct upload *upload)
{
    if (!upload)
        return;
    release(spooled_of(upload), NULL);
    free(spooled_of(upload));
}

void upload_free(struct upload *upload)
{
    if (upload)
        errand_on_pool(spooled_of(upload)->service->loop, &spooled_of(upload)->errand, release,
                       free);
}

enum error_code upload_prepare(struct upload *upload, struct error *err)
{
    struct spooled *spooled = spooled_of(upload);
    struct dataset_view view = {.id = upload->id,
                                .name = upload->name,
                                .options = spooled->options.data,
                                .table = upload->table,
                                .bytes = spooled->stored_source_size,
                                .created_at = unix_now()};
    if ((spooled->source.text[0] && file_sync(upload->source_path, &view.bytes, err)) ||
        file_sync(upload->table_path, &view.bytes, err))
        return err->code;
    return json_to_text(dataset_json(&view), &spooled->resource, err);
}

/* Datasets that were read from the same bytes share one copy of them. */
static struct file_name store_source(const struct spooled *spooled, struct db *db)
{
    sqlite3_stmt *row = DB_RUN(db, "SELECT source_file FROM datasets WHERE digest = ?1",
                               sql_blob(spooled->upload.digest, DIGEST_SIZE));
    if (row)
        return row_file(row, 0);
    if (!spooled->source.text[0])
        db_refuse(db, ERR_NOT_FOUND, "from", "the dataset was deleted while it was being read");
    db_adopt_file(db, &spooled->source);
    return spooled->source;
}

void upload_store(struct upload *upload, struct db *db)
{
    struct spooled *spooled = spooled_of(upload);
    struct sql_value id = sql_text(upload->id), digest = sql_blob(upload->digest, DIGEST_SIZE);
    DB_RUN(db, "REPLACE INTO last_use VALUES ('dataset', ?1, unixepoch())", id);
    /* Other bytes with the same id fail the insert, and are never taken for these. */
    spooled->created =
        !DB_RUN(db, "SELECT 1 FROM datasets WHERE id = ?1 AND digest = ?2", id, digest);
    if (!spooled->created)
        return;
    struct file_name source = store_source(spooled, db);
    db_adopt_file(db, &spooled->table);
    DB_RUN(db, "INSERT INTO datasets VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7)", id, digest,
           sql_text(source.text), sql_text(spooled->table.text), sql_text(spooled->options.data),
           sql_text(upload->name), sql_blob(spooled->resource.data, spooled->resource.size));
}

void upload_committed(struct upload *upload)
{
    struct spooled *spooled = spooled_of(upload);
    if (spooled->created)
        cache_put(&spooled->service->tables, upload->id,
                  (struct cached){.table = upload->table, .bytes = table_bytes(upload->table)});
}

struct upload_call {
    struct call call;
    struct upload *upload;
    bool created;
    struct error verdict;
};

static void answer_addition(void *errand)
{
    struct upload_call *addition = errand;
    struct call *call = &addition->call;
    call->errand.error = addition->verdict;
    call_finish(call,
                (struct answer){.id = call->id, .json = &call->json, .created = addition->created});
}

static void remove_leftovers(void *errand, struct error *err)
{
    (void)err;
    upload_remove(((struct upload_call *)errand)->upload);
}

/* The spool is clean before the caller hears, whatever it is told. */
static void added(void *errand)
{
    struct upload_call *addition = errand;
    if (!addition->call.errand.error.code)
        upload_committed(addition->upload);
    addition->created = spooled_of(addition->upload)->created;
    addition->verdict = addition->call.errand.error;
    errand_on_pool(addition->call.service->loop, &addition->call.errand, remove_leftovers,
                   answer_addition);
}

static void add(void *errand, struct db *db)
{
    struct upload_call *addition = errand;
    upload_store(addition->upload, db);
    dataset_read_resource(&addition->call, db);
}

static void prepared(void *errand)
{
    struct call *call = errand;
    if (call->errand.error.code)
        added(call);
    else
        store_write(call->service->store, &call->errand, add, added);
}

static void prepare(void *errand, struct error *err)
{
    upload_prepare(((struct upload_call *)errand)->upload, err);
}

void service_add_dataset(struct service *service, struct upload *upload, struct caller caller)
{
    struct upload_call *addition = call_create(sizeof *addition, service, upload->id, caller);
    if (!addition) {
        upload_free(upload);
        return;
    }
    addition->upload = upload;
    errand_on_pool(service->loop, &addition->call.errand, prepare, prepared);
}

static void find_source(void *errand, struct db *db)
{
    struct upload_call *reading = errand;
    struct upload *upload = reading->upload;
    sqlite3_stmt *row =
        dataset_find(db, "SELECT source_file, digest, name, options FROM datasets WHERE id = ?1",
                     reading->call.id);
    if (!row)
        return;
    struct file_name source = row_file(row, 0);
    struct bytes_reader digest = row_blob(row, 1);
    const char *name = row_text(row, 2);
    spooled_of(upload)->source = (struct file_name){0};
    file_path(&db->directory->files, &source, upload->source_path);
    struct stat status;
    if (stat(upload->source_path, &status) == 0)
        spooled_of(upload)->stored_source_size = (uint64_t)status.st_size;
    else
        db_refuse(db, ERR_DAMAGED, NULL, "the source of dataset %s is missing", reading->call.id);
    bytes_get(&digest, upload->digest, sizeof upload->digest);
    upload->stored_options = strdup(row_text(row, 3));
    if (!upload->stored_options || (*name && !(upload->name = strdup(name))))
        db_no_memory(db);
}

static void source_checked(void *errand)
{
    struct upload_call *reading = errand;
    if (reading->call.errand.error.code)
        upload_free(reading->upload);
    call_finish(&reading->call, (struct answer){.upload = reading->upload});
}

static void check_source(void *errand, struct error *err)
{
    const struct upload *upload = ((struct upload_call *)errand)->upload;
    file_check_source(upload->source_path, upload->digest, NULL, err);
}

static void source_found(void *errand)
{
    struct call *call = errand;
    if (call->errand.error.code)
        source_checked(call);
    else
        errand_on_pool(call->service->loop, &call->errand, check_source, source_checked);
}

void service_reread_dataset(struct service *service, const char *id, struct caller caller)
{
    struct upload_call *reading = call_create(sizeof *reading, service, id, caller);
    if (!reading)
        return;
    if (upload_create(service, &reading->upload, &reading->call.errand.error))
        call_done(reading);
    else
        store_read(service->store, &reading->call.errand, find_source, source_found);
}
