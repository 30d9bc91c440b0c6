/* A job's course: its events, budgets, kept model and checkpoints. */
#include "tests/support/history.h"
#include "tests/support/threads.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { STEPS_PER_EPOCH = 5 };

static void crashes_change_no_event_and_no_weight_for_any_optimizer_or_schedule(void **state)
{
    for (size_t o = 0; optimizer_variant(o); o++) {
        for (size_t s = 0; schedule_variant(s); s++) {
            struct train_config config = history_job();
            config.epochs = 12;
            config.optimizer = settings_default(optimizer_variant, o);
            config.schedule = settings_default(schedule_variant, s);
            config.dropout = 0.1;
            config.log_every = 3;
            config.patience = 8;
            config.keep = (o + s) % 2 ? KEEP_BEST : KEEP_LAST;
            expect_same_run(history_train(config, false, NULL),
                            history_train(config, true, *state));
        }
    }
}

static void a_damaged_checkpoint_is_refused(void **state)
{
    (void)state;
    struct error err;
    struct train_config config = history_job();
    struct trainer_setup setup = {.config = &config, .source.table = history_table()};
    struct trainer *trainer;
    struct slice slice;
    struct bytes file = {0};
    assert_int_equal(history_resolve(&config, setup.source.table, &err), ERR_NONE);
    assert_int_equal(trainer_create(&setup, &trainer, &err), ERR_NONE);
    assert_int_equal(trainer_advance(trainer, 10, NULL, &slice, &err), ERR_NONE);
    assert_int_equal(trainer_checkpoint(trainer, &file, &err), ERR_NONE);
    trainer_free(trainer);

    setup.checkpoint = file.data;
    setup.checkpoint_size = file.size;
    config.hidden[0] = 32;
    assert_int_equal(trainer_create(&setup, &trainer, &err), ERR_NONE);
    assert_int_equal(trainer_advance(trainer, 10, NULL, &slice, &err), ERR_DAMAGED);
    trainer_free(trainer);
    file.data[file.size / 2] ^= 1;
    assert_int_equal(trainer_create(&setup, &trainer, &err), ERR_DAMAGED);
    bytes_free(&file);
    table_release(setup.source.table);
    train_config_free(&config);
}

static size_t best_epoch(const struct history *history)
{
    size_t best = 0;
    for (size_t i = 1; i < history->n_epochs; i++)
        best = history->val_losses[i] < history->val_losses[best] ? i : best;
    return best + 1;
}

static void keep_chooses_the_best_epoch_or_the_last(void **state)
{
    (void)state;
    struct train_config config = history_job();
    config.epochs = 60;
    struct history *best = history_train(config, false, NULL);
    assert_in_range(best_epoch(best), 1, 59);
    assert_int_equal(best->status.best_epoch, best_epoch(best));
    assert_true(best->final_loss == best->val_losses[best_epoch(best) - 1]);

    config.keep = KEEP_LAST;
    struct history *last = history_train(config, false, NULL);
    assert_int_equal(last->status.best_epoch, 60);
    assert_true(last->final_loss == last->val_losses[59]);
    history_free(best);
    history_free(last);
}

static void early_stopping_waits_for_patience_epochs_without_gain(void **state)
{
    (void)state;
    struct train_config config = history_job();
    config.epochs = 300;
    config.patience = 4;
    struct history *history = history_train(config, false, NULL);
    assert_int_equal(history->n_epochs, best_epoch(history) + 4);
    history_free(history);

    config.min_delta = 100;
    history = history_train(config, false, NULL);
    assert_int_equal(history->n_epochs, 1 + 4);
    history_free(history);
}

static void max_steps_ends_within_an_epoch_and_log_every_counts_across_epochs(void **state)
{
    (void)state;
    struct train_config config = history_job();
    config.max_steps = STEPS_PER_EPOCH + 2;
    config.log_every = 3;
    struct history *history = history_train(config, false, NULL);
    const struct train_event *last = &history->events[history->n_events - 4];
    assert_true(last[0].type == TRAIN_EVENT_STEP && last[0].step == 3 && last[0].epoch == 1);
    assert_true(last[1].type == TRAIN_EVENT_EPOCH && last[1].step == STEPS_PER_EPOCH);
    assert_true(last[2].type == TRAIN_EVENT_STEP && last[2].step == 6 && last[2].epoch == 2);
    assert_true(last[3].type == TRAIN_EVENT_EPOCH && last[3].step == 7 && last[3].epoch == 2);
    assert_true(last[3].grad_norm != last[1].grad_norm);
    assert_false(history->status.stopped_by_clock);
    history_free(history);
}

