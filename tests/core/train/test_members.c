/* Folds, the weights' average, refitting, continuing a job and holding one. */
#include "tests/support/history.h"
#include "tests/support/threads.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static char any_group[] = "ward";

/* Groups give the folds different numbers of steps. */
static struct train_config folded_job(bool grouped)
{
    struct train_config config = history_job();
    config.hidden[0] = config.hidden[1] = 8;
    config.batch_size = 11;
    config.data.validation_folds = 3;
    config.data.validation_group = grouped ? any_group : NULL;
    config.data.scale = SCALE_ROBUST;
    config.embedding = EMBEDDING_BOTH;
    config.input_scale = true;
    config.dropout = 0.1;
    config.average = 0.8;
    return config;
}

static struct model *model_of(const struct history *history)
{
    struct model *model;
    struct error err;
    assert_int_equal(model_load(history->model.data, history->model.size, &model, &err), ERR_NONE);
    return model;
}

/* Frees both. */
static void expect_same_model(struct history *a, struct history *b)
{
    assert_true(a->model.size > 0);
    assert_int_equal(a->model.size, b->model.size);
    assert_memory_equal(a->model.data, b->model.data, a->model.size);
    history_free(a);
    history_free(b);
}

static void neither_crashes_nor_threads_change_a_job_with_folds(void **state)
{
    for (unsigned i = 0; i < 8; i++) {
        struct train_config config = folded_job(i & 1);
        config.refit = i & 2;
        config.log_every = i & 4 ? 4 : 0;
        config.max_steps = i & 4 ? 31 : 0;
        config.schedule = settings_named(schedule_variant, i & 4 ? "cosine" : "plateau");
        expect_same_run(history_train(config, false, NULL), history_train(config, true, *state));
        expect_same_run(history_train(config, false, *state), history_train(config, true, NULL));
    }
}

static void the_clock_stops_folds_at_a_step_that_repeats_the_run(void **state)
{
    for (unsigned i = 0; i < 12; i++) {
        struct train_config config = folded_job(i & 1);
        config.epochs = 100000;
        config.refit = i % 3 == 0;
        config.max_seconds = 1e-9 + i * 1e-4;
        struct history *timed = history_train(config, i & 2, *state);
        assert_true(timed->status.stopped_by_clock);
        config.max_seconds = 0;
        config.max_steps = timed->status.step;
        expect_same_run(timed, history_train(config, false, NULL));
    }
}

/* Folds of one size, so that the mean of their losses is the loss of all rows. */
static void the_final_loss_is_out_of_fold(void **state)
{
    (void)state;
    struct train_config config = folded_job(false);
    config.data.validation_folds = 4;
    config.hidden[0] = config.hidden[1] = 64;
    config.dropout = 0;
    config.keep = KEEP_LAST;
    config.epochs = 150;
    struct history *history = history_train(config, false, NULL);
    const struct train_event *last = &history->events[history->n_events - 1];
    assert_true(fabs(history->final_loss / last->val_loss - 1) < 1e-9);
    /* The target is mostly noise, which only a member that had seen its fold could know. */
    assert_true(last->loss < 0.1 && last->val_loss > 0.9);
    assert_int_equal(history->status.train_rows, 75);
    assert_int_equal(history->status.validation_rows, 25);
    history_free(history);
}

static void a_model_gives_the_mean_of_its_members(void **state)
{
    (void)state;
    struct history *history = history_train(folded_job(false), false, NULL);
    struct model *model = model_of(history);
    const struct members *members = model_members(model);
    assert_int_equal(members->count, 3);
    struct samples row = {.rows = 1, .n_dense = network_shape(model_network(model))->n_dense};
    row.dense = array_alloc_zeroed(row.n_dense, sizeof(float));
    assert_non_null(row.dense);
    struct inference *inference;
    struct outputs out;
    struct error err;
    assert_int_equal(inference_create(model_network(model), 1, &inference, &err), ERR_NONE);
    double each[3];
    for (size_t k = 0; k < 3; k++) {
        inference_run(inference, members->networks[k], &row, 0, 1, NULL, &out, &err);
        each[k] = out.values[0];
    }
    assert_int_equal(inference_run_members(inference, members, &row, 0, 1, NULL, &out, &err), 0);
    assert_true(each[0] != each[1] && each[1] != each[2]);
    assert_true(fabs(out.values[0] - (each[0] + each[1] + each[2]) / 3) < 1e-6);
    inference_free(inference);
    free(row.dense);
    model_release(model);
    history_free(history);
}

static double last_bias(struct train_config config)
{
    struct history *history = history_train(config, false, NULL);
    struct model *model = model_of(history);
    float weights[64], bias;
    network_get_layer(model_network(model), config.n_hidden, weights, &bias);
    model_release(model);
    history_free(history);
    return bias;
}

