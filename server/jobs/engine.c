#include "server/jobs/engine.h"

#include "api/event.h"
#include "server/heap.h"
#include "server/jobs/crew.h"
#include "server/jobs/event_log.h"
#include "server/log.h"

#include <stdlib.h>

static enum error_code start_from_checkpoint(struct engine *engine, struct trainer_setup setup,
                                             struct error *err)
{
    struct bytes file = {0};
    enum error_code code =
        file_read(&engine->directory->files, &engine->checkpoint_file, &file, err);
    setup.checkpoint = file.data;
    setup.checkpoint_size = file.size;
    if (!code)
        code = trainer_create(&setup, &engine->trainer, err);
    bytes_free(&file);
    return code;
}

/* A checkpoint only saves time: replay from the one before, or the start, ends the same. */
static bool give_up_checkpoint(struct engine *engine, const struct error *reason)
{
    if (!engine->checkpoint_file.text[0])
        return false;
    engine->checkpoint_file = engine->fallback_file;
    engine->fallback_file = (struct file_name){0};
    log_error("job %s replays from %s: %s", engine->id,
              engine->checkpoint_file.text[0] ? "its checkpoint before the last" : "its start",
              reason->message);
    trainer_free(engine->trainer);
    engine->trainer = NULL;
    return true;
}

static enum error_code create_trainer(struct engine *engine, const struct bytes *from,
                                      struct error *err)
{
    struct trainer_setup setup = {.config = engine->config,
                                  .source = engine->inputs.source,
                                  .features = engine->shared,
                                  .from = from->data,
                                  .from_size = from->size,
                                  .events_stored = engine->events_stored,
                                  .clock_step = engine->clock_step};
    struct error lost;
    while (engine->checkpoint_file.text[0] && start_from_checkpoint(engine, setup, &lost))
        give_up_checkpoint(engine, &lost);
    return engine->trainer ? ERR_NONE : trainer_create(&setup, &engine->trainer, err);
}

static enum error_code start_trainer(struct engine *engine, struct error *err)
{
    struct bytes from = {0};
    enum error_code code = ERR_NONE;
    if (engine->from_file.text[0])
        code = file_read(&engine->directory->files, &engine->from_file, &from, err);
    if (!code)
        code = create_trainer(engine, &from, err);
    if (code == ERR_DAMAGED)
        error_set(err, code, "from", "from: that job cannot be continued, for %s", err->message);
    bytes_free(&from);
    return code;
}

void engine_set_terms(struct engine *engine, const struct sharer *sharer, const struct tempo *tempo,
                      unsigned threads)
{
    struct features *shared = engine->trainer || engine->shared ? NULL : share_features(sharer);
    if (shared)
        engine->shared = features_retain(shared);
    engine->threads = threads;
    engine->seconds = tempo_slice_seconds(tempo);
    engine->take_checkpoint = tempo_wants_checkpoint(tempo);
}

enum error_code engine_record_events(struct engine *engine, struct error *err)
{
    engine->events.size = 0;
    for (size_t i = 0; i < engine->slice.n_events; i++) {
        size_t start = events_begin_record(&engine->events);
        event_record_training(&engine->events, &engine->slice.events[i], engine->config->epochs);
        events_end_record(&engine->events, start);
    }
    return engine->events.failed ? error_no_memory(err) : ERR_NONE;
}

/* One that cannot be made is left out, and the job goes on. */
static void take_checkpoint(const struct engine *engine, struct bytes *out)
{
    struct error err;
    if (trainer_checkpoint(engine->trainer, out, &err)) {
        log_error("job %s has no new checkpoint: %s", engine->id, err.message);
        bytes_free(out);
    }
}

void engine_slice(void *engine_address, struct error *err)
{
    struct engine *engine = engine_address;
    double start = clock_seconds();
    engine->advanced = false;
    if (!engine->trainer && start_trainer(engine, err))
        return;

    trainer_hold_at(engine->trainer, engine->hold_at);
    struct team *team = crew_borrow(engine->crew, engine->threads);
    enum error_code code =
        trainer_advance(engine->trainer, engine->seconds, team, &engine->slice, err);
    crew_return(team);
    /* Whether a checkpoint fits the job shows only once there is a network to put it in. */
    if (code == ERR_DAMAGED && give_up_checkpoint(engine, err)) {
        err->code = ERR_NONE;
        engine_slice(engine, err);
        return;
    }
    if (engine_record_events(engine, err))
        return;
    engine->advanced = true;
    engine->threads_wanted = trainer_threads_wanted(engine->trainer);
    double end = clock_seconds();
    engine->served = end - start;
    if (engine->take_checkpoint && !code && !engine->slice.report) {
        take_checkpoint(engine, &engine->checkpoint);
        engine->checkpoint_seconds = clock_seconds() - end;
    }
}

enum error_code engine_last_checkpoint(struct engine *engine, struct bytes *out, struct error *err)
{
    if (engine->trainer)
        return trainer_checkpoint(engine->trainer, out, err);
    *out = engine->checkpoint;
    engine->checkpoint = (struct bytes){0};
    return ERR_NONE;
}

void engine_clear(struct engine *engine)
{
    trainer_free(engine->trainer);
    if (engine->shared)
        features_release(engine->shared);
    engine->trainer = NULL;
    engine->shared = NULL;
    inputs_close(&engine->inputs);
    bytes_free(&engine->events);
    bytes_free(&engine->checkpoint);
}

struct farewell {
    struct errand errand;
    struct model *model;
};

static void release_model(void *errand, struct error *err)
{
    (void)err;
    model_release(((struct farewell *)errand)->model);
    heap_trim();
}

void model_release_on_pool(uv_loop_t *loop, struct model *model)
{
    struct farewell *farewell = malloc(sizeof *farewell);
    if (!farewell) {
        model_release(model);
        return;
    }
    farewell->model = model;
    errand_on_pool(loop, &farewell->errand, release_model, free);
}

double thread_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec * 1e-9;
}

static enum error_code spool_file(const struct folder *spool, const char *kind,
                                  const struct bytes *content, struct job_file *file,
                                  struct error *err)
{
    if (!content->size)
        return ERR_NONE;
    file->size = content->size;
    enum error_code code = file_name_new(&file->name, kind, err);
    return code ? code : file_create(spool, &file->name, content, err);
}

void snapshot_write(void *snapshot_address, struct error *err)
{
    struct snapshot *snapshot = snapshot_address;
    const struct folder *spool = snapshot->spool;
    double start = thread_seconds();
    if (snapshot->engine) {
        if (snapshot->take_checkpoint)
            engine_last_checkpoint(snapshot->engine, &snapshot->checkpoint, err);
        engine_clear(snapshot->engine);
    }
    struct bytes model = {0};
    if (err->code || (snapshot->model && model_save(snapshot->model, &model, err)) ||
        spool_file(spool, "model", &model, &snapshot->model_file, err) ||
        spool_file(spool, "checkpoint", &snapshot->checkpoint, &snapshot->checkpoint_file, err))
        file_remove(spool, &snapshot->model_file.name);
    if (snapshot->model)
        model_release(snapshot->model);
    bytes_free(&model);
    bytes_free(&snapshot->checkpoint);
    if (snapshot->engine && !snapshot->exiting)
        heap_trim();
    snapshot->seconds = thread_seconds() - start;
}
