/* The rules come from races against boosted trees; docs/recipe.md says what each is for. */
#include "core/train/recipe.h"

#include "core/kernels/kernels.h"
#include "core/optim/optimizer.h"
#include "core/optim/schedule.h"

#include <string.h>

enum {
    FOLDS = 5,
    MANY_ROWS = 250000, /* one network then gains more from the time than five do */
    MOST_HELD_OUT = 50000,
    TOO_WIDE_FOR_FOLDS = 15000, /* LIBSVM features */
    MANY_SPARSE_INPUTS = 100000,
    MANY_NUMBERS = 128,
    TOO_MANY_TO_EMBED = 512,
    FEWEST_STEPS = 240,
    DECAY_STEPS = 1000,
};

struct train_config recipe_config(void)
{
    struct train_config config = train_config_default();
    config.data.scale = SCALE_ROBUST;
    config.activation = ACT_SILU;
    config.init = INIT_ZERO_LAST;
    config.input_scale = true;
    config.embedding = EMBEDDING_BOTH;
    config.frequencies = 8;
    config.bins = 96;
    config.schedule = settings_named(schedule_variant, "cosine");
    config.optimizer = settings_named(optimizer_variant, "muon");
    *settings_value(optimizer_variant, &config.optimizer, "momentum") = 0.9;
    *settings_value(optimizer_variant, &config.optimizer, "ns_steps") = 3;
    *settings_value(optimizer_variant, &config.optimizer, "adjust_lr_fn") = 1; /* match_rms_adamw */
    *settings_value(optimizer_variant, &config.optimizer, "adamw_beta2") = 0.95;
    config.open = OPEN_ALL;
    return config;
}

/* To two digits, for a config that people read. */
static double rounded(double value)
{
    const double scale = pow(10, 1 - floor(log10(value)));
    return round(value * scale) / scale;
}

void recipe_choose_data(struct train_config *config, const struct table *table)
{
    const size_t rows = table_rows(table);
    /* A small table's rare levels can only be learned by heart. */
    if (config->open & OPEN_MAX_LEVELS)
        config->data.max_levels =
            (uint32_t)size_min(size_max(rows / 8, 64), config->data.max_levels);
    if (!(config->open & OPEN_VALIDATION))
        return;
    if (rows < MANY_ROWS &&
        size_min(table_sparse_width(table), table_sparse_entries(table)) < TOO_WIDE_FOR_FOLDS)
        config->data.validation_folds = FOLDS;
    else
        config->data.validation_fraction = rounded(fmin(0.1, MOST_HELD_OUT / (double)rows));
}

static void choose_hidden(struct train_config *config, const struct feature_outline *outline)
{
    uint32_t width = 48;
    if (outline->outputs > 12 || outline->number_inputs > MANY_NUMBERS)
        width = 64;
    if (outline->outputs > 48 || outline->number_inputs > TOO_MANY_TO_EMBED ||
        outline->rows >= MANY_ROWS)
        width = 96;
    config->n_hidden = 4;
    for (size_t l = 0; l < config->n_hidden; l++)
        config->hidden[l] = width;
    /* Every step sweeps the whole first layer. */
    if (outline->inputs - size_min(outline->dense_inputs, outline->inputs) >= MANY_SPARSE_INPUTS)
        config->hidden[0] = 16;
}

static void choose_model(struct train_config *config, const struct feature_outline *outline)
{
    if (config->open & OPEN_HIDDEN)
        choose_hidden(config, outline);
    if (!(config->open & OPEN_EMBEDDING))
        return;
    if (config->model == MODEL_LINEAR || outline->number_inputs > TOO_MANY_TO_EMBED)
        config->embedding = EMBEDDING_NONE;
    else if (outline->number_inputs > MANY_NUMBERS)
        config->embedding = EMBEDDING_PIECEWISE;
}

/* Other optimizers than these keep their own defaults. */
static void choose_rate(struct train_config *config, double batch_rows, double steps)
{
    static const struct {
        const char *optimizer;
        double rate; /* at a batch of 256 rows */
        bool decays;
    } tuned[] = {{"muon", 0.03, true}, {"adamw", 0.02, true}, {"adam", 0.02, false}};
    /* Decay sets how many steps the weights remember, which should keep up with a long job. */
    const double decay = (config->data.task == TASK_CLASSIFICATION ? 0.3 : 0.05) * DECAY_STEPS /
                         fmax(steps, DECAY_STEPS);
    double *values = config->optimizer.values;
    for (size_t i = 0; i < COUNT(tuned); i++) {
        if (strcmp(tuned[i].optimizer, optimizer_variant(config->optimizer.index)->name) != 0)
            continue;
        if (config->open & OPEN_RATE)
            values[OPTIMIZER_LR] = rounded(tuned[i].rate * sqrt(fmin(batch_rows, 256) / 256));
        if (config->open & OPEN_DECAY && tuned[i].decays)
            values[OPTIMIZER_WEIGHT_DECAY] = rounded(decay);
    }
}

/* `rows` are those that one network trains on. */
static void choose_descent(struct train_config *config, double rows)
{
    const unsigned open = config->open;
    if (open & OPEN_BATCH_SIZE) {
        const double least = rows < 256 ? 16 : 32, most = rows > 200000 ? 1024 : 512;
        config->batch_size = (uint64_t)fmin(fmax(exp2(floor(log2(rows / 16))), least), most);
    }
    const double batch =
        config->batch_size == BATCH_FULL ? rows : fmin((double)config->batch_size, rows);
    const double epoch_steps = ceil(rows / batch);
    if (open & OPEN_EPOCHS) {
        const double by_rows = fmax(24 * fmin(pow(rows / 16000, -0.3), 1), 3);
        config->epochs = (uint64_t)round(fmax(by_rows, fmin(FEWEST_STEPS / epoch_steps, 120)));
    }
    choose_rate(config, batch, epoch_steps * (double)config->epochs);
    if (open & OPEN_WARMUP)
        *settings_value(schedule_variant, &config->schedule, "warmup") =
            (double)config->epochs / 20;
    /* About an epoch, but never so much of the job that the average trails far behind. */
    const double span = fmin(fmin(epoch_steps, epoch_steps * (double)config->epochs / 20), 500);
    if (open & OPEN_AVERAGE && span >= 2)
        config->average = round(1000 * (1 - 1 / span)) / 1000;
}

void recipe_choose(struct train_config *config, const struct feature_outline *outline)
{
    const size_t folds = config->data.validation_folds;
    choose_model(config, outline);
    choose_descent(config,
                   (double)(outline->train_rows - (folds ? outline->train_rows / folds : 0)));
    if (config->open & OPEN_KEEP_MARGIN && folds && !config->refit)
        config->keep_margin = 0.03;
    config->open = 0;
}
