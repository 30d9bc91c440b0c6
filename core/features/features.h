/* Columns to model inputs: split, impute, scale and encode, fitted on the training rows. */
#ifndef DESCENT_FEATURES_FEATURES_H
#define DESCENT_FEATURES_FEATURES_H

#include "core/base/error.h"
#include "core/base/notice.h"
#include "core/base/team.h"
#include "core/features/moments.h"
#include "core/features/samples.h"
#include "core/table/table.h"

#include <stdatomic.h>
#include <stdbool.h>

enum task { TASK_AUTO, TASK_REGRESSION, TASK_CLASSIFICATION };
enum scale { SCALE_STANDARD, SCALE_NONE, SCALE_ROBUST };

enum { MAX_FOLDS = 32, FOLD_QUEUES = MAX_FOLDS + 1 /* the last is for rows in no fold */ };

struct names {
    char **items;
    size_t count;
};

void names_free(struct names *names);

/* Owns its strings. One that is not set is NULL. */
struct feature_config {
    char *target, *weight, *positive;
    struct names features, ignore; /* no `features` means every usable column */
    enum task task;
    enum scale scale;
    uint32_t max_levels;
    bool balance_classes;
    double validation_fraction; /* unused when there is a validation table, or folds */
    uint32_t validation_folds;  /* 0, or from 2 to MAX_FOLDS */
    char *validation_time, *validation_group;
};

struct feature_config feature_config_default(void);
void feature_config_free(struct feature_config *config);
/* Resolved configs that are equal give the same features from the same tables and seed. */
bool feature_config_equal(const struct feature_config *a, const struct feature_config *b);

struct feature_source {
    struct table *table;
    struct table *validation; /* NULL to split `table` */
};

/* What a job will train on, as far as is known before fitting. Sizes are upper bounds. */
struct feature_outline {
    size_t rows;       /* all that are usable */
    size_t train_rows; /* of features.train, so with folds all of them */
    size_t inputs, outputs;
    size_t dense_inputs;
    size_t number_inputs;   /* the dense inputs that are not indicators */
    size_t entries_per_row; /* the sparse inputs that a row sets, on average */
};

/*
 * Refuses what cannot be trained, and fills in what `config` left open (the task, the positive
 * class, columns as the table spells them, as many folds as the rows can fill). Resolving its own
 * result changes nothing. Adds the notices of those choices to `notices`.
 */
enum error_code features_resolve(struct feature_config *config, const struct feature_source *source,
                                 struct feature_outline *outline, struct notices *notices,
                                 struct error *err);

/* How columns become inputs and outputs become answers. Immutable and counted. */
struct encoding;

/* 0 for regression. */
size_t encoding_classes(const struct encoding *encoding);
/* One for regression and for two classes, else one a class. */
size_t encoding_outputs(const struct encoding *encoding);

/* Of the validation rows or, without any, of the training rows. */
struct scored_targets {
    size_t rows;
    size_t *class_rows;
    struct moments errors; /* of the training mean as a prediction, in the samples' units */
    double distance;       /* the sum of their magnitudes */
};

/* The fitted result. Immutable and counted, so that jobs can share it. */
struct features {
    struct encoding *encoding;
    struct samples train, validation; /* in the table's order; `validation` may have no rows */
    /*
     * With folds, `train` has all the rows, fold after fold, and `validation` has none. Fold k is
     * the rows from fold_start[k] up to fold_start[k + 1], and is never empty. Rows after the last
     * fold are each the only one of their class, and every member trains on them.
     */
    size_t n_folds;
    size_t fold_start[MAX_FOLDS + 1];
    struct scored_targets scored;
    size_t dropped_rows;
    struct notices notices;
    atomic_size_t references;
};

struct features *features_retain(struct features *features);
/* `features` may be NULL. */
void features_release(struct features *features);

/* Fits in slices. It borrows the resolved `config` and the tables. */
struct fitter;

enum error_code fitter_create(const struct feature_config *config,
                              const struct feature_source *source, uint64_t seed,
                              struct fitter **fitter, struct error *err);
/* Works until about `deadline`, and sets `*features` once it has finished. */
enum error_code fitter_advance(struct fitter *fitter, double deadline, struct team *team,
                               struct features **features, struct error *err);
/* `fitter` may be NULL. */
void fitter_free(struct fitter *fitter);

#endif
