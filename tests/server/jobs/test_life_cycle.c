#include "server/jobs/job.h"
#include "tests/support/rig.h"

#define TINY_ENDLESS "'model':'linear','batch_size':'full','validation':0,'epochs':900000"

static const json_t *last_of(const json_t *events)
{
    return json_array_get(events, json_array_size(events) - 1);
}

static void a_finished_job_reads_the_same_from_memory_and_from_disk(void **state)
{
    (void)state;
    const char *job = rig_submit(rig.penguins, "'target':'sex','epochs':5,'name':'é'", NULL).id;
    json_t *ended = rig_json(service_wait_job, job);
    assert_json(ended, "status", "'succeeded'");
    assert_true(size_at(ended, "metrics.thresholds") && size_at(ended, "notices"));
    json_t *events = rig_events(job);
    assert_json(events, "0.status", "'queued'");
    assert_json(last_of(events), "type", "'done'");
    assert_int_equal(json_array_size(rig_losses(events)), 5);
    assert_int_equal(occurrences(dump(events), "\"notice\""), size_at(ended, "notices"));
    uint64_t model = rig_model_sum(job);

    rig_restart(2);
    assert_same_json(rig_json(service_get_job, job), ended);
    assert_same_json(rig_events(job), events);
    assert_int_equal(rig_model_sum(job), model);
    assert_int_equal(disk_count_files(rig.directory, "files/*.checkpoint"), 1);
}

static void a_failed_job_keeps_its_error(void **state)
{
    (void)state;
    const char *job =
        rig_submit(rig.penguins, "'target':'body_mass_g','optimizer':{'name':'sgd','lr':1e6}", NULL)
            .id;
    json_t *ended = rig_json(service_wait_job, job);
    assert_json(ended, "error.code", "'diverged'");
    assert_json(last_of(rig_events(job)), "error.code", "'diverged'");
    assert_same_json(rig_json(service_get_job, job), ended);
}

static void a_cancelled_job_keeps_its_model_so_far(void **state)
{
    (void)state;
    const char *job = rig_job(ENDLESS);
    rig_await_epoch(job, 2);
    json_t *cancelled = rig_json(service_cancel_job, job);
    assert_json(cancelled, "status", "'cancelled'");
    uint64_t model = rig_model_sum(job);
    rig_restart(2);
    assert_int_equal(rig_model_sum(job), model);
    assert_same_json(rig_json(service_cancel_job, job), cancelled);
    assert_int_equal(rig_call(service_resume_job, job).error.code, ERR_WRONG_STATE);
    assert_int_equal(json_array_size(rig_losses(rig_events(job))), rig_epoch(job));
}

static void a_job_that_never_ran_has_no_model(void **state)
{
    (void)state;
    rig_restart(0);
    const char *job = rig_job(ENDLESS);
    assert_contains(rig_call(service_get_model, job).error.message, "no model yet");
    assert_json(rig_json(service_cancel_job, job), "status", "'cancelled'");
    assert_int_equal(rig_call(service_get_model, job).error.code, ERR_WRONG_STATE);
}

static void orders_are_carried_out_in_turn(void **state)
{
    (void)state;
    rig_function *const orders[] = {service_resume_job, service_pause_job,  service_pause_job,
                                    service_resume_job, service_cancel_job, service_pause_job};
    struct reply replies[COUNT(orders)];
    const char *job = rig_job(ENDLESS);
    for (size_t i = 0; i < COUNT(orders); i++)
        orders[i](rig.service, job, rig_caller(&replies[i]));
    assert_int_equal(rig_await(&replies[5]).error.code, ERR_WRONG_STATE);
    assert_contains("queued running", text_at(replies[0].json, "status"));
    assert_json(replies[1].json, "status", "'paused'");
    assert_json(replies[2].json, "status", "'paused'");
    assert_contains("queued running", text_at(replies[3].json, "status"));
    assert_json(replies[4].json, "status", "'cancelled'");
}

static void a_paused_job_holds_no_memory_and_still_predicts(void **state)
{
    (void)state;
    const char *job = rig_job(ENDLESS);
    rig_await_epoch(job, 1);
    rig_json(service_pause_job, job);
    const struct job *held = job_find(rig.service, job);
    assert_true(!held->engine.trainer && !held->engine.inputs.source.table && !held->kept);
    assert_true(LIST_EMPTY(&rig.service->shares));
    rig_model_sum(job);
}

static void a_running_job_and_a_recent_model_are_answered_from_memory(void **state)
{
    (void)state;
    const char *ended = rig_job("'epochs':1");
    rig_json(service_wait_job, ended);
    rig_restart(2);
    rig_model_sum(ended);
    const char *running = rig_job(ENDLESS);
    rig_await_epoch(running, 1);
    struct reply status, old, young;
    service_get_job(rig.service, running, rig_caller(&status));
    service_get_model(rig.service, ended, rig_caller(&old));
    service_get_model(rig.service, running, rig_caller(&young));
    assert_true(status.json && old.model && young.model);
    model_release(old.model);
    model_release(young.model);
}

static struct features *features_of(const char *job)
{
    rig_await_epoch(job, 1);
    return share_features(&job_find(rig.service, job)->sharer);
}

static void jobs_with_one_encoding_share_their_features_and_not_their_fate(void **state)
{
    (void)state;
    const char *alone = rig_job("'epochs':3");
    rig_json(service_wait_job, alone);
    const char *first = rig_job(ENDLESS), *second = rig_job(ENDLESS ",'optimizer':'sgd'");
    const char *other = rig_job(ENDLESS ",'seed':1");
    struct features *shared = features_of(first);
    assert_non_null(shared);
    assert_ptr_equal(features_of(second), shared);
    assert_ptr_equal(job_find(rig.service, second)->engine.shared, shared);
    assert_ptr_not_equal(features_of(other), shared);

    /* It is short, and ends behind three that never do. */
    const char *sharing = rig_job("'epochs':3");
    rig_json(service_cancel_job, first);
    assert_same_json(at(rig_json(service_wait_job, sharing), "notices"),
                     at(rig_json(service_get_job, alone), "notices"));
    assert_int_equal(rig_model_sum(sharing), rig_model_sum(alone));
}

