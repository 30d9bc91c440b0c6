#include "core/base/clock.h"
#include "core/train/state.h"

#include <limits.h>
#include <stdlib.h>

enum { SLICE_EVENTS = 1000 };

enum error_code trainer_create(const struct trainer_setup *setup, struct trainer **trainer,
                               struct error *err)
{
    struct trainer *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(err);
    made->config = setup->config;
    made->source = setup->source;
    made->clock_step = setup->clock_step;
    made->start = setup->start;
    made->events_stored = setup->events_stored;
    made->baseline = metrics_none();
    made->progress = (struct progress){
        .phase = setup->features ? PHASE_BIN : PHASE_FIT,
        .initial_loss = NAN,
        .lowest_loss = INFINITY,
        .kept_metrics = metrics_none(),
        .best_loss = INFINITY,
    };
    enum error_code code = ERR_NONE;
    if (setup->checkpoint)
        code = checkpoint_take(setup->checkpoint, setup->checkpoint_size, &made->checkpoint, err);
    if (!code && setup->from && !made->checkpoint.size)
        code = checkpoint_take(setup->from, setup->from_size, &made->from, err);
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
    refit_clear(&trainer->refit);
    model_release(trainer->model);
    members_clear(&trainer->kept);
    scoring_clear(&trainer->scoring);
    for (size_t k = 0; k < trainer->learners.count; k++)
        learner_clear(&trainer->learners.items[k]);
    free(trainer->learners.items);
    binner_clear(&trainer->binner);
    features_release(trainer->features);
    fitter_free(trainer->fitter);
    bytes_free(&trainer->checkpoint);
    bytes_free(&trainer->from);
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
    if (phase == PHASE_TRAIN || phase == PHASE_VALIDATE || phase == PHASE_REFIT)
        trainer->progress.seconds += now - budget->counted_until;
    budget->counted_until = now;
}

static bool is_held(const struct trainer *trainer)
{
    return trainer->hold_epoch && trainer->progress.phase == PHASE_TRAIN &&
           trainer->progress.epoch >= trainer->hold_epoch;
}

void trainer_hold_at(struct trainer *trainer, uint64_t epoch)
{
    trainer->hold_epoch = epoch;
}

static double share_done(const struct trainer *trainer)
{
    const struct progress *progress = &trainer->progress;
    const double learners = (double)trainer->learners.count, budget = trainer->config->max_seconds;
    double steps = (double)(progress->epoch * trainer->epoch_steps);
    EACH_LEARNER (learner, trainer)
        steps += ((double)learner_epoch_steps(learner) +
                  stepper_share_of_batch(learner->stepper, &learner->position)) /
                 learners;
    double share = progress->phase >= PHASE_REPORT ? 1
                   : progress->final_step          ? steps / (double)progress->final_step
                                                   : 0;
    if (budget > 0)
        share = fmin(fmax(share, progress->seconds / budget), 1);
    /* A refit is about one more learner's work. */
    return trainer->config->refit ? (share * learners + trainer->refit.fraction) / (learners + 1)
                                  : share;
}

static struct train_status describe(const struct trainer *trainer)
{
    const struct progress *progress = &trainer->progress;
    struct train_status status = {.baseline = trainer->baseline,
                                  .initial_loss = progress->initial_loss,
                                  .epoch = progress->epoch,
                                  .step = progress->step,
                                  .steps_taken = progress->step + trainer->refit.steps,
                                  .seconds = progress->seconds,
                                  .eta_seconds = NAN,
                                  .best_epoch = progress->kept_epoch,
                                  .kept_metrics = progress->kept_metrics,
                                  .stopped_by_clock = progress->stopped_by_clock &&
                                                      progress->step == progress->final_step,
                                  .held = is_held(trainer)};
    if (progress->phase <= PHASE_BUILD)
        return status;
    status.fitted = true;
    status.train_rows = trainer->learners.items->rows;
    status.validation_rows = trainer->learners.items->validation.rows;
    status.dropped_rows = trainer->features->dropped_rows;
    status.fraction = share_done(trainer);
    if (status.fraction > 0)
        status.eta_seconds = progress->seconds * (1 - status.fraction) / status.fraction;
    return status;
}

enum error_code trainer_keep(struct trainer *trainer, struct error *err)
{
    struct members *kept = &trainer->kept;
    /* After a failure they would be of two epochs. */
    trainer->kept_changed = false;
    for (size_t k = 0; k < trainer->learners.count; k++) {
        if (network_copy(learner_evaluated(&trainer->learners.items[k]), &kept->networks[k], err))
            return err->code;
        kept->count = size_max(kept->count, k + 1);
    }
    trainer->kept_changed = true;
    return ERR_NONE;
}

/* Hands over the newest networks worth keeping, as a model that never changes again. */
static enum error_code publish_kept(struct trainer *trainer, struct error *err)
{
    struct model *model;
    if (!trainer->kept_changed)
        return ERR_NONE;
    if (model_create(trainer->features->encoding, &trainer->kept, &model, err))
        return err->code;
    model_release(trainer->model);
    trainer->model = model;
    trainer->model_changed = true;
    trainer->kept_changed = false;
    return ERR_NONE;
}

enum error_code trainer_advance(struct trainer *trainer, double seconds, struct team *team,
                                struct slice *slice, struct error *err)
{
    static phase_work *const phases[PHASE_DONE] = {
        [PHASE_FIT] = phase_fit,           [PHASE_BIN] = phase_bin,
        [PHASE_BUILD] = phase_build,       [PHASE_DRAW] = phase_draw,
        [PHASE_MEASURE] = phase_measure,   [PHASE_TRAIN] = phase_train,
        [PHASE_VALIDATE] = phase_validate, [PHASE_REPORT] = phase_report,
        [PHASE_REFIT] = phase_refit,
    };
    struct budget budget = {.team = team, .counted_until = clock_seconds()};
    budget.deadline = budget.counted_until + seconds;
    trainer->n_events = 0;
    trainer->model_changed = false;

    enum error_code code = ERR_NONE;
    while (!code && trainer->progress.phase != PHASE_DONE && !is_held(trainer)) {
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
        .kept = trainer->model_changed ? trainer->model : NULL,
        .status = describe(trainer),
        .report = !code && trainer->progress.phase == PHASE_DONE ? &trainer->report : NULL};
    return code;
}

unsigned trainer_threads_wanted(const struct trainer *trainer)
{
    if (trainer->refit.trainer)
        trainer = trainer->refit.trainer;
    if (trainer->progress.phase != PHASE_TRAIN)
        return UINT_MAX;
    return (unsigned)trainer->learners.count *
           stepper_max_threads(trainer->learners.items->stepper);
}

struct features *trainer_features(const struct trainer *trainer)
{
    return trainer->features;
}
