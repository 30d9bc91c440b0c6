#include "tests/support/history.h"

#include "core/base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

struct table *history_table(void)
{
    double x[HISTORY_ROWS], z[HISTORY_ROWS], y[HISTORY_ROWS], same[HISTORY_ROWS] = {0},
                                                              ward[HISTORY_ROWS];
    for (size_t r = 0; r < HISTORY_ROWS; r++) {
        x[r] = random_unit(1, r);
        ward[r] = floor(5 * pow(random_unit(4, r), 2));
        z[r] = random_unit(2, r);
        y[r] = x[r] + 3 * random_unit(3, r);
    }
    const struct array_column columns[] = {{"x", COLUMN_NUMBER, x, NULL},
                                           {"z", COLUMN_NUMBER, z, NULL},
                                           {"same", COLUMN_NUMBER, same, NULL},
                                           {"ward", COLUMN_NUMBER, ward, NULL},
                                           {"y", COLUMN_NUMBER, y, NULL}};
    struct table *table;
    struct error err;
    assert_int_equal(table_from_arrays(columns, COUNT(columns), HISTORY_ROWS, &table, &err),
                     ERR_NONE);
    return table;
}

struct train_config history_job(void)
{
    struct train_config config = train_config_default();
    config.epochs = 6;
    config.batch_size = 17;
    config.optimizer.values[OPTIMIZER_LR] = 0.02;
    return config;
}

static void take_slice(struct history *history, const struct slice *slice)
{
    for (size_t i = 0; i < slice->n_events; i++) {
        assert_true(history->n_events < MOST_EVENTS);
        history->events[history->n_events++] = slice->events[i];
        if (slice->events[i].type == TRAIN_EVENT_EPOCH)
            history->val_losses[history->n_epochs++] = slice->events[i].val_loss;
    }
    history->status = slice->status;
    if (slice->kept) {
        bytes_free(&history->model);
        assert_int_equal(model_save(slice->kept, &history->model, &history->err), ERR_NONE);
    }
    if (slice->report)
        history->final_loss = slice->report->loss;
}

enum error_code history_resolve(struct train_config *config, struct table *table, struct error *err)
{
    struct notices notices = {0};
    config->data.target = strdup("y");
    config->data.validation_group = config->data.validation_group ? strdup("ward") : NULL;
    enum error_code code =
        train_config_resolve(config, &(struct feature_source){.table = table}, &notices, err);
    notices_free(&notices);
    return code;
}

struct history *history_train(struct train_config config, bool crashes, struct team *team)
{
    return history_continue(NULL, config, crashes, team);
}

struct history *history_continue(const struct history *from, struct train_config config,
                                 bool crashes, struct team *team)
{
    struct history *history = calloc(1, sizeof *history);
    assert_non_null(history);
    struct trainer_setup setup = {.config = &config, .source.table = history_table()};
    assert_int_equal(history_resolve(&config, setup.source.table, &history->err), ERR_NONE);
    if (from) {
        setup.from = from->checkpoint.data;
        setup.from_size = from->checkpoint.size;
    }
    struct trainer *trainer = NULL;
    struct bytes checkpoint = {0};
    struct slice slice = {0};
    double resumed_at = 0;
    for (size_t slices = 0; !slice.report && !history->err.code; slices++) {
        if (!trainer)
            assert_int_equal(trainer_create(&setup, &trainer, &history->err), ERR_NONE);
        trainer_advance(trainer, crashes ? 0 : 10, team, &slice, &history->err);
        take_slice(history, &slice);
        /* A trainer that is lost before it gets back to its checkpoint would never get on. */
        if (!crashes || slice.status.step == 0 || slice.status.fraction <= resumed_at)
            slices = 0;
        if (crashes && slices % 2 == 0) {
            bytes_free(&checkpoint);
            assert_int_equal(trainer_checkpoint(trainer, &checkpoint, &history->err), ERR_NONE);
        }
        if (slices == 5 && !slice.report) {
            trainer_free(trainer);
            trainer = NULL;
            setup.checkpoint = checkpoint.data;
            setup.checkpoint_size = checkpoint.size;
            resumed_at = slice.status.fraction;
            setup.events_stored = history->n_events;
            setup.clock_step = slice.status.stopped_by_clock ? slice.status.step : 0;
            slices = 0;
        }
    }
    if (!history->err.code)
        assert_int_equal(trainer_checkpoint(trainer, &history->checkpoint, &history->err),
                         ERR_NONE);
    trainer_free(trainer);
    bytes_free(&checkpoint);
    table_release(setup.source.table);
    train_config_free(&config);
    return history;
}

void history_free(struct history *history)
{
    bytes_free(&history->model);
    bytes_free(&history->checkpoint);
    free(history);
}

void expect_same_run(struct history *a, struct history *b)
{
    assert_int_equal(a->err.code, ERR_NONE);
    assert_int_equal(a->n_events, b->n_events);
    for (size_t i = 0; i < a->n_events; i++) {
        const struct train_event *x = &a->events[i], *y = &b->events[i];
        const double left[] = {x->loss, x->loss_smoothed, x->lr, x->grad_norm, x->val_loss};
        const double right[] = {y->loss, y->loss_smoothed, y->lr, y->grad_norm, y->val_loss};
        assert_true(x->type == y->type && x->epoch == y->epoch && x->step == y->step);
        assert_memory_equal(left, right, sizeof left);
    }
    assert_int_equal(a->status.best_epoch, b->status.best_epoch);
    assert_true(a->status.initial_loss == b->status.initial_loss);
    assert_int_equal(a->model.size, b->model.size);
    assert_memory_equal(a->model.data, b->model.data, a->model.size);
    history_free(a);
    history_free(b);
}
