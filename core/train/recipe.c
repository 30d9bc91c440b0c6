#include "core/train/recipe.h"

#include "core/kernels/kernels.h"
#include "core/optim/optimizer.h"
#include "core/optim/schedule.h"

struct train_config recipe_config(void)
{
    struct train_config config = train_config_default();
    config.data.scale = SCALE_ROBUST;
    config.activation = ACT_SILU;
    config.init = INIT_ZERO_LAST;
    config.input_scale = true;
    config.embedding = EMBEDDING_BOTH;
    config.optimizer = settings_named(optimizer_variant, "adamw");
    config.schedule = settings_named(schedule_variant, "cosine");
    *settings_value(optimizer_variant, &config.optimizer, "beta2") = 0.95;
    config.open = OPEN_ALL;
    return config;
}

void recipe_choose_validation(struct train_config *config, size_t rows)
{
    if (config->open & OPEN_VALIDATION && rows < 1000000)
        config->data.validation_folds = 5;
}

void recipe_choose(struct train_config *config, const struct feature_outline *outline)
{
    const unsigned open = config->open;
    const size_t folds = config->data.validation_folds;
    const double rows = (double)(outline->train_rows - (folds ? outline->train_rows / folds : 0));
    if (open & OPEN_HIDDEN) {
        config->n_hidden = 3;
        for (size_t l = 0; l < config->n_hidden; l++)
            config->hidden[l] = 64;
    }
    if (open & OPEN_DROPOUT)
        config->dropout = 0.05;
    if (open & OPEN_EPOCHS)
        config->epochs = 40;
    if (open & OPEN_BATCH_SIZE)
        config->batch_size = (uint64_t)fmin(fmax(exp2(floor(log2(rows / 32))), 16), 256);
    const double batch =
        config->batch_size == BATCH_FULL ? rows : fmin((double)config->batch_size, rows);
    if (open & OPEN_RATE)
        config->optimizer.values[OPTIMIZER_LR] = 0.016 * sqrt(batch / 256);
    if (open & OPEN_DECAY)
        config->optimizer.values[OPTIMIZER_WEIGHT_DECAY] = 0.05;
    if (open & OPEN_WARMUP)
        *settings_value(schedule_variant, &config->schedule, "warmup") =
            (double)config->epochs / 20;
    if (open & OPEN_AVERAGE)
        config->average = 1 - batch / rows;
    config->open = 0;
}
