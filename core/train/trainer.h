/* The trainer: a state machine that advances in slices, on any thread, one at a time. */
#ifndef DESCENT_TRAIN_TRAINER_H
#define DESCENT_TRAIN_TRAINER_H

#include "core/base/bytes.h"
#include "core/base/team.h"
#include "core/model/metrics.h"
#include "core/model/model.h"
#include "core/train/config.h"

enum train_event_type { TRAIN_EVENT_NOTICE, TRAIN_EVENT_STEP, TRAIN_EVENT_EPOCH };

struct train_event {
    enum train_event_type type;
    const struct notice *notice; /* of a notice */
    uint64_t epoch, step;        /* from 1 */
    double loss, loss_smoothed, lr, seconds;
    /* Of an epoch. Without validation rows, `val_loss` and the metrics are NaN. */
    double grad_norm, val_loss;
    struct metrics metrics;
};

struct train_status {
    bool fitted;                                      /* the rows and the baseline are known */
    size_t train_rows, validation_rows, dropped_rows; /* with folds, the first member's */
    struct metrics baseline;
    double initial_loss; /* NaN until it is measured */

    uint64_t epoch, step; /* completed */
    uint64_t steps_taken; /* those of a refit included */
    double fraction, seconds;
    double eta_seconds;          /* NaN until there is a pace to go by */
    uint64_t best_epoch;         /* the epoch of the kept model */
    struct metrics kept_metrics; /* its metrics on the validation rows */
    bool stopped_by_clock;       /* `step` as `max_steps` repeats the run */
    bool held;                   /* at the epoch that trainer_hold_at named */
};

/* What a slice did. All of it is borrowed from the trainer until its next call. */
struct slice {
    const struct train_event *events;
    size_t n_events;
    struct model *kept; /* NULL unless the kept model changed; retain it to keep it */
    struct train_status status;
    const struct report *report; /* set once the job has succeeded */
};

struct trainer_setup {
    const struct train_config *config; /* resolved; borrowed, like the tables */
    struct feature_source source;
    struct features *features;   /* another job's, to share; NULL to fit them */
    const struct network *start; /* borrowed initial weights of the job's shape; NULL draws them */
    const void *checkpoint;      /* copied; NULL to start from the beginning */
    size_t checkpoint_size;
    const void *from; /* copied: the last checkpoint of a job to continue; may be NULL */
    size_t from_size;
    uint64_t events_stored; /* a replay leaves out this many of the job's first events */
    uint64_t clock_step;    /* if they include a stop by the clock, the step that it came at */
};

struct trainer;

/* Quick: the work is in the slices. A checkpoint that fails its checksum is ERR_DAMAGED. */
enum error_code trainer_create(const struct trainer_setup *setup, struct trainer **trainer,
                               struct error *err);
void trainer_free(struct trainer *trainer);

/*
 * Works for about `seconds` or 1,000 events. An error ends the job; `slice` then still holds what
 * happened before it.
 */
enum error_code trainer_advance(struct trainer *trainer, double seconds, struct team *team,
                                struct slice *slice, struct error *err);

/* Slices end, and do no more, once this many epochs are complete and more follow. 0 lifts it. */
void trainer_hold_at(struct trainer *trainer, uint64_t epoch);

/* How many threads the next slice could put to use. */
unsigned trainer_threads_wanted(const struct trainer *trainer);

/* Borrowed; NULL until they are fitted. */
struct features *trainer_features(const struct trainer *trainer);

/* Between any two slices: a whole file from which the job goes on to the very same result. */
enum error_code trainer_checkpoint(const struct trainer *trainer, struct bytes *out,
                                   struct error *err);

#endif
