/* Runs a trainer on a small table and records all that it does. */
#ifndef TESTS_SUPPORT_HISTORY_H
#define TESTS_SUPPORT_HISTORY_H

#include "core/descent.h"

enum { HISTORY_ROWS = 100, MOST_EVENTS = 400 };

struct history {
    struct train_event events[MOST_EVENTS];
    size_t n_events, n_epochs;
    double val_losses[MOST_EVENTS];
    struct train_status status;
    struct bytes model, checkpoint; /* the last of each */
    double final_loss;
    struct error err;
};

/* Noisy enough that the validation loss soon turns upwards. "ward" has groups of uneven size. */
struct table *history_table(void);
struct train_config history_job(void);
/* Sets the target, and turns any validation group into a copy of "ward". */
enum error_code history_resolve(struct train_config *config, struct table *table,
                                struct error *err);

/*
 * With `crashes`, slices are as short as can be and every other one is checkpointed. After each
 * fifth the trainer is lost, and a new one goes on from the last checkpoint.
 */
struct history *history_train(struct train_config config, bool crashes, struct team *team);
struct history *history_continue(const struct history *from, struct train_config config,
                                 bool crashes, struct team *team);
void history_free(struct history *history);

/* Frees both. */
void expect_same_run(struct history *a, struct history *b);

#endif
