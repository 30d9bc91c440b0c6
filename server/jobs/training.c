#include "server/jobs/job.h"

#include "server/log.h"

#include <float.h>
#include <math.h>

/* Until the trainer has a pace to go by. It need only tell a second from an hour. */
static double guess_seconds(const struct train_config *config, const struct table *table)
{
    static const double WEIGHT_BYTES_A_SECOND = 4e10; /* that a core takes a row through */
    double seconds = (double)config->epochs * (double)table_rows(table) *
                     (double)config->outline.model_bytes / WEIGHT_BYTES_A_SECOND;
    return config->max_seconds > 0 ? fmin(seconds, config->max_seconds) : seconds;
}

static void opened(void *context)
{
    struct job *job = context;
    const struct error *err = &job->engine.inputs.errand.error;
    const struct table *table = job->engine.inputs.source.table;
    job->phase = JOB_BETWEEN;
    if (table)
        job->claim.remaining = guess_seconds(job->engine.config, table);
    if (job->engine.inputs.abandoned)
        training_park(job, false);
    else if (err->code)
        job_fail(job, err);
    else
        share_join(&job->service->shares, &job->sharer);
    job_advance(job);
}

void training_begin(struct job *job, const struct platform *platform)
{
    struct engine *engine = &job->engine;
    engine->id = job->record.id;
    engine->config = &job->record.request.config;
    engine->checkpoint_file = job->record.checkpoint.name;
    engine->fallback_file = job->record.fallback.name;
    engine->from_file = job->record.from_file;
    engine->events_stored = job->record.trainer_events;
    engine->clock_step = job->record.train.stopped_by_clock ? job->record.train.step : 0;
    job->step = job->record.checkpoint_step;
    recovery_note_platform(job, platform);
}

static void features_are_ready(struct sharer *sharer)
{
    struct job *job = JOB_OF(sharer, sharer);
    if (!job->service->stopping)
        job_advance(job);
}

void training_open(struct job *job)
{
    struct service *service = job->service;
    struct engine *engine = &job->engine;
    engine->directory = service->directory;
    engine->crew = service->crew;
    job->claim.wanted = service->scheduler.threads;
    job->sharer = (struct sharer){.request = &job->record.request, .wake = features_are_ready};
    /* Others may wait for it to fit their features, so a trial runs to its rung again. */
    job->held = false;
    tempo_start(&job->tempo, job->record.attempts);
    recovery_begin_attempt(job);
    training_begin(job, &service->platform);
    job->phase = JOB_OPENING;
    inputs_open(&engine->inputs, service, &job->record.request, opened, job);
}

static void note_files(struct job *job)
{
    const struct snapshot *snapshot = &job->snapshot;
    if (snapshot->model_file.size &&
        journal_replace_file(job, &job->record.model, snapshot->model_file))
        job->record.model_origin = snapshot->origin;
    if (snapshot->checkpoint_file.size)
        journal_add_checkpoint(job, snapshot->checkpoint_file, snapshot->step);
}

/* The files before these still serve: the job would replay from them. */
static void note_unsaved(struct job *job, const struct error *err)
{
    log_error("job %s could not be saved: %s", job->record.id, err->message);
    job->kept_is_unsaved = job->kept;
    if (job->snapshot.ending)
        job_fail(job, err);
    if (job->snapshot.engine)
        job_fall_back(job);
}

static void saved(void *errand)
{
    struct snapshot *snapshot = errand;
    struct job *job = JOB_OF(snapshot, snapshot);
    job->saving = false;
    if (snapshot->errand.error.code)
        note_unsaved(job, &snapshot->errand.error);
    else
        note_files(job);
    if (snapshot->engine) {
        job->phase = JOB_PARKED;
        recovery_end_attempt(job);
    } else {
        tempo_checkpoint_saved(&job->tempo, snapshot->seconds);
    }
    job_advance(job);
}

static void save(struct job *job, struct snapshot snapshot)
{
    snapshot.spool = &job->service->directory->spool;
    snapshot.model = job->kept_is_unsaved ? model_retain(job->kept) : NULL;
    snapshot.origin =
        (struct model_origin){job->record.train.best_epoch, job->record.train.kept_metrics};
    snapshot.step = job->step;
    snapshot.exiting = job->service->stopping;
    job->snapshot = snapshot;
    job->kept_is_unsaved = false;
    job->saving = true;
    errand_on_pool(job->service->loop, &job->snapshot.errand, snapshot_write, saved);
}

