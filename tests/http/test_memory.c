/* --memory. Sizes come from the daemon's own reckoning, which the last test holds to the truth. */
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

static void a_job_takes_about_what_it_is_reckoned_to(void **state)
{
    (void)state;
    skip_if_sanitized();
    double before = (double)daemon_megabytes();
    const char *job = submit(
        dataset,
        "'target':'species','optimizer':'adam','epochs':900000,'model':{'hidden':[2048,2048]}");
    double megabytes = reserved() / (1 << 20);
    await_new_epoch(job);
    control(job, "pause", 200);
    double peak = (double)daemon_peak_megabytes() - before;
    if (peak > megabytes || peak < megabytes / 2)
        fail_msg("it was reckoned at %.0f MiB and took %.0f", megabytes, peak);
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
        MEMORY_TEST(a_job_takes_about_what_it_is_reckoned_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