static void the_step_that_the_clock_stopped_at_repeats_the_run(void **state)
{
    (void)state;
    const double budgets[] = {1e-9, 1e-9, 1e-4, 1e-4, 1e-3, 3e-4};
    for (size_t i = 0; i < COUNT(budgets); i++) {
        struct train_config config = history_job();
        config.epochs = 100000;
        config.max_seconds = budgets[i];
        struct history *timed = history_train(config, i % 2, NULL);
        assert_true(timed->status.stopped_by_clock);
        config.max_seconds = 0;
        config.max_steps = timed->status.step;
        expect_same_run(timed, history_train(config, false, NULL));
    }
}

static void no_epochs_yield_the_initial_model(void **state)
{
    (void)state;
    struct train_config config = history_job();
    config.epochs = 0;
    config.data.validation_fraction = 0;
    struct history *history = history_train(config, false, NULL);
    assert_int_equal(history->n_epochs, 0);
    assert_true(history->model.size > 0 && history->final_loss == history->status.initial_loss);
    history_free(history);
}

static void divergence_names_the_epoch_and_sends_only_finite_losses(void **state)
{
    (void)state;
    for (uint64_t batch = 0; batch <= 17; batch += 17) {
        struct train_config config = history_job();
        config.optimizer = settings_default(optimizer_variant, 0);
        config.optimizer.values[OPTIMIZER_LR] = 1e6;
        config.batch_size = batch;
        config.log_every = 1;
        struct history *history = history_train(config, false, NULL);
        char place[32];
        text_format(place, sizeof place, "in epoch %zu;", history->n_epochs + 1);
        assert_int_equal(history->err.code, ERR_DIVERGED);
        assert_non_null(strstr(history->err.message, place));
        assert_non_null(strstr(history->err.message, "smaller optimizer.lr"));
        for (size_t i = 0; i < history->n_events; i++)
            assert_true(isfinite(history->events[i].loss));
        history_free(history);
    }
}

static void expect_refusal(struct train_config config, const char *field)
{
    struct error err;
    struct table *table = history_table();
    assert_int_not_equal(history_resolve(&config, table, &err), ERR_NONE);
    assert_string_equal(err.field, field);
    table_release(table);
    train_config_free(&config);
}

static void fields_that_do_not_go_together_are_refused_by_name(void **state)
{
    (void)state;
    struct error err;
    struct train_config config = history_job();
    assert_int_equal(variant_find(loss_variant, "cross_entropy", "", &config.loss, &err), ERR_NONE);
    expect_refusal(config, "loss");
    config = history_job();
    config.init = INIT_ZEROS;
    expect_refusal(config, "model.init");
    config = history_job();
    config.hidden[0] = config.hidden[1] = MAX_LAYER_WIDTH;
    expect_refusal(config, "model.hidden");
    config = history_job();
    config.epochs = 500000;
    config.log_every = 1;
    expect_refusal(config, "log_every");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crashes_change_no_event_and_no_weight_for_any_optimizer_or_schedule),
        cmocka_unit_test(a_damaged_checkpoint_is_refused),
        cmocka_unit_test(keep_chooses_the_best_epoch_or_the_last),
        cmocka_unit_test(early_stopping_waits_for_patience_epochs_without_gain),
        cmocka_unit_test(max_steps_ends_within_an_epoch_and_log_every_counts_across_epochs),
        cmocka_unit_test(the_step_that_the_clock_stopped_at_repeats_the_run),
        cmocka_unit_test(no_epochs_yield_the_initial_model),
        cmocka_unit_test(divergence_names_the_epoch_and_sends_only_finite_losses),
        cmocka_unit_test(fields_that_do_not_go_together_are_refused_by_name),
    };
    return cmocka_run_group_tests(tests, threads_start, threads_stop);
}
