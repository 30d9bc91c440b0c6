#include "server/jobs/enrolment.h"

#include "api/event.h"
#include "server/jobs/call.h"
#include "server/jobs/lineage.h"

enum error_code enrolment_resolve(const struct service *service, struct job_request *request,
                                  const struct feature_source *source, struct notices *notices,
                                  struct error *err)
{
    if (train_config_resolve(&request->config, source, notices, err))
        return err->code;
    return admission_check(service, &request->config, err);
}

static void record_first_events(const struct notices *notices, struct bytes *events)
{
    size_t start = events_begin_record(events);
    event_record_status(events, JOB_QUEUED);
    events_end_record(events, start);
    for (size_t i = 0; i < notices->count; i++) {
        start = events_begin_record(events);
        event_record_notice(events, &notices->items[i]);
        events_end_record(events, start);
    }
}

enum error_code enrolment_prepare(struct enrolment *enrolment, struct error *err)
{
    struct record *record = &enrolment->job->record;
    if (json_to_text(job_request_json(&record->request), &enrolment->config, err))
        return err->code;
    record_first_events(&record->notices, &enrolment->events);
    record->created_at = unix_now();
    record->event_bytes = enrolment->events.size;
    record_put_state(record, &enrolment->state);
    if (record->notices.failed || enrolment->events.failed || enrolment->state.failed)
        return error_no_memory(err);
    return ERR_NONE;
}

void enrolment_store(struct enrolment *enrolment, struct db *db)
{
    struct record *record = &enrolment->job->record;
    const struct job_request *request = &record->request;
    if (request->from) {
        lineage_link(db, record);
        record_put_state(record, &enrolment->state);
        if (enrolment->state.failed)
            db_no_memory(db);
    }
    inputs_check(db, request);
    DB_RUN(db,
           "INSERT INTO jobs (id, status, dataset, validation, model_file, name, config, state, "
           "parent) "
           "VALUES (?1, 'queued', ?2, ?3, '', ?4, ?5, ?6, ?7)",
           sql_text(record->id), sql_text(request->dataset), sql_text(request->validation_dataset),
           sql_text(request->name), sql_blob(enrolment->config.data, enrolment->config.size),
           sql_blob(enrolment->state.data, enrolment->state.size), sql_text(request->from));
    record->number = (uint64_t)sqlite3_last_insert_rowid(db->sqlite);
    log_append(db, record, &enrolment->events, &enrolment->job->journal.runs);
}

enum error_code enrolment_announce(struct enrolment *enrolment, struct error *err)
{
    struct job *job = enrolment->job;
    job->first_seq = STAILQ_FIRST(&job->journal.runs)->first;
    journal_publish(job);
    job_note_change(job);
    if (job_register(job))
        return ERR_NONE;
    return error_set(err, ERR_NO_MEMORY, NULL,
                     "out of memory; job %s is stored, and runs when descentd is next started",
                     job->record.id);
}

void enrolment_free(struct enrolment *enrolment)
{
    bytes_free(&enrolment->config);
    bytes_free(&enrolment->events);
    bytes_free(&enrolment->state);
}
