/* What a sweep shares between its trials, and how it bears a slow or failing disk. */
#include "server/jobs/job.h"
#include "tests/support/rig.h"

#define TUNING "'space':{'optimizer.lr':{'log':[1e-4,0.1]}},'trials':14"

static const char *start_with(const char *job, const char *members)
{
    struct sweep_request request;
    struct reply reply = {0};
    const json_t *json = parse(
        quoted("{'job':{'dataset':'%s','target':'species',%s},%s}", rig.penguins, job, members));
    assert_int_equal(sweep_request_from_json(json, &request, &reply.error), ERR_NONE);
    service_submit_sweep(rig.service, &request, NULL, &(struct idempotency){0}, rig_caller(&reply));
    assert_int_equal(rig_await(&reply).error.code, ERR_NONE);
    return reply.id;
}

static const char *start(const char *members)
{
    return start_with("'model':{'hidden':[8]},'epochs':9", members);
}

static const char *scores_of(const json_t *sweep)
{
    struct bytes text = {0};
    assert_json(sweep, "status", "'succeeded'");
    for (size_t i = 0; i < size_at(sweep, "history"); i++) {
        const json_t *row = json_array_get(at(sweep, "history"), i);
        bytes_printf(&text, "%s %s %s\n", dump(at(row, "params")), dump(at(row, "epochs")),
                     dump(at(row, "val_loss")));
    }
    return keep_text(&text);
}

/* One at a time, each trial has ended before the next is made. */
static void features_are_fitted_once_and_let_go_at_the_end(void **state)
{
    (void)state;
    for (const char *const *preset = LIST("textbook", "recipe"); *preset; preset++) {
        const char *id = start_with(format("'preset':'%s','epochs':1", *preset),
                                    "'space':{'optimizer.lr':[0.01,0.02,0.03]},'parallelism':1");
        rig_json(service_wait_sweep, id);
        assert_true(LIST_EMPTY(&rig.service->shares));
        struct model *first = rig_call(service_get_model, format("%s-000", id)).model;
        struct model *last = rig_call(service_get_model, format("%s-002", id)).model;
        assert_ptr_equal(model_encoding(first), model_encoding(last));
        model_release(first);
        model_release(last);
    }
}

static void a_cursor_takes_in_new_trials_and_no_other_job_and_ends_with_the_sweep(void **state)
{
    (void)state;
    const char *other = rig_job(ENDLESS), *id = start(TUNING);
    struct cursor_request wanted = {.jobs = &id, .n_jobs = 1, .is_sweep = true, .follow = true};
    json_t *live = keep_json(json_array()), *stored = keep_json(json_array());
    struct cursor *cursor = rig_cursor(wanted);
    assert_int_equal(rig_read(cursor, live, SIZE_MAX, true), CURSOR_END);
    cursor_close(cursor);
    assert_json(rig_json(service_get_sweep, id), "status", "'succeeded'");
    assert_int_equal(occurrences(dump(live), "\"done\""), 14);
    assert_int_equal(occurrences(dump(live), other), 0);

    rig_json(service_cancel_job, other);
    rig_restart(2);
    cursor = rig_cursor(wanted);
    assert_int_equal(rig_read(cursor, stored, SIZE_MAX, true), CURSOR_END);
    cursor_close(cursor);
    assert_same_json(stored, live);
}

static void restarts_and_a_disk_that_fails_for_a_moment_change_nothing(void **state)
{
    (void)state;
    const char *calm = scores_of(rig_json(service_wait_sweep, start(TUNING)));
    const char *id = start(TUNING);
    /* Its first trials are being resolved, so it is their write that fails. */
    disk.full = true;
    while (!uv_is_active((uv_handle_t *)&rig.service->retry))
        rig_turn();
    assert_json(rig_json(service_get_sweep, id), "history", "[]");
    assert_int_not_equal(rig_call(service_cancel_sweep, id).error.code, ERR_NONE);
    disk.full = false;
    for (unsigned threads = 1; threads <= 3; threads++) {
        while (number_at(rig_json(service_get_sweep, id), "progress.finished") < 3 * threads)
            rig_turn();
        rig_restart(threads);
    }
    assert_string_equal(scores_of(rig_json(service_wait_sweep, id)), calm);
}

/* The sweep holds one set of features, so the middle trial's are gone when it is resumed. */
static void a_trial_that_is_resumed_at_a_rung_keeps_no_job_waiting_for_features(void **state)
{
    (void)state;
    const char *id = start_with("'model':{'hidden':[8]},'batch_size':1,'epochs':900000",
                                "'space':{'scale':['standard','robust','none']},"
                                "'search':'grid','rungs':[200]");
    const char *first = format("%s-000", id), *middle = format("%s-001", id),
               *last = format("%s-002", id);
    while (!job_find(rig.service, last))
        rig_turn();
    struct reply paused[2] = {0};
    service_pause_job(rig.service, first, rig_caller(&paused[0]));
    service_pause_job(rig.service, last, rig_caller(&paused[1]));
    rig_await(&paused[0]);
    rig_await(&paused[1]);
    while (!job_find(rig.service, middle)->held)
        rig_turn();
    rig_json(service_pause_job, middle);
    rig_json(service_resume_job, last);
    rig_await_epoch(last, rig_epoch(last) + 1);
    rig_call(service_cancel_job, last);
    rig_json(service_resume_job, middle);

    const char *job = rig_job("'model':'linear','scale':'robust','epochs':1");
    assert_json(rig_json(service_wait_job, job), "status", "'succeeded'");
    while (!job_find(rig.service, middle)->held)
        rig_turn();
    assert_int_equal(rig_epoch(middle), 200);
    rig_json(service_cancel_job, first);
    rig_await_epoch(middle, 201);
}

static void a_grid_skips_the_same_repeats_after_a_restart(void **state)
{
    (void)state;
    const char *id = start(
        "'space':{'optimizer':['sgd','adam'],'optimizer.beta1':[0.5,0.6,0.7]},'parallelism':1");
    rig_restart(1);
    const json_t *sweep = rig_json(service_wait_sweep, id);
    assert_int_equal(size_at(sweep, "history"), 4);
    assert_json(sweep, "history.3.params", "{'optimizer.name':'adam','optimizer.beta1':0.7}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(features_are_fitted_once_and_let_go_at_the_end),
        RIG_TEST(a_cursor_takes_in_new_trials_and_no_other_job_and_ends_with_the_sweep),
        RIG_TEST(a_grid_skips_the_same_repeats_after_a_restart),
        RIG_TEST(restarts_and_a_disk_that_fails_for_a_moment_change_nothing),
        RIG_TEST(a_trial_that_is_resumed_at_a_rung_keeps_no_job_waiting_for_features),
    };
    return rig_run_tests(tests);
}
