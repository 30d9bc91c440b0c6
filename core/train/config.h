/* Everything that decides a job's result. */
#ifndef DESCENT_TRAIN_CONFIG_H
#define DESCENT_TRAIN_CONFIG_H

#include "core/base/variant.h"
#include "core/features/features.h"
#include "core/model/network.h"

enum model_kind { MODEL_MLP, MODEL_LINEAR };
enum embedding { EMBEDDING_NONE, EMBEDDING_PERIODIC, EMBEDDING_PIECEWISE, EMBEDDING_BOTH };
enum init { INIT_AUTO, INIT_ZEROS, INIT_ZERO_LAST };
enum keep { KEEP_BEST, KEEP_LAST };
enum precision { PRECISION_FP32, PRECISION_BF16 };

#define LOSS_BY_TASK SIZE_MAX
enum { BATCH_FULL = 0, MAX_PLANNED_EVENTS = 1000000 };

/* Fields that the recipe is still to choose, once it sees the table. */
enum open_field {
    OPEN_VALIDATION = 1 << 0,
    OPEN_HIDDEN = 1 << 1,
    OPEN_KEEP_MARGIN = 1 << 2,
    OPEN_EMBEDDING = 1 << 3,
    OPEN_EPOCHS = 1 << 4,
    OPEN_BATCH_SIZE = 1 << 5,
    OPEN_RATE = 1 << 6,
    OPEN_DECAY = 1 << 7,
    OPEN_WARMUP = 1 << 8,
    OPEN_AVERAGE = 1 << 9,
    OPEN_MAX_LEVELS = 1 << 10,
    OPEN_ALL = (1 << 11) - 1,
};

/* About the most memory that a job takes. Jobs with equal feature settings share their features. */
struct train_outline {
    uint64_t features_bytes, trainer_bytes, model_bytes;
};

struct train_config {
    struct feature_config data;

    enum model_kind model;
    size_t n_hidden; /* `hidden`, `activation` and `dropout` apply to MODEL_MLP */
    uint32_t hidden[MAX_HIDDEN_LAYERS];
    size_t activation; /* in activation_variant */
    double dropout;
    enum init init;
    enum embedding embedding;
    uint32_t embedding_size, frequencies, bins;
    double frequency_scale;
    bool input_scale;

    struct settings optimizer; /* of optimizer_variant */
    struct settings schedule;  /* of schedule_variant */
    size_t loss;               /* in loss_variant, or LOSS_BY_TASK */

    uint64_t epochs, batch_size, seed;
    bool shuffle, refit;
    enum keep keep;
    double keep_margin; /* a later epoch counts as the best while within this share of its loss */
    enum precision precision;

    /* Zero turns each of these off. */
    uint64_t patience; /* stop after this many epochs that gain no more than `min_delta` */
    double min_delta;
    double clip_norm, average, max_seconds;
    uint64_t max_steps, log_every;

    unsigned open;                /* of enum open_field; none once resolved */
    struct train_outline outline; /* resolving works it out */
};

/* The textbook defaults. */
struct train_config train_config_default(void);
void train_config_free(struct train_config *config);

struct embedding_shape train_config_embedding(const struct train_config *config);
/* Completes a shape whose counts of inputs, embedded inputs and outputs are set. */
struct network_shape train_config_shape(const struct train_config *config,
                                        const struct network_shape *ends);

/*
 * Checks the fields against each other and against the data, and fills in what was left open.
 * Each field is in its own range already. It may read whole columns.
 */
enum error_code train_config_resolve(struct train_config *config,
                                     const struct feature_source *source, struct notices *notices,
                                     struct error *err);

#endif
