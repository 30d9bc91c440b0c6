/* Everything that decides a job's result. */
#ifndef DESCENT_TRAIN_CONFIG_H
#define DESCENT_TRAIN_CONFIG_H

#include "core/base/variant.h"
#include "core/features/features.h"
#include "core/model/network.h"

enum model_kind { MODEL_MLP, MODEL_LINEAR };
enum init { INIT_AUTO, INIT_ZEROS };
enum keep { KEEP_BEST, KEEP_LAST };
enum precision { PRECISION_FP32, PRECISION_BF16 };

#define LOSS_BY_TASK SIZE_MAX
enum { BATCH_FULL = 0, MAX_PLANNED_EVENTS = 1000000 };

struct train_config {
    struct feature_config data;

    enum model_kind model;
    size_t n_hidden; /* `hidden`, `activation` and `dropout` apply to MODEL_MLP */
    uint32_t hidden[MAX_HIDDEN_LAYERS];
    size_t activation; /* in activation_variant */
    double dropout;
    enum init init;

    struct settings optimizer; /* of optimizer_variant */
    struct settings schedule;  /* of schedule_variant */
    size_t loss;               /* in loss_variant, or LOSS_BY_TASK */

    uint64_t epochs, batch_size, seed;
    bool shuffle;
    enum keep keep;
    enum precision precision;

    /* Zero turns each of these off. */
    uint64_t patience; /* stop after this many epochs that gain no more than `min_delta` */
    double min_delta;
    double clip_norm, max_seconds;
    uint64_t max_steps, log_every;
};

/* The textbook defaults. */
struct train_config train_config_default(void);
void train_config_free(struct train_config *config);

struct network_shape train_config_shape(const struct train_config *config, size_t n_dense,
                                        size_t n_sparse, size_t n_outputs);

/*
 * Checks the fields against each other and against the data, and fills in what was left open.
 * Each field is in its own range already. It may read whole columns.
 */
enum error_code train_config_resolve(struct train_config *config,
                                     const struct feature_source *source, struct notices *notices,
                                     struct error *err);

#endif
