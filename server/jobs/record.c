#include "server/jobs/record.h"

#include "api/sweep_id.h"

#include <stdlib.h>
#include <string.h>

static const struct file_format state_format = {"job", 1};
_Static_assert(METRIC_COUNT == 8 && sizeof(size_t) == 8, "these need a new version");

void code_flag(struct codec *codec, bool *flag)
{
    uint8_t byte = *flag;
    CODE(codec, byte);
    if (!codec->out)
        *flag = byte != 0;
}

size_t code_length(struct codec *codec, void *array_address, size_t count, size_t size)
{
    CODE(codec, count);
    return code_room(codec, array_address, count, size) ? count : 0;
}

static void code_file(struct codec *codec, struct job_file *file)
{
    CODE_TEXT(codec, file->name.text);
    CODE(codec, file->size);
}

static void code_training(struct codec *codec, struct train_status *train)
{
    code_flag(codec, &train->fitted);
    CODE(codec, train->train_rows);
    CODE(codec, train->validation_rows);
    CODE(codec, train->dropped_rows);
    CODE(codec, train->baseline.values);
    CODE(codec, train->initial_loss);
    CODE(codec, train->epoch);
    CODE(codec, train->step);
    CODE(codec, train->steps_taken);
    CODE(codec, train->fraction);
    CODE(codec, train->seconds);
    CODE(codec, train->eta_seconds);
    CODE(codec, train->best_epoch);
    CODE(codec, train->kept_metrics.values);
    code_flag(codec, &train->stopped_by_clock);
}

void code_notices(struct codec *codec, struct notices *notices)
{
    size_t count = code_length(codec, &notices->items, notices->count, sizeof *notices->items);
    if (!codec->out)
        notices->count = notices->capacity = count;
    for (size_t i = 0; i < count; i++) {
        CODE_TEXT(codec, notices->items[i].code);
        CODE_TEXT(codec, notices->items[i].column);
        CODE_TEXT(codec, notices->items[i].message);
    }
}

void code_report(struct codec *codec, struct report *report)
{
    CODE(codec, report->rows);
    CODE(codec, report->loss);
    CODE(codec, report->metrics.values);
    CODE(codec, report->n_classes);
    size_t square = report->n_classes * report->n_classes;
    size_t cells = code_length(codec, &report->confusion, report->confusion ? square : 0,
                               sizeof *report->confusion);
    codec->in.failed |= cells && cells != square;
    for (size_t i = 0; i < cells; i++)
        CODE(codec, report->confusion[i]);
    size_t rows =
        code_length(codec, &report->thresholds, report->n_thresholds, sizeof *report->thresholds);
    if (!codec->out)
        report->n_thresholds = rows;
    for (size_t i = 0; i < rows; i++)
        CODE(codec, report->thresholds[i]);
}

/* The code is stored by its name, which unlike its number is stable. */
void code_error(struct codec *codec, struct error *error)
{
    char name[32];
    text_format(name, sizeof name, "%s", error_code_name(error->code));
    CODE_TEXT(codec, name);
    for (enum error_code code = ERR_NONE; !codec->out && code < ERR_COUNT; code++)
        if (strcmp(name, error_code_name(code)) == 0)
            error->code = code;
    CODE(codec, error->line);
    CODE_TEXT(codec, error->field);
    CODE_TEXT(codec, error->column);
    CODE_TEXT(codec, error->message);
}

static void code_trial(struct codec *codec, struct trial_record *trial)
{
    CODE(codec, trial->results.point);
    CODE(codec, trial->results.score);
    CODE(codec, trial->results.n_rungs);
    CODE(codec, trial->results.at_rung);
    CODE(codec, trial->val_loss);
    CODE(codec, trial->loss);
    CODE(codec, trial->fate);
    codec->in.failed |= trial->results.n_rungs > MAX_RUNGS;
}

static void code_state(struct codec *codec, struct record *record)
{
    CODE(codec, record->request.config.outline);
    CODE(codec, record->created_at);
    CODE(codec, record->started_at);
    CODE(codec, record->finished_at);
    CODE(codec, record->trainer_events);
    CODE(codec, record->event_bytes);
    code_file(codec, &record->model);
    code_file(codec, &record->checkpoint);
    code_file(codec, &record->fallback);
    CODE(codec, record->checkpoint_step);
    CODE_TEXT(codec, record->from_file.text);
    CODE(codec, record->told_epoch);
    CODE(codec, record->attempts);
    CODE(codec, record->claims);
    CODE(codec, record->workers_lost);
    CODE_TEXT(codec, record->worker);
    CODE_TEXT(codec, record->platform.text);
    CODE(codec, record->model_origin.epoch);
    CODE(codec, record->model_origin.metrics.values);
    code_flag(codec, &record->has_trained);
    code_training(codec, &record->train);
    code_notices(codec, &record->notices);
    code_report(codec, &record->report);
    code_error(codec, &record->error);
    if (id_is_trial(record->id))
        code_trial(codec, &record->trial);
}

