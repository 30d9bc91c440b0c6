/* The phases from the first step on: train, validate, and at last report. */
#include "core/optim/average.h"
#include "core/optim/optimizer.h"
#include "core/train/state.h"

#include <inttypes.h>

/* On a clock, no learner gets further ahead of the others than this many of its runs. */
enum { RUNS_AHEAD = 8 };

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

/* Some folds may lack a metric, as one without a positive row lacks an AUC. */
static double mean_metric(const struct trainer *trainer, size_t metric)
{
    double sum = 0, count = 0;
    EACH_LEARNER (learner, trainer) {
        double value = learner->metrics.values[metric];
        sum += isnan(value) ? 0 : value;
        count += !isnan(value);
    }
    return count > 0 ? sum / count : NAN;
}

/* The mean over the learners. */
static struct train_event event_now(const struct trainer *trainer, enum train_event_type type)
{
    const bool of_epoch = type == TRAIN_EVENT_EPOCH;
    const double count = (double)trainer->learners.count;
    struct train_event event = {.type = type,
                                .epoch = trainer->progress.epoch + 1,
                                .step = trainer->progress.step,
                                .lr = trainer->learners.items->position.lr,
                                .seconds = trainer->progress.seconds,
                                .grad_norm = of_epoch ? 0 : NAN,
                                .val_loss = of_epoch ? 0 : NAN,
                                .metrics = metrics_none()};
    EACH_LEARNER (learner, trainer) {
        const struct position *at = &learner->position;
        event.loss += (of_epoch ? at->epoch_loss / (double)at->row : at->loss) / count;
        event.loss_smoothed +=
            at->average_loss / average_correction(LOSS_SMOOTHING, position_steps(at)) / count;
        event.grad_norm += at->grad_norm / count;
        event.val_loss += learner->val_loss / count;
    }
    for (size_t metric = 0; of_epoch && metric < METRIC_COUNT; metric++)
        event.metrics.values[metric] = mean_metric(trainer, metric);
    return event;
}

/* The step at which the clock ends the job, or 0 while it does not. */
static uint64_t step_by_clock(const struct trainer *trainer)
{
    const struct progress *progress = &trainer->progress;
    double budget = trainer->config->max_seconds;
    if (trainer->clock_step || budget <= 0 || progress->seconds < budget ||
        progress->events < trainer->events_stored)
        return trainer->clock_step;
    bool between_epochs = progress->step > 0;
    uint64_t furthest = 0;
    EACH_LEARNER (learner, trainer) {
        between_epochs &= learner->position.row == 0 && learner->position.round == 0;
        furthest = size_max(furthest, learner_epoch_steps(learner));
    }
    /* Within an epoch it ends on a step that knows it is the last, as it would by `max_steps`. */
    return progress->epoch * trainer->epoch_steps +
           (between_epochs ? 0 : size_min(furthest + 1, trainer->epoch_steps));
}

static void check_clock(struct trainer *trainer)
{
    struct progress *progress = &trainer->progress;
    uint64_t step = step_by_clock(trainer);
    if (!step || step >= progress->final_step || step < progress->step)
        return;
    progress->final_step = step;
    progress->stopped_by_clock = true;
    if (step == progress->step)
        progress->phase = PHASE_REPORT;
}

/* The job's next step that is logged. */
static uint64_t logged_step(const struct trainer *trainer)
{
    const uint64_t every = trainer->config->log_every;
    return every ? (trainer->progress.step / every + 1) * every : UINT64_MAX;
}

static void set_limits(struct trainer *trainer)
{
    const struct progress *progress = &trainer->progress;
    uint64_t pause = logged_step(trainer);
    if (trainer->config->max_seconds > 0)
        pause = size_min(pause,
                         progress->step + RUNS_AHEAD * pace_rounds(&trainer->learners.items->pace));
    EACH_LEARNER (learner, trainer) {
        uint64_t sat_out =
            progress->epoch * (trainer->epoch_steps - stepper_steps_per_epoch(learner->stepper));
        learner->limits.pause_step = pause - sat_out;
        learner->limits.final_step = progress->final_step - sat_out;
    }
}

enum error_code phase_train(struct trainer *trainer, struct budget *budget, struct error *err)
{
    struct progress *progress = &trainer->progress;
    check_clock(trainer);
    if (progress->phase != PHASE_TRAIN)
        return ERR_NONE;

    const uint64_t logged = logged_step(trainer);
    set_limits(trainer);
    bool paused;
    if (abreast_work(&trainer->learners, &learner_training, budget->team, budget->deadline, &paused,
                     err))
        return err->code;
    trainer_count_time(trainer, budget);

