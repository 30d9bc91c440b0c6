/* The fitter's state, and the stages that it goes through. */
#ifndef DESCENT_FEATURES_STAGES_H
#define DESCENT_FEATURES_STAGES_H

#include "core/features/draft.h"
#include "core/features/moments.h"
#include "core/features/split.h"

/* A table whose rows are being fitted or encoded. */
struct sheet {
    struct binding binding;
    size_t rows, blocks;
    uint8_t *sides;
    uint8_t *folds; /* NULL without folds */
    struct splitter *splitter;
    size_t (*first_rows)[FOLD_QUEUES]; /* of each block, within each side or each fold */
};

enum { MAIN_SHEET, VALIDATION_SHEET, SHEETS };

struct fitter {
    const struct feature_config *config;
    struct feature_source source;
    uint64_t seed;

    struct draft draft;
    struct sheet sheets[SHEETS]; /* without a validation table, the second has no rows */
    size_t rows[SIDES];
    size_t fold_rows[FOLD_QUEUES];
    uint32_t *sample; /* the training rows that quartiles come from; NULL if none are needed */
    struct features *features;

    size_t stage, units;
    bool begun;
    atomic_size_t next_unit;
    atomic_bool out_of_memory;
    void *scratch; /* the stage's own, released by its `discard` */
};

/*
 * A stage is cut into short units, so that fitting can stop between any two. What a unit does
 * depends on its number alone, never on the thread or the slice.
 */
struct stage {
    /* Sets `units`, which starts as 0. These two give false when there is no room. */
    bool (*begin)(struct fitter *fitter);
    bool (*run)(struct fitter *fitter, size_t unit);
    enum error_code (*finish)(struct fitter *fitter, struct error *err);
    void (*discard)(void *scratch);
    bool parallel; /* else its units run in order */
};

extern const struct stage folds_stage, target_stage, parts_stage, levels_stage, features_stage,
    sample_stage, quartiles_stage, scored_stage;

/* Of values with this mean, standard deviation and range. A robust one awaits its quartiles. */
struct scaling scaling_fit(enum scale scale, double mean, double deviation, double low,
                           double high);

/* Adds a notice if a few columns give the target away. False if there is no room. */
bool notice_leaks(struct features *features);

#endif