void record_put_state(const struct record *record, struct bytes *out)
{
    out->size = 0;
    bytes_begin_file(out, &state_format);
    /* Writing changes nothing in the record. */
    code_state(&(struct codec){.out = out}, (struct record *)record);
    bytes_end_file(out, &(struct error){0});
}

static enum error_code read_request(struct bytes_reader config, struct job_request *request,
                                    struct error *err)
{
    json_t *json;
    if (json_read(config.at, config.left, &json, err))
        return err->code;
    struct job_request read;
    enum error_code code = job_request_from_json(json, &read, err);
    json_decref(json);
    if (code)
        return code;
    read.config.outline = request->config.outline; /* which is stored with the state */
    *request = read;
    return ERR_NONE;
}

/* Its request stays, if that could be read. */
static void mark_damaged(struct record *record)
{
    struct record blank = {
        .number = record->number, .status = JOB_FAILED, .request = record->request};
    memcpy(blank.id, record->id, sizeof blank.id);
    error_set(&blank.error, ERR_DAMAGED, NULL,
              "the record of job %s is damaged; submit it again, or restore a backup", blank.id);
    record->request = (struct job_request){0};
    record_free(record);
    *record = blank;
}

void record_read_state(struct record *record, struct db *db, sqlite3_stmt *row)
{
    *record = (struct record){.number = row_integer(row, 0)};
    text_format(record->id, sizeof record->id, "%s", row_text(row, 1));
    while (record->status < JOB_STATUS_COUNT &&
           strcmp(job_status_names[record->status], row_text(row, 2)) != 0)
        record->status++;
    struct error err;
    struct bytes_reader state = row_blob(row, 4);
    struct codec codec = {0};
    if (bytes_open_file(&codec.in, &state_format, state.at, state.left, &err))
        codec.in.failed = true;
    code_state(&codec, record);
    if (codec.no_memory)
        db_no_memory(db);
    else if (codec.in.failed || record->status == JOB_STATUS_COUNT)
        mark_damaged(record);
}

void record_read(struct record *record, struct db *db, sqlite3_stmt *row)
{
    struct error err;
    record_read_state(record, db, row);
    enum error_code code = read_request(row_blob(row, 3), &record->request, &err);
    if (code == ERR_NO_MEMORY)
        db_no_memory(db);
    else if (code)
        mark_damaged(record);
}

void refuse_unknown_job(struct db *db, const char *id)
{
    db_refuse(db, ERR_NOT_FOUND, NULL, "there is no job \"%s\"; GET /v1/jobs lists them", id);
}

void record_find(struct record *record, struct db *db, const char *id)
{
    sqlite3_stmt *row = DB_RUN(db, RECORD_SELECT "WHERE id = ?1", sql_text(id));
    if (row)
        record_read(record, db, row);
    else
        refuse_unknown_job(db, id);
}

void record_free(struct record *record)
{
    job_request_free(&record->request);
    notices_free(&record->notices);
    report_free(&record->report);
    *record = (struct record){0};
}

static void *copy_array(const void *items, size_t count, size_t size, bool *failed)
{
    struct bytes copy = {0};
    if (items)
        bytes_put(&copy, items, count * size);
    *failed |= copy.failed;
    return copy.data;
}

bool report_copy(struct report *copy, const struct report *report)
{
    bool failed = false;
    *copy = *report;
    copy->confusion = copy_array(report->confusion, report->n_classes * report->n_classes,
                                 sizeof *report->confusion, &failed);
    copy->thresholds =
        copy_array(report->thresholds, report->n_thresholds, sizeof *report->thresholds, &failed);
    if (!copy->thresholds)
        copy->n_thresholds = 0;
    return !failed;
}

void record_fall_back(struct record *record)
{
    record->train.best_epoch = record->model_origin.epoch;
    record->train.kept_metrics = record->model.size ? record->model_origin.metrics : metrics_none();
}

struct job_view record_view(const struct record *record, enum job_status status)
{
    return (struct job_view){
        .id = record->id,
        .status = status,
        .request = &record->request,
        .train = record->has_trained ? &record->train : NULL,
        .notices = &record->notices,
        .report = status == JOB_SUCCEEDED ? &record->report : NULL,
        .error = status == JOB_FAILED ? &record->error : NULL,
        .pruned = status == JOB_CANCELLED && record->trial.fate == FATE_PRUNED,
        .worker = record->worker[0] ? record->worker : NULL,
        .attempt = record->claims,
        .bytes = record->event_bytes + record->model.size + record->checkpoint.size +
                 record->fallback.size,
        .created_at = record->created_at,
        .started_at = record->started_at,
        .finished_at = job_status_is_final(status) ? record->finished_at : 0,
    };
}
