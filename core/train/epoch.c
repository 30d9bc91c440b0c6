/* The phases from the first step on: train, validate, and at last report. */
#include "core/optim/average.h"
#include "core/optim/optimizer.h"
#include "core/train/state.h"

#include <inttypes.h>

static enum error_code diverged(const struct trainer *trainer, uint64_t epoch, struct error *err)
{
    const struct train_config *config = trainer->config;
    return error_set(err, ERR_DIVERGED, "optimizer.lr",
                     "the loss stopped being finite in epoch %" PRIu64
                     "; try a smaller optimizer.lr, such as %g, or set clip_norm%s",
                     epoch,
                     fmin(config->optimizer.values[OPTIMIZER_LR] / 10,
                          optimizer_variant(config->optimizer.index)->params->fallback),
                     config->data.scale == SCALE_NONE ? ", or let scale be standard" : "");
}

static struct train_event event_now(const struct trainer *trainer, enum train_event_type type)
{
    const struct position *at = &trainer->progress.position;
    return (struct train_event){
        .type = type,
        .epoch = at->epoch + 1,
        .step = at->step,
        .loss = type == TRAIN_EVENT_STEP ? at->loss : at->epoch_loss / (double)at->row,
        .loss_smoothed = at->average_loss / average_correction(LOSS_SMOOTHING, at->step),
        .lr = at->lr,
        .seconds = trainer->progress.seconds,
        .grad_norm = type == TRAIN_EVENT_STEP ? NAN : at->grad_norm,
        .val_loss = NAN,
        .metrics = metrics_none()};
}

/* The step at which the clock ends the job, or 0 while it does not. */
static uint64_t step_by_clock(const struct trainer *trainer)
{
    const struct progress *progress = &trainer->progress;
    const struct position *at = &progress->position;
    double budget = trainer->config->max_seconds;
    if (trainer->clock_step || budget <= 0 || progress->seconds < budget ||
        progress->events < trainer->events_stored)
        return trainer->clock_step;
    /* Within an epoch it ends on a step that knows it is the last, as it would by `max_steps`. */
    bool between_epochs = at->step > 0 && at->row == 0 && at->round == 0;
    return at->step + !between_epochs;
}

static void check_clock(struct trainer *trainer)
{
    struct progress *progress = &trainer->progress;
    uint64_t step = step_by_clock(trainer);
    if (!step || step >= progress->final_step || step < progress->position.step)
        return;
    progress->final_step = step;
    progress->stopped_by_clock = true;
    if (step == progress->position.step)
        progress->phase = PHASE_REPORT;
}

enum error_code phase_train(struct trainer *trainer, struct budget *budget, struct error *err)
{
    struct progress *progress = &trainer->progress;
    struct position *at = &progress->position;
    check_clock(trainer);
    if (progress->phase != PHASE_TRAIN)
        return ERR_NONE;

    const uint64_t every = trainer->config->log_every;
    unsigned available =
        (unsigned)size_min(team_size(budget->team), stepper_max_threads(trainer->stepper));
    unsigned threads = pace_threads(&trainer->pace, available);
    struct run_limits limits = {.rounds = pace_rounds(&trainer->pace),
                                .pause_step = every ? (at->step / every + 1) * every : UINT64_MAX,
                                .final_step = progress->final_step};
    size_t rounds;
    double started = budget->counted_until;
    enum error_code code =
        stepper_run(trainer->stepper, at, &limits, budget->team, threads, &rounds, err);
    if (code)
        return code;
    trainer_count_time(trainer, budget);
    pace_record(&trainer->pace, available, rounds, budget->counted_until - started);

    if (!isfinite(at->epoch_loss))
        return diverged(trainer, at->epoch + 1, err);
    if (at->row == trainer->features->train.rows || at->step == progress->final_step)
        progress->phase = PHASE_VALIDATE;
    if (at->step != limits.pause_step)
        return ERR_NONE;
    struct train_event event = event_now(trainer, TRAIN_EVENT_STEP);
    return trainer_emit(trainer, &event, err);
}

