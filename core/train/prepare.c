/* The phases before the first step. */
#include "core/train/state.h"

enum {
    DRAWN_AT_ONCE = 1 << 18,
    SCORED_COST = 1 << 26, /* multiply-adds */
    MIN_SCORED_ROWS = 32,
    MAX_SCORED_ROWS = 1 << 14,
};

enum error_code phase_fit(struct trainer *trainer, struct budget *budget, struct error *err)
{
    enum error_code code =
        fitter_advance(trainer->fitter, budget->deadline, budget->team, &trainer->features, err);
    if (code || !trainer->features)
        return code;
    fitter_free(trainer->fitter);
    trainer->fitter = NULL;
    trainer->progress.phase = PHASE_BUILD;
    return ERR_NONE;
}

static enum error_code build_parts(struct trainer *trainer, struct error *err)
{
    const struct features *features = trainer->features;
    struct network_shape shape =
        train_config_shape(trainer->config, features->train.n_dense, features->train.n_sparse,
                           encoding_outputs(features->encoding));
    enum error_code code = network_create(&shape, &trainer->network, err);
    if (code)
        return code;
    size_t rows = size_max(features->train.rows, features->validation.rows);
    size_t block = size_max(SCORED_COST / network_row_cost(trainer->network, &features->train),
                            MIN_SCORED_ROWS);
    trainer->inference_rows = size_min(size_min(block, MAX_SCORED_ROWS), rows);
    code = inference_create(trainer->network, trainer->inference_rows, &trainer->inference, err);
    if (!code)
        code = scorer_create(features->encoding, rows, &trainer->scorer, err);
    if (!code)
        code = metrics_baseline(features, &trainer->baseline, err);
    if (code)
        return code;
    return stepper_create(trainer->network, &features->train, trainer->config, &trainer->stepper,
                          err);
}

static enum error_code start_from(struct trainer *trainer, struct error *err)
{
    if (!network_same_layout(trainer->start, trainer->network))
        return error_set(err, ERR_INVALID, "model", "the initial weights have another shape");
    return network_copy(trainer->start, &trainer->network, err);
}

enum error_code phase_build(struct trainer *trainer, struct budget *budget, struct error *err)
{
    (void)budget;
    const struct train_config *config = trainer->config;
    struct progress *progress = &trainer->progress;
    enum error_code code = build_parts(trainer, err);
    if (code)
        return code;
    if (trainer->checkpoint.size)
        return checkpoint_restore(trainer, err);

    if (__builtin_mul_overflow(config->epochs, stepper_steps_per_epoch(trainer->stepper),
                               &progress->final_step))
        progress->final_step = UINT64_MAX;
    if (config->max_steps && config->max_steps < progress->final_step)
        progress->final_step = config->max_steps;
    progress->phase = trainer->start || config->init == INIT_ZEROS ? PHASE_MEASURE : PHASE_DRAW;

    const struct notices *notices = &trainer->features->notices;
    for (size_t i = 0; !code && i < notices->count; i++)
        code = trainer_emit(
            trainer,
            &(struct train_event){.type = TRAIN_EVENT_NOTICE, .notice = &notices->items[i]}, err);
    return !code && trainer->start ? start_from(trainer, err) : code;
}

enum error_code phase_draw(struct trainer *trainer, struct budget *budget, struct error *err)
{
    (void)budget, (void)err;
    struct network *network = trainer->network;
    size_t inputs = network_layer_inputs(network, trainer->layer);
    size_t count =
        size_min(divide_up(DRAWN_AT_ONCE, network_layer_outputs(network, trainer->layer)),
                 inputs - trainer->row);
    network_draw(network, trainer->config->seed, trainer->layer, trainer->row, count);
    trainer->row += count;
    if (trainer->row < inputs)
        return ERR_NONE;
    trainer->row = 0;
    if (trainer->layer++ == network->shape.n_hidden)
        trainer->progress.phase = PHASE_MEASURE;
    return ERR_NONE;
}

enum error_code phase_measure(struct trainer *trainer, struct budget *budget, struct error *err)
{
    struct progress *progress = &trainer->progress;
    bool done;
    enum error_code code = trainer_score(trainer, trainer->network, &trainer->features->train,
                                         budget->team, &done, err);
    if (code || !done)
        return code;
    progress->initial_loss = scorer_loss(trainer->scorer);
    trainer_count_time(trainer, budget);
    progress->phase = progress->final_step ? PHASE_TRAIN : PHASE_REPORT;
    return progress->final_step ? ERR_NONE : network_copy(trainer->network, &trainer->to_keep, err);
}