static void nothing_is_acknowledged_before_it_is_committed(void **state)
{
    (void)state;
    struct reply submitted, paused;
    const char *job = rig_job(ENDLESS);
    rig_await_epoch(job, 1);
    disk.stalled = true;
    rig_start_submit(rig.penguins, "'target':'species'", NULL, &submitted);
    service_pause_job(rig.service, job, rig_caller(&paused));
    rig_run_for(0.1);
    assert_false(submitted.arrived || paused.arrived);
    assert_string_not_equal(text_at(rig_json(service_get_job, job), "status"), "paused");
    disk.stalled = false;
    assert_json(rig_await(&paused).json, "status", "'paused'");
    assert_non_null(rig_await(&submitted).id);
}

static void training_goes_on_while_events_commit_until_the_writer_lags(void **state)
{
    (void)state;
    struct upload *tiny = rig_upload("x,y\n1,2.5\n2,4.5\n4,8.5\n", "");
    const char *job = rig_submit(tiny->id, "'target':'y'," TINY_ENDLESS, tiny).id;
    json_t *events = keep_json(json_array());
    struct cursor *cursor =
        rig_cursor((struct cursor_request){.jobs = &job, .n_jobs = 1, .follow = true});
    disk.stalled = true;
    const struct job *held = job_find(rig.service, job);
    while (held->phase != JOB_BETWEEN)
        rig_turn();
    assert_int_equal(rig_read(cursor, events, SIZE_MAX, false), CURSOR_WAIT);
    assert_in_range(rig_epoch(job) - (double)json_array_size(rig_losses(events)), 5000, 50000);

    double reached = rig_epoch(job);
    disk.stalled = false;
    rig_await_epoch(job, reached + 1);
    rig_json(service_cancel_job, job);
    assert_int_equal(rig_read(cursor, events, SIZE_MAX, true), CURSOR_END);
    assert_int_equal(json_array_size(rig_losses(events)), rig_epoch(job));
    cursor_close(cursor);
}

static void a_job_outlasts_a_disk_that_fails_for_a_while(void **state)
{
    (void)state;
    const char *job = rig_job(ENDLESS);
    const struct job *held = job_find(rig.service, job);
    disk.full = true;
    while (held->journal.state != JOURNAL_FAILED)
        rig_turn();
    assert_int_not_equal(rig_call(service_pause_job, job).error.code, ERR_NONE);
    assert_int_not_equal(rig_submit(rig.penguins, "'target':'species'", NULL).error.code, ERR_NONE);
    disk.full = false;
    while (held->journal.state == JOURNAL_FAILED)
        rig_turn();
    rig_await_epoch(job, rig_epoch(job) + 2);
    rig_json(service_cancel_job, job);
    assert_int_equal(json_array_size(rig_losses(rig_events(job))), rig_epoch(job));
}

static void a_wait_ends_when_it_is_abandoned_or_the_service_stops(void **state)
{
    (void)state;
    struct reply abandoned, patient;
    const char *job = rig_job(ENDLESS);
    service_wait_job(rig.service, job, rig_caller(&patient));
    service_wait_job(rig.service, job, rig_caller(&abandoned));
    service_abandon_wait(rig.service, job, &abandoned);
    assert_true(abandoned.error.code && !patient.arrived);
    service_stop(rig.service);
    assert_contains(patient.error.message, "stopping");
}

static void a_job_stopped_by_the_clock_has_a_config_that_repeats_it(void **state)
{
    (void)state;
    const char *timed = rig_job(ENDLESS ",'max_seconds':0.05");
    rig_json(service_wait_job, timed);
    json_t *config = json_object_get(rig_json(service_get_job, timed), "config");
    assert_true(number_at(config, "max_steps") > 0);
    assert_false(json_is_number(json_object_get(config, "max_seconds")));
    json_object_del(config, "dataset");
    char *fields = dump(config);
    fields[strlen(fields) - 1] = '\0';
    const char *again = rig_submit(rig.penguins, fields + 1, NULL).id;
    assert_same_json(rig_losses(rig_events(again)), rig_losses(rig_events(timed)));
    assert_int_equal(rig_model_sum(again), rig_model_sum(timed));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_finished_job_reads_the_same_from_memory_and_from_disk),
        RIG_TEST(a_failed_job_keeps_its_error),
        RIG_TEST(a_cancelled_job_keeps_its_model_so_far),
        RIG_TEST(a_job_that_never_ran_has_no_model),
        RIG_TEST(orders_are_carried_out_in_turn),
        RIG_TEST(a_paused_job_holds_no_memory_and_still_predicts),
        RIG_TEST(a_running_job_and_a_recent_model_are_answered_from_memory),
        RIG_TEST(jobs_with_one_encoding_share_their_features_and_not_their_fate),
        RIG_TEST(nothing_is_acknowledged_before_it_is_committed),
        RIG_TEST(training_goes_on_while_events_commit_until_the_writer_lags),
        RIG_TEST(a_job_outlasts_a_disk_that_fails_for_a_while),
        RIG_TEST(a_wait_ends_when_it_is_abandoned_or_the_service_stops),
        RIG_TEST(a_job_stopped_by_the_clock_has_a_config_that_repeats_it),
    };
    return rig_run_tests(tests);
}
