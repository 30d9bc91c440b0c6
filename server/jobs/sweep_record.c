#include "server/jobs/sweep_record.h"

#include "api/value.h"

#include <stdlib.h>
#include <string.h>

static const struct file_format state_format = {"sweep", 1};

_Static_assert((int)TRIAL_ID_SIZE <= (int)ID_SIZE, "a trial's id is a job's");

static void code_state(struct codec *codec, struct sweep_record *record)
{
    CODE(codec, record->created_at);
    CODE(codec, record->finished_at);
    code_error(codec, &record->error);
}

void sweep_record_put_state(const struct sweep_record *record, struct bytes *out)
{
    out->size = 0;
    bytes_begin_file(out, &state_format);
    /* Writing changes nothing in the record. */
    code_state(&(struct codec){.out = out}, (struct sweep_record *)record);
    bytes_end_file(out, &(struct error){0});
}

bool sweep_record_make_room(struct sweep_record *record)
{
    record->trials = calloc(record->request.search.trials, sizeof *record->trials);
    record->views = calloc(record->request.search.trials, sizeof *record->views);
    return record->trials && record->views;
}

void sweep_record_note(struct sweep_record *record, const struct record *trial,
                       enum job_status status)
{
    size_t number = trial_number(trial->id);
    struct trial_view *view = &record->views[number];
    struct job_view job = record_view(trial, status);
    *view = (struct trial_view){.exists = true,
                                .params = view->params,
                                .status = status,
                                .pruned = job.pruned,
                                .error_code = trial->error.code,
                                .val_loss = trial->trial.val_loss,
                                .loss = trial->trial.loss,
                                .metrics = trial->train.kept_metrics,
                                .epochs = trial->train.epoch,
                                .bytes = job.bytes,
                                .fraction = trial->train.fraction,
                                .seconds = trial->train.seconds,
                                .started_at = trial->started_at};
    /* Its sweep knows of its end before its record does. */
    bool ended = record->trials[number].ended || job_status_is_final(trial->status);
    record->trials[number] = trial->trial.results;
    record->trials[number].ended = ended;
    if (trial->error.code)
        record->trials[number].score = INFINITY;
    record->cancelled |= trial->trial.fate == FATE_SWEEP_CANCELLED;
    record->count = size_max(record->count, number + 1);
}

static void read_trials(struct sweep_record *record, struct db *db)
{
    sqlite3_stmt *row =
        DB_RUN(db, RECORD_SELECT "WHERE " IS_TRIAL_OF("?1"), sql_text(record->id.text));
    for (; row; row = db_next(db, row)) {
        struct record trial;
        record_read_state(&trial, db, row);
        if (id_is_trial(trial.id) && trial_number(trial.id) < record->request.search.trials)
            sweep_record_note(record, &trial, trial.status);
        record_free(&trial);
    }
}

static enum error_code read_request(struct bytes_reader config, struct sweep_request *request,
                                    struct error *err)
{
    json_t *json;
    if (json_read(config.at, config.left, &json, err))
        return err->code;
    enum error_code code = sweep_request_from_json(json, request, err);
    json_decref(json);
    return code;
}

void sweep_record_read(struct sweep_record *record, struct db *db, sqlite3_stmt *row)
{
    *record = (struct sweep_record){0};
    text_format(record->id.text, sizeof record->id.text, "%s", row_text(row, 1));
    struct error err;
    size_t status = 0;
    struct bytes_reader state = row_blob(row, 4);
    struct codec codec = {0};
    if (bytes_open_file(&codec.in, &state_format, state.at, state.left, &err))
        codec.in.failed = true;
    code_state(&codec, record);
    enum error_code code = value_find_choice(job_status_names, row_text(row, 2), "", &status, &err);
    if (!code)
        code = read_request(row_blob(row, 3), &record->request, &err);
    record->status = status;
    if (code == ERR_NO_MEMORY || (!code && !sweep_record_make_room(record)))
        db_no_memory(db);
    else if (code || codec.in.failed)
        db_refuse(db, ERR_DAMAGED, NULL, "the record of sweep %s is damaged; delete it",
                  record->id.text);
    else
        read_trials(record, db);
}

void sweep_record_free(struct sweep_record *record)
{
    for (size_t i = 0; record->views && i < record->request.search.trials; i++)
        json_decref(record->views[i].params);
    free(record->trials);
    free(record->views);
    sweep_request_free(&record->request);
    *record = (struct sweep_record){0};
}

struct sweep_view sweep_record_view(const struct sweep_record *record)
{
    bool begun = false;
    for (size_t i = 0; i < record->count; i++)
        begun |= record->views[i].status != JOB_QUEUED;
    bool ended = job_status_is_final(record->status);
    return (struct sweep_view){.id = record->id.text,
                               .status = ended || begun ? record->status : JOB_QUEUED,
                               .request = &record->request,
                               .trials = record->trials,
                               .views = record->views,
                               .count = record->count,
                               .error = record->status == JOB_FAILED ? &record->error : NULL,
                               .created_at = record->created_at,
                               .finished_at = ended ? record->finished_at : 0};
}

void sweep_refuse_if_needed(struct db *db, const char *id)
{
    struct sweep_id sweep = sweep_id_of(id);
    sqlite3_stmt *row = DB_RUN(db,
                               "SELECT id FROM sweeps WHERE " SWEEP_IS_UNFINISHED
                               " AND (id = ?2 OR ?1 IN (dataset, validation))",
                               sql_text(id), sql_text(sweep.text));
    if (row)
        db_refuse(db, ERR_WRONG_STATE, NULL,
                  "sweep %s has not ended and needs %s; wait for it or cancel it first",
                  row_text(row, 0), id);
}

void refuse_unknown_sweep(struct db *db, const char *id)
{
    db_refuse(db, ERR_NOT_FOUND, NULL, "there is no sweep \"%s\"; GET /v1/sweeps lists them", id);
}
