#include "core/base/clock.h"
#include "core/train/state.h"

#include <limits.h>
#include <stdlib.h>

enum { SLICE_EVENTS = 1000 };

static enum error_code take_checkpoint(struct trainer *trainer, const struct trainer_setup *setup,
                                       struct error *err)
{
    bool has_progress;
    enum error_code code =
        checkpoint_check(setup->checkpoint, setup->checkpoint_size, &has_progress, err);
    if (code || !has_progress)
        return code;
    bytes_put(&trainer->checkpoint, setup->checkpoint, setup->checkpoint_size);
    return trainer->checkpoint.failed ? error_no_memory(err) : ERR_NONE;
}

enum error_code trainer_create(const struct trainer_setup *setup, struct trainer **trainer,
                               struct error *err)
{
    struct trainer *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(err);
    made->config = setup->config;
    made->clock_step = setup->clock_step;
    made->start = setup->start;
    made->events_stored = setup->events_stored;
    made->baseline = metrics_none();
    made->progress = (struct progress){
        .phase = setup->features ? PHASE_BUILD : PHASE_FIT,
        .position.schedule = schedule_start(&setup->config->schedule),
        .initial_loss = NAN,
        .kept_loss = INFINITY,
        .kept_metrics = metrics_none(),
        .best_loss = INFINITY,
    };
    enum error_code code = setup->checkpoint ? take_checkpoint(made, setup, err) : ERR_NONE;
    if (setup->features)
        made->features = features_retain(setup->features);
    else if (!code)
        code = fitter_create(&setup->config->data, &setup->source, setup->config->seed,
                             &made->fitter, err);
    if (code) {
        trainer_free(made);
        return code;
    }
    *trainer = made;
    return ERR_NONE;
}

void trainer_free(struct trainer *trainer)
{
    if (!trainer)
        return;
    free(trainer->events);
    report_free(&trainer->report);
    network_free(trainer->to_keep);
    if (trainer->kept)
        model_release(trainer->kept);
    if (trainer->scorer)
        scorer_free(trainer->scorer);
    inference_free(trainer->inference);
    stepper_free(trainer->stepper);
    network_free(trainer->network);
    if (trainer->features)
        features_release(trainer->features);
    if (trainer->fitter)
        fitter_free(trainer->fitter);
    bytes_free(&trainer->checkpoint);
    free(trainer);
}

enum error_code trainer_emit(struct trainer *trainer, const struct train_event *event,
                             struct error *err)
{
    if (trainer->progress.events++ < trainer->events_stored)
        return ERR_NONE;
    if (!array_reserve(&trainer->events, &trainer->events_capacity, trainer->n_events + 1,
                       sizeof *event))
        return error_no_memory(err);
    trainer->events[trainer->n_events++] = *event;
    return ERR_NONE;
}

void trainer_count_time(struct trainer *trainer, struct budget *budget)
{
    double now = clock_seconds();
    enum phase phase = trainer->progress.phase;
    if (phase == PHASE_TRAIN || phase == PHASE_VALIDATE)
        trainer->progress.seconds += now - budget->counted_until;
    budget->counted_until = now;
}

static struct train_status describe(const struct trainer *trainer)
{
    const struct progress *progress = &trainer->progress;
    const struct position *at = &progress->position;
    struct train_status status = {.baseline = trainer->baseline,
                                  .initial_loss = progress->initial_loss,
                                  .epoch = at->epoch,
                                  .step = at->step,
                                  .seconds = progress->seconds,
                                  .eta_seconds = NAN,
                                  .best_epoch = progress->kept_epoch,
                                  .kept_metrics = progress->kept_metrics,
                                  .stopped_by_clock = progress->stopped_by_clock &&
                                                      at->step == progress->final_step};
    if (!trainer->stepper)
        return status;
    status.fitted = true;
    status.train_rows = trainer->features->train.rows;
    status.validation_rows = trainer->features->validation.rows;
    status.dropped_rows = trainer->features->dropped_rows;

    double steps = (double)at->step + stepper_share_of_batch(trainer->stepper, at);
    status.fraction = progress->phase >= PHASE_REPORT ? 1
                      : progress->final_step          ? steps / (double)progress->final_step
                                                      : 0;
    double budget = trainer->config->max_seconds;
    if (budget > 0)
        status.fraction = fmin(fmax(status.fraction, progress->seconds / budget), 1);
    if (status.fraction > 0)
        status.eta_seconds = progress->seconds * (1 - status.fraction) / status.fraction;
    return status;
}

/* Hands over the newest network worth keeping, as a model that never changes again. */
static enum error_code publish_kept(struct trainer *trainer, struct error *err)
{
    if (!trainer->to_keep)
        return ERR_NONE;
    struct network *network = trainer->to_keep;
    struct model *model;
    trainer->to_keep = NULL;
    enum error_code code = model_create(trainer->features->encoding, network, &model, err);
    if (code)
        return code;
    if (trainer->kept)
        model_release(trainer->kept);
    trainer->kept = model;
    trainer->kept_changed = true;
    return ERR_NONE;
}

enum error_code trainer_advance(struct trainer *trainer, double seconds, struct team *team,
                                struct slice *slice, struct error *err)
{
    static phase_work *const phases[PHASE_DONE] = {
        [PHASE_FIT] = phase_fit,       [PHASE_BUILD] = phase_build,
        [PHASE_DRAW] = phase_draw,     [PHASE_MEASURE] = phase_measure,
        [PHASE_TRAIN] = phase_train,   [PHASE_VALIDATE] = phase_validate,
        [PHASE_REPORT] = phase_report,
    };
    struct budget budget = {.team = team, .counted_until = clock_seconds()};
    budget.deadline = budget.counted_until + seconds;
    trainer->n_events = 0;
    trainer->kept_changed = false;

    enum error_code code = ERR_NONE;
    while (!code && trainer->progress.phase != PHASE_DONE) {
        code = phases[trainer->progress.phase](trainer, &budget, err);
        trainer_count_time(trainer, &budget);
        if (budget.counted_until >= budget.deadline || trainer->n_events >= SLICE_EVENTS)
            break;
    }
    struct error later;
    enum error_code published = publish_kept(trainer, code ? &later : err);
    code = code ? code : published;
    *slice = (struct slice){
        .events = trainer->events,
        .n_events = trainer->n_events,
        .kept = trainer->kept_changed ? trainer->kept : NULL,
        .status = describe(trainer),
        .report = !code && trainer->progress.phase == PHASE_DONE ? &trainer->report : NULL};
    return code;
}

unsigned trainer_threads_wanted(const struct trainer *trainer)
{
    return trainer->progress.phase == PHASE_TRAIN ? stepper_max_threads(trainer->stepper)
                                                  : UINT_MAX;
}

struct features *trainer_features(const struct trainer *trainer)
{
    return trainer->features;
}