void training_park(struct job *job, bool ending)
{
    job->phase = JOB_PARKING;
    if (!ending)
        job->record.worker[0] = '\0';
    trial_pass_on_features(job);
    share_leave(&job->sharer);
    /* The pages that fitting touched stay resident for as long as the table is mapped. */
    if (!ending)
        cache_forget(&job->service->tables, job->record.request.dataset);
    bool failed = job->outcome == JOB_FAILED;
    if (failed && job->record.error.code == ERR_DISK_FULL)
        job_fall_back(job);
    save(job,
         (struct snapshot){.engine = &job->engine, .take_checkpoint = !failed, .ending = ending});
}

static void keep_model(struct job *job, struct model *model)
{
    model_retain(model);
    if (job->kept)
        model_release(job->kept);
    else
        cache_forget(&job->service->models, job->record.id);
    job->kept = model;
    job->kept_is_unsaved = true;
}

/* A job that refits its features or replays does not show its progress going back. */
static void note_progress(struct record *record, const struct slice *slice)
{
    const struct train_status *now = &slice->status;
    struct train_status *shown = &record->train;
    if (!record->has_trained || slice->report ||
        (now->fitted && now->steps_taken >= shown->steps_taken)) {
        *shown = *now;
    } else if (slice->kept) {
        shown->best_epoch = now->best_epoch;
        shown->kept_metrics = now->kept_metrics;
    }
    record->has_trained = true;
}

static void absorb(struct job *job, const struct slice *slice)
{
    struct record *record = &job->record;
    note_progress(record, slice);
    if (slice->status.fitted)
        job->step = slice->status.steps_taken;
    if (slice->n_events) {
        record->told_epoch = record->train.best_epoch;
        recovery_note_progress(job);
    }
    record->trainer_events += slice->n_events;
    journal_add_events(job, &job->engine.events);
    for (size_t i = 0; i < slice->n_events; i++) {
        const struct notice *notice = slice->events[i].notice;
        if (slice->events[i].type == TRAIN_EVENT_NOTICE)
            notices_add(&record->notices, notice->code, notice->column, "%s", notice->message);
    }
    if (slice->kept)
        keep_model(job, slice->kept);
    trial_absorb(job, slice);
    if (slice->report)
        job->outcome = JOB_SUCCEEDED;
    if (record->notices.failed || (slice->report && !report_copy(&record->report, slice->report))) {
        struct error err;
        error_no_memory(&err);
        job_fail(job, &err);
    }
}

/* The files are written beside the next slices. */
static void save_checkpoint(struct job *job)
{
    struct engine *engine = &job->engine;
    tempo_checkpoint_taken(&job->tempo, engine->checkpoint_seconds);
    save(job, (struct snapshot){.checkpoint = engine->checkpoint});
    engine->checkpoint = (struct bytes){0};
}

void training_absorb(struct job *job)
{
    struct engine *engine = &job->engine;
    if (engine->errand.error.code)
        job_fail(job, &engine->errand.error);
    if (engine->advanced) {
        job->tempo.trained += engine->served;
        job->claim.served += engine->served * engine->threads;
        /* At 0 it has yet to score its model, and is as near its end as can be. */
        if (!isnan(engine->slice.status.eta_seconds))
            job->claim.remaining = fmax(engine->slice.status.eta_seconds, DBL_MIN);
        job->claim.wanted = engine->threads_wanted;
        absorb(job, &engine->slice);
        if (engine->take_checkpoint && !job_status_is_final(job->outcome))
            save_checkpoint(job);
    }
}

static void sliced(void *errand)
{
    struct engine *engine = errand;
    struct job *job = JOB_OF(engine, engine);
    struct service *service = job->service;
    training_absorb(job);
    if (engine->advanced)
        share_offer(&job->sharer, trainer_features(engine->trainer));
    scheduler_remove(&service->scheduler, &job->claim);
    job->phase = JOB_BETWEEN;
    job_advance(job);
    training_dispatch(service);
}

static void start_slice(struct job *job)
{
    struct engine *engine = &job->engine;
    engine_set_terms(engine, &job->sharer, &job->tempo, job->claim.granted);
    engine->hold_at = trial_hold(job);
    engine->take_checkpoint &= !job->saving && job->step > job->record.checkpoint_step;
    job->phase = JOB_SLICING;
    errand_on_pool(job->service->loop, &engine->errand, engine_slice, sliced);
    if (job->record.status == JOB_QUEUED) {
        journal_set_status(job, JOB_RUNNING);
        journal_flush(job);
    }
}

void training_dispatch(struct service *service)
{
    for (struct claim *claim; !service->stopping && (claim = scheduler_next(&service->scheduler));)
        start_slice(JOB_OF(claim, claim));
}
