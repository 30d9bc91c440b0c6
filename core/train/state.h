/* The trainer's insides, shared by the files that make it up. */
#ifndef DESCENT_TRAIN_STATE_H
#define DESCENT_TRAIN_STATE_H

#include "core/train/pace.h"
#include "core/train/stepper.h"
#include "core/train/trainer.h"

enum phase {
    PHASE_FIT,
    PHASE_BUILD,
    PHASE_DRAW,
    PHASE_MEASURE, /* the initial loss */
    PHASE_TRAIN,
    PHASE_VALIDATE, /* and end the epoch */
    PHASE_REPORT,
    PHASE_DONE,
};

/* With the weights, the optimizer's state and the kept model, all that a checkpoint holds. */
struct progress {
    enum phase phase;
    struct position position;
    uint64_t final_step;
    bool stopped_by_clock;
    uint64_t events; /* so far, those left out of a replay included */
    double seconds, initial_loss;
    uint64_t kept_epoch;
    double kept_loss;
    struct metrics kept_metrics;
    double best_loss; /* for early stopping */
    uint64_t stale_epochs;
};

struct trainer {
    const struct train_config *config;
    const struct network *start;
    uint64_t events_stored, clock_step;
    struct bytes checkpoint; /* until there is a network to restore it into */

    struct fitter *fitter;
    struct features *features;
    struct metrics baseline;
    struct network *network;
    struct stepper *stepper;
    struct pace pace;
    struct progress progress;

    /* Drawing and scoring go on from here. */
    size_t layer, row;
    struct inference *inference;
    size_t inference_rows;
    struct scorer *scorer;

    struct model *kept;
    struct network *to_keep; /* newer than `kept`; it becomes a model when the slice ends */
    bool kept_changed;
    struct report report;

    struct train_event *events;
    size_t n_events, events_capacity;
};

/* What the current slice may use. */
struct budget {
    struct team *team;
    double deadline;
    double counted_until; /* the time up to which `seconds` is up to date */
};

/* One piece of a phase's work, of a millisecond or so. */
typedef enum error_code phase_work(struct trainer *trainer, struct budget *budget,
                                   struct error *err);

phase_work phase_fit, phase_build, phase_draw, phase_measure;
phase_work phase_train, phase_validate, phase_report;

enum error_code trainer_emit(struct trainer *trainer, const struct train_event *event,
                             struct error *err);
void trainer_count_time(struct trainer *trainer, struct budget *budget);

/* Scores the next block of `samples`; `*done` once the scorer has seen them all. */
enum error_code trainer_score(struct trainer *trainer, const struct network *network,
                              const struct samples *samples, struct team *team, bool *done,
                              struct error *err);

enum error_code checkpoint_check(const void *data, size_t size, bool *has_progress,
                                 struct error *err);
enum error_code checkpoint_restore(struct trainer *trainer, struct error *err);

#endif
