#include "server/jobs/inputs.h"

#include "server/jobs/state.h"

#include <stdlib.h>

/* A dataset that a job names is a value in its body, and not the resource that was asked for. */
static void refuse_dataset(struct error *err, const char *field, const char *id)
{
    error_set(err, ERR_UNKNOWN_NAME, field,
              "there is no dataset \"%s\"; upload it, or see GET /v1/datasets", id);
}

static sqlite3_stmt *find_dataset(struct db *db, const char *field, const char *id)
{
    sqlite3_stmt *row =
        DB_RUN(db, "SELECT source_file, options, digest FROM datasets WHERE id = ?1", sql_text(id));
    if (!row && !db->error.code)
        refuse_dataset(&db->error, field, id);
    return row;
}

void inputs_check(struct db *db, const struct job_request *request)
{
    find_dataset(db, "dataset", request->dataset);
    if (request->validation_dataset)
        find_dataset(db, "validation.dataset", request->validation_dataset);
}

static void finish(void *errand)
{
    struct inputs *inputs = errand;
    read_options_free(&inputs->validation_options);
    inputs->validation_options = (struct read_options){0};
    inputs->done(inputs->context);
}

/* Its stored table will not do: the cells must be read with the training columns' types. */
void inputs_read_validation(struct inputs *inputs, const struct directory *directory,
                            struct error *err)
{
    struct file_name scratch;
    if (file_name_new(&scratch, "table", err))
        return;
    struct column_hint *columns = table_hints(inputs->source.table);
    if (!columns) {
        error_no_memory(err);
        return;
    }
    char source[PATH_MAX], path[PATH_MAX];
    file_path(&directory->files, &inputs->validation_source, source);
    file_path(&directory->spool, &scratch, path);
    struct read_hints hints = {.columns = columns,
                               .n_columns = table_columns(inputs->source.table)};
    struct read_request request = {.options = &inputs->validation_options,
                                   .hints = &hints,
                                   .path = path,
                                   .stop = &inputs->abandoned};
    if (file_check_source(source, inputs->validation_digest, &inputs->abandoned, err) ||
        table_read_file(&request, source, NULL, &inputs->source.validation, err))
        text_format(err->field, sizeof err->field, "validation.dataset");
    file_remove(&directory->spool, &scratch);
    free(columns);
}

static void read_validation(void *errand, struct error *err)
{
    struct inputs *inputs = errand;
    inputs_read_validation(inputs, inputs->service->directory, err);
}

static void validation_located(void *errand)
{
    struct inputs *inputs = errand;
    if (inputs->errand.error.code)
        finish(inputs);
    else
        errand_on_pool(inputs->service->loop, &inputs->errand, read_validation, finish);
}

static void locate_validation(void *errand, struct db *db)
{
    struct inputs *inputs = errand;
    sqlite3_stmt *row = find_dataset(db, "validation.dataset", inputs->request->validation_dataset);
    if (!row)
        return;
    inputs->validation_source = row_file(row, 0);
    struct bytes_reader digest = row_blob(row, 2);
    bytes_get(&digest, inputs->validation_digest, DIGEST_SIZE);
    read_options_parse(&inputs->validation_options, row_text(row, 1), &db->error);
}

static void open_validation(struct inputs *inputs)
{
    if (inputs->request->validation_dataset && !inputs->source.validation)
        store_read(inputs->service->store, &inputs->errand, locate_validation, validation_located);
    else
        finish(inputs);
}

static void table_opened(void *context, const struct answer *answer)
{
    struct inputs *inputs = context;
    if (!answer->error) {
        inputs->source.table = table_retain(answer->table);
        open_validation(inputs);
        return;
    }
    inputs->errand.error = *answer->error;
    if (answer->error->code == ERR_NOT_FOUND)
        refuse_dataset(&inputs->errand.error, "dataset", inputs->request->dataset);
    finish(inputs);
}

void inputs_open(struct inputs *inputs, struct service *service, const struct job_request *request,
                 errand_done *done, void *context)
{
    *inputs = (struct inputs){.source = inputs->source,
                              .service = service,
                              .request = request,
                              .done = done,
                              .context = context};
    if (inputs->source.table)
        open_validation(inputs);
    else
        service_get_table(service, request->dataset, (struct caller){table_opened, inputs});
}

void inputs_close(struct inputs *inputs)
{
    table_release(inputs->source.table);
    table_release(inputs->source.validation);
    inputs->source = (struct feature_source){0};
}