enum error_code trainer_score(struct trainer *trainer, const struct network *network,
                              const struct samples *samples, struct team *team, bool *done,
                              struct error *err)
{
    if (trainer->row == 0)
        scorer_reset(trainer->scorer);
    size_t count = size_min(trainer->inference_rows, samples->rows - trainer->row);
    struct outputs outputs;
    enum error_code code = inference_run(trainer->inference, network, samples, trainer->row, count,
                                         team, &outputs, err);
    if (code)
        return code;
    scorer_add(trainer->scorer, samples, trainer->row, count, &outputs);
    trainer->row += count;
    *done = trainer->row == samples->rows;
    if (*done)
        trainer->row = 0;
    return ERR_NONE;
}

static enum error_code keep_if_wanted(struct trainer *trainer, const struct train_event *epoch,
                                      struct error *err)
{
    struct progress *progress = &trainer->progress;
    const struct network *network = trainer->network;
    if (trainer->config->keep == KEEP_BEST && epoch->val_loss >= progress->kept_loss)
        return ERR_NONE;
    /* The epoch's last update came after every training loss was taken. */
    if (!isfinite(network->kernels->sum_squares(network->weights, network->count)))
        return diverged(trainer, epoch->epoch, err);
    progress->kept_epoch = epoch->epoch;
    progress->kept_loss = epoch->val_loss;
    progress->kept_metrics = epoch->metrics;
    return network_copy(network, &trainer->to_keep, err);
}

static bool stops_early(struct progress *progress, const struct train_config *config, double loss)
{
    if (loss < progress->best_loss - config->min_delta) {
        progress->best_loss = loss;
        progress->stale_epochs = 0;
        return false;
    }
    return ++progress->stale_epochs == config->patience;
}

static void begin_next_epoch(struct trainer *trainer, double loss)
{
    struct progress *progress = &trainer->progress;
    struct position *at = &progress->position;
    at->epoch++;
    at->row = 0;
    at->epoch_loss = 0;
    schedule_end_epoch(&trainer->config->schedule, &at->schedule, at->epoch, loss);
    bool ends = stops_early(progress, trainer->config, loss) || at->step == progress->final_step;
    progress->phase = ends ? PHASE_REPORT : PHASE_TRAIN;
}

enum error_code phase_validate(struct trainer *trainer, struct budget *budget, struct error *err)
{
    const struct samples *held_out = &trainer->features->validation;
    struct train_event event = event_now(trainer, TRAIN_EVENT_EPOCH);
    if (held_out->rows) {
        bool done;
        enum error_code code =
            trainer_score(trainer, trainer->network, held_out, budget->team, &done, err);
        if (code || !done)
            return code;
        event.val_loss = scorer_loss(trainer->scorer);
        event.metrics = scorer_metrics(trainer->scorer);
    }
    double loss = held_out->rows ? event.val_loss : event.loss;
    if (!isfinite(loss) || !isfinite(event.grad_norm))
        return diverged(trainer, event.epoch, err);
    enum error_code code = keep_if_wanted(trainer, &event, err);
    if (code)
        return code;
    trainer_count_time(trainer, budget);
    event.seconds = trainer->progress.seconds;
    begin_next_epoch(trainer, loss);
    return trainer_emit(trainer, &event, err);
}

enum error_code phase_report(struct trainer *trainer, struct budget *budget, struct error *err)
{
    const struct features *features = trainer->features;
    const struct network *kept = trainer->to_keep ? trainer->to_keep : model_network(trainer->kept);
    bool done;
    enum error_code code = trainer_score(
        trainer, kept, features->validation.rows ? &features->validation : &features->train,
        budget->team, &done, err);
    if (code || !done)
        return code;
    if (!isfinite(scorer_loss(trainer->scorer)))
        return diverged(trainer, trainer->progress.kept_epoch, err);
    code = scorer_report(trainer->scorer, &trainer->report, err);
    if (code)
        return code;
    trainer->progress.kept_metrics = trainer->report.metrics;
    trainer->progress.phase = PHASE_DONE;
    return ERR_NONE;
}
