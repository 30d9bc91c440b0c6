#include "server/jobs/job.h"

#include "server/log.h"

#include <math.h>

/* A job's first slices are shorter, so that its first loss is seen at once. */
static const double FIRST_SLICE_SECONDS = 0.002, SLICE_SECONDS = 0.020;
/* Checkpoints are at least this far apart, and further if they would take more than this share. */
static const double CHECKPOINT_SECONDS = 2, CHECKPOINT_SHARE = 0.01;
/* After a crash they start closer, so that a daemon which keeps being killed still gets on. */
static const double FIRST_CHECKPOINT_SECONDS = 0.01;

static void opened(void *context)
{
    struct job *job = context;
    const struct error *err = &job->engine.inputs.errand.error;
    job->phase = JOB_BETWEEN;
    if (err->code)
        job_fail(job, err);
    else
        share_join(job);
    job_advance(job);
}

void training_open(struct job *job)
{
    struct service *service = job->service;
    struct engine *engine = &job->engine;
    engine->id = job->record.id;
    engine->config = &job->record.request.config;
    engine->directory = service->directory;
    engine->crew = service->crew;
    engine->checkpoint_file = job->record.checkpoint.name;
    engine->fallback_file = job->record.fallback.name;
    engine->events_stored = job->record.trainer_events;
    engine->clock_step = job->record.train.stopped_by_clock ? job->record.train.step : 0;
    job->claim.wanted = service->scheduler.threads;
    job->step = job->record.checkpoint_step;
    job->checkpoint_spacing = job->record.attempts ? FIRST_CHECKPOINT_SECONDS : CHECKPOINT_SECONDS;
    job->next_checkpoint = job->trained + job->checkpoint_spacing;
    recovery_begin_attempt(job);
    recovery_note_platform(job, &service->platform);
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
        job->checkpoint_spacing = fmin(2 * job->checkpoint_spacing, CHECKPOINT_SECONDS);
        job->next_checkpoint += fmax(job->checkpoint_spacing, snapshot->seconds / CHECKPOINT_SHARE);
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
    job->snapshot = snapshot;
    job->kept_is_unsaved = false;
    job->saving = true;
    errand_on_pool(job->service->loop, &job->snapshot.errand, snapshot_write, saved);
}

void training_park(struct job *job, bool ending)
{
    job->phase = JOB_PARKING;
    share_leave(job);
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

static void *copy_array(const void *items, size_t count, size_t size, bool *failed)
{
    struct bytes copy = {0};
    if (items)
        bytes_put(&copy, items, count * size);
    *failed |= copy.failed;
    return copy.data;
}

static bool copy_report(struct report *copy, const struct report *report)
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

/* A job that refits its features or replays does not show its progress going back. */
static void note_progress(struct record *record, const struct slice *slice)
{
    const struct train_status *now = &slice->status;
    struct train_status *shown = &record->train;
    if (!record->has_trained || slice->report || (now->fitted && now->step >= shown->step)) {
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
        job->step = slice->status.step;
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
    if (slice->report)
        job->outcome = JOB_SUCCEEDED;
    if (record->notices.failed || (slice->report && !copy_report(&record->report, slice->report))) {
        struct error err;
        error_no_memory(&err);
        job_fail(job, &err);
    }
}

/* The files are written beside the next slices. */
static void save_checkpoint(struct job *job)
{
    struct engine *engine = &job->engine;
    job->next_checkpoint = job->trained + engine->checkpoint_seconds / CHECKPOINT_SHARE;
    save(job, (struct snapshot){.checkpoint = engine->checkpoint});
    engine->checkpoint = (struct bytes){0};
}

static void sliced(void *errand)
{
    struct engine *engine = errand;
    struct job *job = JOB_OF(engine, engine);
    struct service *service = job->service;
    if (engine->errand.error.code)
        job_fail(job, &engine->errand.error);
    if (engine->advanced) {
        job->trained += engine->served;
        job->claim.served += engine->served * engine->threads;
        job->claim.wanted = engine->threads_wanted;
        absorb(job, &engine->slice);
        if (engine->take_checkpoint && !job_status_is_final(job->outcome))
            save_checkpoint(job);
        share_offer(job, trainer_features(engine->trainer));
    }
    scheduler_remove(&service->scheduler, &job->claim);
    job->phase = JOB_BETWEEN;
    job_advance(job);
    training_dispatch(service);
}

static void start_slice(struct job *job)
{
    struct engine *engine = &job->engine;
    struct features *shared = engine->trainer ? NULL : share_features(job);
    if (shared)
        engine->shared = features_retain(shared);
    engine->threads = job->claim.granted;
    engine->seconds = fmin(fmax(job->trained, FIRST_SLICE_SECONDS), SLICE_SECONDS);
    engine->take_checkpoint = !job->saving && job->trained >= job->next_checkpoint &&
                              job->step != job->record.checkpoint_step;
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
