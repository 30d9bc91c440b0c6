/* --memory. Sizes come from the daemon's own reckoning, which one test holds to the truth. */
#include "tests/support/client_steps.h"

#include <unistd.h>

#define PLAIN "'target':'species','optimizer':'adam','batch_size':8,"
#define LARGE PLAIN "'model':{'hidden':[256,256]},'epochs':900000"
#define MIDDLING PLAIN "'model':{'hidden':[192,192]},'epochs':900000"
#define SMALL PLAIN "'model':'linear','epochs':2"

static const char *dataset;

static double reserved(void)
{
    return metric("descentd_training_memory_bytes");
}

static double bytes_for(const char *fields)
{
    const char *job = submit(dataset, fields);
    double bytes = reserved();
    control(job, "cancel", 200);
    assert_true(bytes > 0 && reserved() == 0);
    return bytes;
}

static void restart_with(double bytes)
{
    daemon_stop();
    daemon_start(LIST("--memory", format("%.0f", bytes)));
}

static int start(void **state)
{
    daemon_setup(state);
    dataset = upload_penguins();
    return 0;
}

static void await_status(const char *job, const char *status)
{
    while (strcmp(text_at(get("/v1/jobs/%s", job), "status"), status) != 0)
        usleep(5000);
}

static void assert_waits(const char *job)
{
    await_status(job, "queued");
    assert_contains(dump(at(get("/v1/jobs/%s", job), "notices")), "waiting_for_memory");
}

static void a_job_that_can_never_fit_is_refused_and_leaves_nothing(void **state)
{
    (void)state;
    restart_with(bytes_for(LARGE) - 1);
    size_t files = daemon_files();
    assert_problem(post_job(dataset, LARGE, 422), "out_of_range", "model", "--memory");
    assert_int_equal(daemon_files(), files);
    train(dataset, SMALL);
}

static void a_job_waits_for_room_and_a_small_one_passes_it(void **state)
{
    (void)state;
    restart_with(1.5 * bytes_for(LARGE));
    const char *first = submit(dataset, LARGE), *second = submit(dataset, LARGE);
    train(dataset, SMALL);
    assert_waits(second);
    assert_json(get("/v1/jobs/%s", second), "started_at", "null");
    control(first, "pause", 200);
    await_new_epoch(second);
}

static void younger_jobs_give_way_to_one_that_waits_and_lose_nothing(void **state)
{
    (void)state;
    double large = bytes_for(LARGE), middling = bytes_for(MIDDLING);
    assert_true(middling < large && large < 2 * middling);
    restart_with(2 * middling);
    const char *first = submit(dataset, MIDDLING), *waiting = submit(dataset, LARGE);
    const char *younger = submit(dataset, MIDDLING);
    await_new_epoch(younger);
    assert_waits(waiting);

    control(first, "cancel", 200);
    await_new_epoch(waiting);
    assert_waits(younger);
    assert_true(reserved() == large);
    get("/v1/jobs/%s/model", younger);

    control(waiting, "cancel", 200);
    await_new_epoch(younger);
    size_t epochs = (size_t)number_at(control(younger, "cancel", 200), "progress.epoch");
    assert_same_epochs(
        younger, train(dataset, format(PLAIN "'model':{'hidden':[192,192]},'epochs':%zu", epochs)),
        epochs);
}

static void shared_features_count_once(void **state)
{
    (void)state;
    double alone = bytes_for(MIDDLING);
    submit(dataset, MIDDLING);
    const char *sharing = submit(dataset, MIDDLING);
    assert_true(reserved() > alone && reserved() < 2 * alone);
    control(sharing, "cancel", 200);
    submit(dataset, MIDDLING ",'seed':1");
    assert_true(reserved() == 2 * alone);
}

static void after_a_restart_with_less_no_job_is_lost(void **state)
{
    (void)state;
    double large = bytes_for(LARGE);
    const char *first = submit(dataset, LARGE), *second = submit(dataset, LARGE);
    await_new_epoch(second);
    restart_with(large);
    await_new_epoch(first);
    assert_waits(second);
    restart_with(large / 2);
    assert_waits(first);
    train(dataset, SMALL);
    restart_with(2 * large);
    await_new_epoch(first);
    await_new_epoch(second);
}

static void assert_takes_about_what_is_reckoned(const char *table, const char *fields)
{
    skip_if_sanitized();
    daemon_stop();
    daemon_start(NULL);
    /* So that the daemon's code and the table's pages, which are not the job's, are resident. */
    train(table, "'target':'species','model':'mlp','epochs':1");
    double before = (double)daemon_megabytes();
    const char *job =
        submit(table, format("'target':'species','optimizer':'adam','epochs':900000,%s", fields));
    double megabytes = reserved() / (1 << 20);
    await_new_epoch(job);
    control(job, "pause", 200);
    double peak = (double)daemon_peak_megabytes() - before;
    if (peak > megabytes || peak < megabytes / 2)
        fail_msg("it was reckoned at %.0f MiB and took %.0f", megabytes, peak);
}

static void a_wide_model_and_a_large_batch_take_about_what_is_reckoned(void **state)
{
    (void)state;
    assert_takes_about_what_is_reckoned(dataset, "'model':{'hidden':[2048,2048]}");
    const char *rows = strchr(file_text(PENGUINS), '\n') + 1, *table = file_text(PENGUINS);
    for (int copy = 0; copy < 30; copy++)
        table = format("%s%s", table, rows);
    assert_takes_about_what_is_reckoned(upload(table),
                                        "'model':{'hidden':[400,400]},'batch_size':'full'");
}

static void a_sweep_with_room_for_one_trial_at_a_time_finds_the_same_winner(void **state)
{
    (void)state;
    const char *body =
        quoted("{'job':{'dataset':'%s'," PLAIN "'model':{'hidden':[64,64]},'epochs':9},"
               "'space':{'optimizer.lr':{'log':[1e-4,0.1]}},'trials':6}",
               dataset);
    const json_t *best[2];
    for (size_t i = 0; i < COUNT(best); i++) {
        const char *sweep =
            text_at(CALL(.path = "/v1/sweeps", .expect = 202, .body = body)->json, "id");
        best[i] = at(get("/v1/sweeps/%s?wait=true", sweep), "leaderboard.0");
        if (i)
            assert_contains(dump(get("/v1/jobs?sweep=%s", sweep)), "waiting_for_memory");
        else
            restart_with(bytes_for(PLAIN "'model':{'hidden':[64,64]},'epochs':900000"));
    }
    assert_same_json(at(best[0], "params"), at(best[1], "params"));
    assert_same_json(at(best[0], "val_loss"), at(best[1], "val_loss"));
}

#define MEMORY_TEST(test) cmocka_unit_test_setup_teardown(test, start, daemon_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        MEMORY_TEST(a_job_that_can_never_fit_is_refused_and_leaves_nothing),
        MEMORY_TEST(a_job_waits_for_room_and_a_small_one_passes_it),
        MEMORY_TEST(younger_jobs_give_way_to_one_that_waits_and_lose_nothing),
        MEMORY_TEST(shared_features_count_once),
        MEMORY_TEST(after_a_restart_with_less_no_job_is_lost),
        MEMORY_TEST(a_sweep_with_room_for_one_trial_at_a_time_finds_the_same_winner),
        MEMORY_TEST(a_wide_model_and_a_large_batch_take_about_what_is_reckoned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