    uint64_t steps = trainer->epoch_steps;
    EACH_LEARNER (learner, trainer) {
        if (!isfinite(learner->position.epoch_loss))
            return diverged(trainer, progress->epoch + 1, err);
        if (learner->position.row < learner->rows)
            steps = size_min(steps, learner_epoch_steps(learner));
    }
    progress->step = progress->epoch * trainer->epoch_steps + steps;
    if (steps == trainer->epoch_steps || progress->step == progress->final_step)
        progress->phase = PHASE_VALIDATE;
    if (progress->step != logged)
        return ERR_NONE;
    struct train_event event = event_now(trainer, TRAIN_EVENT_STEP);
    return trainer_emit(trainer, &event, err);
}

enum error_code trainer_score(struct trainer *trainer, const struct network *network,
                              bool training_rows, struct team *team, bool *done, struct error *err)
{
    struct scoring *scoring = &trainer->scoring;
    const struct samples *samples = &trainer->learners.items[trainer->learner].validation;
    if (!samples->rows || (training_rows && trainer->learners.count == 1))
        samples = &trainer->features->train;
    if (trainer->learner == 0 && scoring->row == 0)
        scorer_reset(scoring->scorer);
    enum error_code code = scoring_advance(scoring, network, samples, team, err);
    if (!code && scoring->row == 0)
        trainer->learner = (trainer->learner + 1) % trainer->learners.count;
    *done = trainer->learner == 0 && scoring->row == 0;
    return code;
}

static enum error_code keep_if_wanted(struct trainer *trainer, const struct train_event *epoch,
                                      struct error *err)
{
    struct progress *progress = &trainer->progress;
    if (trainer->config->keep == KEEP_BEST &&
        epoch->val_loss >= progress->lowest_loss * (1 + trainer->config->keep_margin))
        return ERR_NONE;
    /* The epoch's last update came after every training loss was taken. */
    EACH_LEARNER (learner, trainer) {
        const struct network *network = learner_evaluated(learner);
        if (!isfinite(network->kernels->sum_squares(network->weights, network->count)))
            return diverged(trainer, epoch->epoch, err);
    }
    progress->kept_epoch = epoch->epoch;
    progress->lowest_loss = fmin(progress->lowest_loss, epoch->val_loss);
    progress->kept_metrics = epoch->metrics;
    return trainer_keep(trainer, err);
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
    progress->epoch++;
    EACH_LEARNER (learner, trainer) {
        struct position *at = &learner->position;
        at->epoch++;
        at->row = 0;
        at->epoch_loss = 0;
        learner->validated = false;
        schedule_end_epoch(&trainer->config->schedule, &at->schedule, at->epoch, loss);
    }
    bool ends =
        stops_early(progress, trainer->config, loss) || progress->step == progress->final_step;
    progress->phase = ends ? PHASE_REPORT : PHASE_TRAIN;
}

enum error_code phase_validate(struct trainer *trainer, struct budget *budget, struct error *err)
{
    bool done;
    enum error_code code = abreast_work(&trainer->learners, &learner_validation, budget->team,
                                        budget->deadline, &done, err);
    if (code || !done)
        return code;
    struct train_event event = event_now(trainer, TRAIN_EVENT_EPOCH);
    double loss = trainer->learners.items->validation.rows ? event.val_loss : event.loss;
    if (!isfinite(loss) || !isfinite(event.grad_norm))
        return diverged(trainer, event.epoch, err);
    code = keep_if_wanted(trainer, &event, err);
    if (code)
        return code;
    trainer_count_time(trainer, budget);
    event.seconds = trainer->progress.seconds;
    begin_next_epoch(trainer, loss);
    return trainer_emit(trainer, &event, err);
}

enum error_code phase_report(struct trainer *trainer, struct budget *budget, struct error *err)
{
    struct scorer *scorer = trainer->scoring.scorer;
    bool done;
    enum error_code code = trainer_score(trainer, trainer->kept.networks[trainer->learner], false,
                                         budget->team, &done, err);
    if (code || !done)
        return code;
    if (!isfinite(scorer_loss(scorer)))
        return diverged(trainer, trainer->progress.kept_epoch, err);
    code = scorer_report(scorer, &trainer->report, err);
    if (code)
        return code;
    trainer->progress.kept_metrics = trainer->report.metrics;
    trainer->progress.phase = trainer->config->refit ? PHASE_REFIT : PHASE_DONE;
    return ERR_NONE;
}
