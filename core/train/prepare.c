/* The phases before the first step. */
#include "core/model/front.h"
#include "core/train/state.h"

#include <stdlib.h>

_Static_assert((int)MAX_FOLDS <= (int)MAX_MEMBERS, "a model has room for every fold");

enum { DRAWN_AT_ONCE = 1 << 18 };

enum error_code phase_fit(struct trainer *trainer, struct budget *budget, struct error *err)
{
    enum error_code code =
        fitter_advance(trainer->fitter, budget->deadline, budget->team, &trainer->features, err);
    if (code || !trainer->features)
        return code;
    fitter_free(trainer->fitter);
    trainer->fitter = NULL;
    trainer->progress.phase = PHASE_BIN;
    return ERR_NONE;
}

enum error_code phase_bin(struct trainer *trainer, struct budget *budget, struct error *err)
{
    (void)budget;
    const struct samples *samples = &trainer->features->train;
    const struct embedding_shape embedding = train_config_embedding(trainer->config);
    if (embedding_width(&embedding) && trainer->binner.next_input < samples->n_dense)
        return binner_take_input(&trainer->binner, samples, embedding.bins, err);
    trainer->progress.phase = PHASE_BUILD;
    return ERR_NONE;
}

static enum error_code add_learner(struct trainer *trainer, size_t count, struct error *err)
{
    const struct features *features = trainer->features;
    struct learners *learners = &trainer->learners;
    if (!learners->items && !(learners->items = array_alloc(count, sizeof *learners->items)))
        return error_no_memory(err);
    struct network_shape shape = train_config_shape(
        trainer->config, &(struct network_shape){.n_dense = features->train.n_dense,
                                                 .n_sparse = features->train.n_sparse,
                                                 .n_outputs = encoding_outputs(features->encoding),
                                                 .n_embedded = trainer->binner.count});
    const size_t fold = learners->count++;
    return learner_init(&learners->items[fold], trainer->config, features, fold, &shape,
                        trainer->binner.bins, err);
}

static enum error_code start_from(struct trainer *trainer, struct error *err)
{
    EACH_LEARNER (learner, trainer) {
        if (!network_same_layout(trainer->start, learner->network))
            return error_set(err, ERR_INVALID, "model", "the initial weights have another shape");
        if (network_copy(trainer->start, &learner->network, err))
            return err->code;
    }
    return ERR_NONE;
}

static enum error_code begin(struct trainer *trainer, struct error *err)
{
    const struct train_config *config = trainer->config;
    struct progress *progress = &trainer->progress;
    if (__builtin_mul_overflow(config->epochs, trainer->epoch_steps, &progress->final_step))
        progress->final_step = UINT64_MAX;
    if (config->max_steps && config->max_steps < progress->final_step)
        progress->final_step = config->max_steps;
    progress->phase = trainer->start || trainer->from.size ? PHASE_MEASURE : PHASE_DRAW;

    const struct notices *notices = &trainer->features->notices;
    for (size_t i = 0; i < notices->count; i++)
        if (trainer_emit(
                trainer,
                &(struct train_event){.type = TRAIN_EVENT_NOTICE, .notice = &notices->items[i]},
                err))
            return err->code;
    if (trainer->from.size)
        return checkpoint_continue(trainer, err);
    return trainer->start ? start_from(trainer, err) : ERR_NONE;
}

enum error_code phase_build(struct trainer *trainer, struct budget *budget, struct error *err)
{
    (void)budget;
    const struct features *features = trainer->features;
    const size_t count = size_max(features->n_folds, 1);
    enum error_code code = add_learner(trainer, count, err);
    if (code || trainer->learners.count < count)
        return code;
    binner_clear(&trainer->binner);
    if (scoring_init(&trainer->scoring, trainer->learners.items->network, features,
                     size_max(features->train.rows, features->validation.rows), err))
        return err->code;
    trainer->baseline = metrics_baseline(features);
    EACH_LEARNER (learner, trainer)
        trainer->epoch_steps =
            size_max(trainer->epoch_steps, stepper_steps_per_epoch(learner->stepper));
    return trainer->checkpoint.size ? checkpoint_restore(trainer, err) : begin(trainer, err);
}

/* Returns whether the layer is finished. */
static bool draw_layer(struct trainer *trainer, const struct learner *learner)
{
    struct network *network = learner->network;
    if (trainer->layer == network->shape.n_hidden && trainer->config->init != INIT_AUTO)
        return true;
    size_t inputs = network_layer_inputs(network, trainer->layer);
    size_t count =
        size_min(divide_up(DRAWN_AT_ONCE, network_layer_outputs(network, trainer->layer)),
                 inputs - trainer->row);
    network_draw(network, learner->seed, trainer->layer, trainer->row, count);
    trainer->row += count;
    return trainer->row == inputs;
}

enum error_code phase_draw(struct trainer *trainer, struct budget *budget, struct error *err)
{
    (void)budget, (void)err;
    const struct learner *learner = &trainer->learners.items[trainer->learner];
    if (!draw_layer(trainer, learner))
        return ERR_NONE;
    trainer->row = 0;
    if (trainer->layer++ < learner->network->shape.n_hidden)
        return ERR_NONE;
    front_draw(learner->network, learner->seed, trainer->config->frequency_scale);
    trainer->layer = 0;
    trainer->learner = (trainer->learner + 1) % trainer->learners.count;
    if (trainer->learner == 0)
        trainer->progress.phase = PHASE_MEASURE;
    return ERR_NONE;
}

enum error_code phase_measure(struct trainer *trainer, struct budget *budget, struct error *err)
{
    struct progress *progress = &trainer->progress;
    struct learner *learner = &trainer->learners.items[trainer->learner];
    if (trainer->scoring.row == 0)
        learner_refresh(learner);
    bool done;
    enum error_code code =
        trainer_score(trainer, learner_evaluated(learner), true, budget->team, &done, err);
    if (code || !done)
        return code;
    progress->initial_loss = scorer_loss(trainer->scoring.scorer);
    trainer_count_time(trainer, budget);
    progress->phase = progress->final_step ? PHASE_TRAIN : PHASE_REPORT;
    return progress->final_step ? ERR_NONE : trainer_keep(trainer, err);
}
