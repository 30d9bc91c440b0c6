#include "core/train/config.h"

#include "core/model/layout.h"
#include "core/optim/optimizer.h"
#include "core/optim/schedule.h"
#include "core/train/footprint.h"
#include "core/train/recipe.h"

struct train_config train_config_default(void)
{
    return (struct train_config){.data = feature_config_default(),
                                 .model = MODEL_MLP,
                                 .n_hidden = 2,
                                 .hidden = {64, 64},
                                 .activation = ACT_RELU,
                                 .embedding_size = 4,
                                 .frequencies = 16,
                                 .frequency_scale = 0.15,
                                 .bins = 48,
                                 .optimizer = settings_named(optimizer_variant, "adam"),
                                 .schedule = settings_named(schedule_variant, "constant"),
                                 .loss = LOSS_BY_TASK,
                                 .epochs = 100,
                                 .batch_size = 64,
                                 .shuffle = true};
}

void train_config_free(struct train_config *config)
{
    feature_config_free(&config->data);
}

struct embedding_shape train_config_embedding(const struct train_config *config)
{
    const bool both = config->embedding == EMBEDDING_BOTH;
    return (struct embedding_shape){
        .size = config->embedding_size,
        .frequencies = both || config->embedding == EMBEDDING_PERIODIC ? config->frequencies : 0,
        .bins = both || config->embedding == EMBEDDING_PIECEWISE ? config->bins : 0};
}

struct network_shape train_config_shape(const struct train_config *config,
                                        const struct network_shape *ends)
{
    struct network_shape shape = *ends;
    shape.n_hidden = config->model == MODEL_MLP ? config->n_hidden : 0;
    shape.activation = config->activation;
    shape.loss = config->loss;
    shape.embedding = train_config_embedding(config);
    shape.n_embedded = config->embedding == EMBEDDING_NONE ? 0 : ends->n_embedded;
    shape.input_scale = config->input_scale;
    for (size_t l = 0; l < shape.n_hidden; l++)
        shape.hidden[l] = config->hidden[l];
    return shape;
}

static enum error_code resolve_loss(struct train_config *config, struct error *err)
{
    bool classifies = config->data.task == TASK_CLASSIFICATION;
    if (config->loss == LOSS_BY_TASK)
        config->loss = classifies ? LOSS_CROSS_ENTROPY : LOSS_MSE;
    if (classifies == (config->loss == LOSS_CROSS_ENTROPY))
        return ERR_NONE;
    return error_set(err, ERR_INVALID, "loss",
                     "loss: %s does not suit a %s task; leave loss out, or set task to %s",
                     loss_variant(config->loss)->name, classifies ? "classification" : "regression",
                     classifies ? "regression" : "classification");
}

static enum error_code check_model(const struct train_config *config,
                                   const struct network_shape *shape, struct error *err)
{
    if (config->model == MODEL_MLP && config->n_hidden == 0)
        return error_set(err, ERR_INVALID, "model.hidden",
                         "model.hidden: an mlp needs a hidden layer; for none, use model linear");
    if (config->model == MODEL_MLP && config->init == INIT_ZEROS)
        return error_set(err, ERR_INVALID, "model.init",
                         "model.init: an mlp that starts at zeros cannot learn; use zero_last");
    if (config->embedding_size % 4)
        return error_set(err, ERR_OUT_OF_RANGE, "model.embedding_size",
                         "model.embedding_size: expected a multiple of 4, got %u",
                         config->embedding_size);
    double weights =
        network_shape_weights(shape) * (double)size_max(config->data.validation_folds, 1);
    if (weights <= MAX_WEIGHTS)
        return ERR_NONE;
    return error_set(err, ERR_OUT_OF_RANGE, config->model == MODEL_MLP ? "model.hidden" : "model",
                     "the model would have %.0f weights and the limit is %d; use narrower layers, "
                     "fewer columns or folds, or a lower max_levels",
                     weights, MAX_WEIGHTS);
}

static enum error_code check_events(const struct train_config *config, size_t rows,
                                    struct error *err)
{
    double per_epoch =
        config->batch_size == BATCH_FULL ? 1 : (double)divide_up(rows, config->batch_size);
    double steps = per_epoch * (double)config->epochs;
    if (config->max_steps)
        steps = fmin(steps, (double)config->max_steps);
    double epochs = steps > 0 ? ceil(steps / per_epoch) : 0;
    double events = epochs + (config->log_every ? floor(steps / (double)config->log_every) : 0);
    if (events <= MAX_PLANNED_EVENTS)
        return ERR_NONE;
    bool by_epochs = epochs > MAX_PLANNED_EVENTS;
    return error_set(err, ERR_OUT_OF_RANGE, by_epochs ? "epochs" : "log_every",
                     "the job would send %.0f events and the limit is %d; %s", events,
                     MAX_PLANNED_EVENTS, by_epochs ? "lower epochs" : "raise log_every");
}

static enum error_code check_refit(const struct train_config *config,
                                   const struct feature_source *source, struct error *err)
{
    const struct feature_config *data = &config->data;
    if (!config->refit ||
        (!source->validation && (data->validation_folds || data->validation_fraction > 0)))
        return ERR_NONE;
    return error_set(
        err, ERR_INVALID, "refit",
        "refit: this job holds none of its rows out, so it trains on them all already");
}

static enum error_code note_precision(const struct train_config *config, struct notices *notices,
                                      struct error *err)
{
    const struct kernels *kernels;
    enum error_code code = kernels_choose(&kernels, err);
    if (code)
        return code;
    if (config->precision == PRECISION_BF16 && !kernels_have_bf16(kernels))
        notices_add(notices, "precision_unavailable", NULL,
                    "bf16 needs a processor with AVX-512 BF16, so this job runs in fp32");
    return notices->failed ? error_no_memory(err) : ERR_NONE;
}

enum error_code train_config_resolve(struct train_config *config,
                                     const struct feature_source *source, struct notices *notices,
                                     struct error *err)
{
    struct feature_outline outline;
    recipe_choose_data(config, source->table);
    if (check_refit(config, source, err) ||
        features_resolve(&config->data, source, &outline, notices, err) ||
        resolve_loss(config, err))
        return err->code;
    recipe_choose(config, &outline);
    config->keep_margin = config->keep == KEEP_BEST ? config->keep_margin : 0;
    /* With too few rows to hold any out, the job trains on them all in the first place. */
    config->refit &= config->data.validation_folds || config->data.validation_fraction > 0;
    struct network_shape shape = train_config_shape(
        config, &(struct network_shape){.n_dense = outline.dense_inputs,
                                        .n_sparse = outline.inputs -
                                                    size_min(outline.dense_inputs, outline.inputs),
                                        .n_outputs = outline.outputs,
                                        .n_embedded = outline.number_inputs});
    if (check_model(config, &shape, err) || check_events(config, outline.train_rows, err))
        return err->code;
    config->outline = footprint_of(config, &shape, &outline, source);
    return note_precision(config, notices, err);
}
