#include "core/train/learner.h"

#include "core/base/clock.h"
#include "core/base/random.h"

#include <string.h>

enum { BRIEF_RUNS = 4 }; /* in the time of a whole one */

static struct samples rows_of(const struct samples *all, struct gap gap)
{
    struct samples part = *all;
    part.rows = gap.rows;
    part.dense += gap.first * all->n_dense;
    part.target += gap.first;
    part.sparse_start = all->sparse_start ? all->sparse_start + gap.first : NULL;
    part.weight = all->weight ? all->weight + gap.first : NULL;
    return part;
}

enum error_code learner_init(struct learner *learner, const struct train_config *config,
                             const struct features *features, size_t fold,
                             const struct network_shape *shape, const struct number_bins *bins,
                             struct error *err)
{
    struct gap gap = {0};
    if (features->n_folds)
        gap = (struct gap){features->fold_start[fold],
                           features->fold_start[fold + 1] - features->fold_start[fold]};
    *learner = (struct learner){
        .config = config,
        .seed = fold ? random_at(random_key(config->seed, RANDOM_MEMBER), fold) : config->seed,
        .position.schedule = schedule_start(&config->schedule),
        .rows = features->train.rows - gap.rows,
        .validation = gap.rows ? rows_of(&features->train, gap) : features->validation,
        .val_loss = NAN,
        .metrics = metrics_none()};
    enum error_code code = network_create(shape, &learner->network, err);
    if (code)
        return code;
    if (shape->n_embedded)
        memcpy(learner->network->bins, bins, shape->n_embedded * sizeof *bins);
    if (stepper_evaluates_elsewhere(config))
        code = network_copy(learner->network, &learner->evaluated, err);
    if (!code && learner->validation.rows)
        code = scoring_init(&learner->scoring, learner->network, features, learner->validation.rows,
                            err);
    struct stepper_setup setup = {learner->network, &features->train, gap, config, learner->seed};
    return code ? code : stepper_create(&setup, &learner->stepper, err);
}

void learner_clear(struct learner *learner)
{
    stepper_free(learner->stepper);
    scoring_clear(&learner->scoring);
    network_free(learner->evaluated);
    network_free(learner->network);
}

const struct network *learner_evaluated(const struct learner *learner)
{
    return learner->evaluated && position_steps(&learner->position) ? learner->evaluated
                                                                    : learner->network;
}

const struct network *learner_refresh(struct learner *learner)
{
    const struct network *network = learner_evaluated(learner);
    if (network != learner->network)
        stepper_evaluation_weights(learner->stepper, &learner->position, network->weights);
    return network;
}

uint64_t learner_epoch_steps(const struct learner *learner)
{
    const struct position *at = &learner->position;
    return at->step - at->epoch * stepper_steps_per_epoch(learner->stepper);
}

static size_t training_left(const struct learner *learner)
{
    const struct position *at = &learner->position;
    const struct run_limits *limits = &learner->limits;
    uint64_t last =
        limits->pause_step < limits->final_step ? limits->pause_step : limits->final_step;
    if (at->step >= last || at->row == learner->rows || !isfinite(at->epoch_loss))
        return 0;
    return size_min(last - at->step,
                    stepper_steps_per_epoch(learner->stepper) - learner_epoch_steps(learner));
}

static void train(struct learner *learner, struct team *team, bool briefly)
{
    unsigned available = (unsigned)size_min(team_size(team), stepper_max_threads(learner->stepper));
    unsigned threads = pace_threads(&learner->pace, available);
    learner->limits.rounds = divide_up(pace_rounds(&learner->pace), briefly ? BRIEF_RUNS : 1);
    size_t rounds;
    double started = clock_seconds();
    if (!stepper_run(learner->stepper, &learner->position, &learner->limits, team, threads, &rounds,
                     &learner->error))
        pace_record(&learner->pace, available, rounds, clock_seconds() - started);
}

static size_t validation_left(const struct learner *learner)
{
    return learner->validated ? 0 : learner->validation.rows - learner->scoring.row + 1;
}

static void validate(struct learner *learner, struct team *team, bool briefly)
{
    (void)briefly;
    struct scoring *scoring = &learner->scoring;
    if (scoring->row == 0)
        learner_refresh(learner);
    if (learner->validation.rows) {
        if (scoring->row == 0)
            scorer_reset(scoring->scorer);
        if (scoring_advance(scoring, learner_evaluated(learner), &learner->validation, team,
                            &learner->error) ||
            scoring->row)
            return;
        learner->val_loss = scorer_loss(scoring->scorer);
        learner->metrics = scorer_metrics(scoring->scorer);
    }
    learner->validated = true;
}

const struct learner_task learner_training = {training_left, train};
const struct learner_task learner_validation = {validation_left, validate};
