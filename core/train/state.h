/* The trainer's insides, shared by the files that make it up. */
#ifndef DESCENT_TRAIN_STATE_H
#define DESCENT_TRAIN_STATE_H

#include "core/train/abreast.h"
#include "core/train/bins.h"
#include "core/train/trainer.h"

enum phase {
    PHASE_FIT,
    PHASE_BIN,
    PHASE_BUILD,
    PHASE_DRAW,
    PHASE_MEASURE, /* the initial loss */
    PHASE_TRAIN,
    PHASE_VALIDATE, /* and end the epoch */
    PHASE_REPORT,
    PHASE_REFIT,
    PHASE_DONE,
};

/*
 * With the learners and the kept networks, all that a checkpoint holds. Learners end each epoch
 * together. An epoch has the steps of the one with the most rows, and the others sit the last out.
 */
struct progress {
    enum phase phase;
    uint64_t epoch, step; /* completed by every learner */
    uint64_t final_step;
    bool stopped_by_clock;
    uint64_t events; /* so far, those left out of a replay included */
    double seconds, initial_loss;
    uint64_t kept_epoch;
    double lowest_loss;
    struct metrics kept_metrics;
    double best_loss; /* for early stopping */
    uint64_t stale_epochs;
};

/* The same job once more on all the rows, by a trainer of its own. */
struct refit {
    struct train_config config; /* borrows the job's strings */
    char **ignored;
    struct trainer *trainer;
    struct bytes checkpoint; /* until there is a trainer to take it */
    double fraction;
    uint64_t steps;
};

struct trainer {
    const struct train_config *config;
    struct feature_source source;
    const struct network *start;
    uint64_t events_stored, clock_step, hold_epoch;
    struct bytes checkpoint, from; /* until there are learners to restore them into */

    struct fitter *fitter;
    struct features *features;
    struct binner binner;
    struct metrics baseline;
    struct learners learners;
    uint64_t epoch_steps; /* 0 until the learners are built */
    struct progress progress;

    /* Drawing and scoring go on from here. */
    size_t learner, layer, row;
    struct scoring scoring;

    struct members kept;
    bool kept_changed;   /* since `model` was made */
    struct model *model; /* the last one handed over */
    bool model_changed;  /* in this slice */
    struct report report;
    struct refit refit;

    struct train_event *events;
    size_t n_events, events_capacity;
};

/* What the current slice may use. */
struct budget {
    struct team *team;
    double deadline;
    double counted_until; /* the time up to which `seconds` is up to date */
};

/* One piece of a phase's work, of a millisecond or so, or up to the deadline. */
typedef enum error_code phase_work(struct trainer *trainer, struct budget *budget,
                                   struct error *err);

phase_work phase_fit, phase_bin, phase_build, phase_draw, phase_measure;
phase_work phase_train, phase_validate, phase_report, phase_refit;

#define EACH_LEARNER(learner, trainer)                           \
    for (struct learner * (learner) = (trainer)->learners.items; \
         (learner) < (trainer)->learners.items + (trainer)->learners.count; (learner)++)

enum error_code trainer_emit(struct trainer *trainer, const struct train_event *event,
                             struct error *err);
void trainer_count_time(struct trainer *trainer, struct budget *budget);
/* Copies each learner's evaluated network into the kept ones. */
enum error_code trainer_keep(struct trainer *trainer, struct error *err);

/*
 * Scores the next block of rows into the trainer's own scorer: each learner's validation rows by
 * its own network, or else, and with `training_rows` of a lone learner, the training rows.
 */
enum error_code trainer_score(struct trainer *trainer, const struct network *network,
                              bool training_rows, struct team *team, bool *done, struct error *err);

void refit_clear(struct refit *refit);

/* Copies a checkpoint into `copy`, unless it was taken before training began. */
enum error_code checkpoint_take(const void *data, size_t size, struct bytes *copy,
                                struct error *err);
enum error_code checkpoint_restore(struct trainer *trainer, struct error *err);
/* Starts the learners where those of the job in `from` ended. */
enum error_code checkpoint_continue(struct trainer *trainer, struct error *err);

#endif