static void the_average_is_bias_corrected_and_leaves_training_alone(void **state)
{
    (void)state;
    struct train_config config = history_job();
    config.keep = KEEP_LAST;
    double expected = 0;
    for (config.max_steps = 1; config.max_steps <= 7; config.max_steps++)
        expected = 0.9 * expected + 0.1 * last_bias(config);
    config.max_steps = 7;
    config.average = 0.9;
    assert_true(fabs(last_bias(config) / (expected / (1 - pow(0.9, 7))) - 1) < 1e-5);
}

static void a_refit_is_the_job_on_all_rows_for_the_best_epochs(void **state)
{
    (void)state;
    for (uint32_t folds = 0; folds <= 3; folds += 3) {
        struct train_config config = folded_job(false);
        config.data.validation_folds = folds;
        config.epochs = 30;
        struct history *plain = history_train(config, false, NULL);
        config.refit = true;
        struct history *refitted = history_train(config, false, NULL);
        assert_in_range(refitted->status.best_epoch, 1, 29);
        assert_true(refitted->final_loss == plain->final_loss && refitted->n_epochs == 30);
        history_free(plain);

        config.refit = false;
        config.epochs = refitted->status.best_epoch;
        config.data.validation_fraction = config.data.validation_folds = 0;
        expect_same_model(refitted, history_train(config, false, NULL));
    }
}

static void a_refit_takes_no_input_from_the_groups(void **state)
{
    (void)state;
    struct train_config config = folded_job(true);
    config.refit = true;
    struct history *history = history_train(config, false, NULL);
    struct model *model = model_of(history);
    assert_int_equal(vocabulary_find(&model_encoding(model)->names, "ward"), NOT_FOUND);
    assert_int_equal(model_members(model)->count, 1);
    model_release(model);
    history_free(history);
}

static void continuing_a_job_twice_equals_one_long_job(void **state)
{
    for (size_t o = 0; optimizer_variant(o); o++) {
        struct train_config config = o % 2 ? folded_job(o % 4 == 1) : history_job();
        config.optimizer = settings_default(optimizer_variant, o);
        config.keep = KEEP_LAST;
        config.epochs = 2;
        struct history *first = history_train(config, false, NULL);
        struct history *second = history_continue(first, config, true, *state);
        struct history *third = history_continue(second, config, false, NULL);
        config.epochs = 6;
        struct history *whole = history_train(config, false, NULL);
        if (third->val_losses[1] != whole->val_losses[5])
            fail_msg("%s: %.17g is not %.17g", optimizer_variant(o)->name, third->val_losses[1],
                     whole->val_losses[5]);
        assert_true(third->events[third->n_events - 1].loss_smoothed ==
                    whole->events[whole->n_events - 1].loss_smoothed);
        expect_same_model(third, whole);
        history_free(first);
        history_free(second);
    }
}

static void a_job_of_another_shape_cannot_be_continued(void **state)
{
    (void)state;
    struct history *first = history_train(history_job(), false, NULL);
    struct history *second = history_continue(first, folded_job(false), false, NULL);
    assert_int_equal(second->err.code, ERR_INVALID);
    assert_string_equal(second->err.field, "from");
    history_free(first);
    history_free(second);
}

static void a_held_trainer_waits_at_its_epoch(void **state)
{
    struct error err;
    struct train_config config = folded_job(false);
    struct trainer_setup setup = {.config = &config, .source.table = history_table()};
    struct trainer *trainer;
    struct slice slice;
    assert_int_equal(history_resolve(&config, setup.source.table, &err), ERR_NONE);
    assert_int_equal(trainer_create(&setup, &trainer, &err), ERR_NONE);
    const uint64_t holds[] = {2, 2, 5, config.epochs};
    for (size_t i = 0; i < COUNT(holds); i++) {
        trainer_hold_at(trainer, holds[i]);
        assert_int_equal(trainer_advance(trainer, 100, *state, &slice, &err), ERR_NONE);
        assert_int_equal(slice.status.epoch, holds[i]);
        assert_int_equal(slice.status.held, holds[i] < config.epochs);
    }
    assert_non_null(slice.report);
    trainer_free(trainer);
    table_release(setup.source.table);
    train_config_free(&config);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(neither_crashes_nor_threads_change_a_job_with_folds),
        cmocka_unit_test(the_clock_stops_folds_at_a_step_that_repeats_the_run),
        cmocka_unit_test(the_final_loss_is_out_of_fold),
        cmocka_unit_test(a_model_gives_the_mean_of_its_members),
        cmocka_unit_test(the_average_is_bias_corrected_and_leaves_training_alone),
        cmocka_unit_test(a_refit_is_the_job_on_all_rows_for_the_best_epochs),
        cmocka_unit_test(a_refit_takes_no_input_from_the_groups),
        cmocka_unit_test(continuing_a_job_twice_equals_one_long_job),
        cmocka_unit_test(a_job_of_another_shape_cannot_be_continued),
        cmocka_unit_test(a_held_trainer_waits_at_its_epoch),
    };
    return cmocka_run_group_tests(tests, threads_start, threads_stop);
}
