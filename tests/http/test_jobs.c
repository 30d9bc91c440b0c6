/* A job's life: pauses, cancels, restarts, lists and deletes. */
#include "tests/support/client_steps.h"

#define QUICK "'target':'species','epochs':2"

/* Ends an endless job, and compares it with one that ran as far without being disturbed. */
static void assert_undisturbed(const char *job, const char *dataset)
{
    await_new_epoch(job);
    const json_t *cancelled = control(job, "cancel", 200);
    size_t epochs = json_array_size(get("/v1/jobs/%s/events?types=epoch", job));
    assert_int_equal(number_at(cancelled, "progress.epoch"), epochs);
    const char *twin = train(dataset, format(ENDLESS_MODEL ",'epochs':%zu", epochs));
    assert_same_epochs(job, twin, epochs);
    assert_same_weights(job, twin);
    assert_same_json(at(cancelled, "notices"), at(get("/v1/jobs/%s", twin), "notices"));
}

static void pauses_change_nothing_in_the_result(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *job = submit(dataset, ENDLESS);
    for (int round = 0; round < 3; round++) {
        assert_json(control(job, "pause", 200), "status", "'paused'");
        const json_t *events = get("/v1/jobs/%s/events?follow=false", job);
        assert_json(last_of(events), "status", "'paused'");
        train(dataset, QUICK);
        assert_json(control(job, "pause", 200), "status", "'paused'");
        assert_same_json(get("/v1/jobs/%s/events?follow=false", job), events);
        control(job, "resume", 200);
        await_new_epoch(job);
    }
    assert_undisturbed(job, dataset);
}

static void a_cancelled_job_ends_its_stream_and_keeps_its_model(void **state)
{
    (void)state;
    const char *job = submit(upload_penguins(), ENDLESS);
    struct reply *stream = OPEN_CALL(.path = format("/v1/jobs/%s/events", job), .expect = 200);
    client_await(stream, 0, "epoch");
    const char *predict = format("/v1/jobs/%s/predict", job);
    CALL(.path = predict, .expect = 200, .body = file_text(PENGUINS));

    assert_json(control(job, "cancel", 200), "status", "'cancelled'");
    assert_true(client_finish(stream)->complete);
    assert_json(last_of(stream->json), "status", "'cancelled'");
    CALL(.path = predict, .expect = 200, .body = file_text(PENGUINS));
    assert_problem(CALL(.path = format("/v1/jobs/%s?wait=true", job), .expect = 409), "wrong_state",
                   NULL, "cancelled");
    control(job, "cancel", 200);
    control(job, "pause", 409);
    control(job, "resume", 409);
}

static double seconds_trained(const char *const *jobs, size_t count)
{
    double seconds = 0;
    for (size_t i = 0; i < count; i++)
        seconds += number_at(get("/v1/jobs/%s", jobs[i]), "train_seconds");
    return seconds;
}

/* With equal shares, the twenty would train twenty times as long as it does. */
static void a_short_job_passes_twenty_long_ones_that_came_just_before(void **state)
{
    (void)state;
    daemon_start(LIST("--threads", "1"));
    const char *dataset = upload_penguins(), *long_jobs[20];
    for (size_t i = 0; i < COUNT(long_jobs); i++)
        long_jobs[i] = submit(dataset, ENDLESS);
    double before = seconds_trained(long_jobs, COUNT(long_jobs));
    const char *short_job = train(dataset, ENDLESS ",'max_seconds':0.5");
    double meanwhile = seconds_trained(long_jobs, COUNT(long_jobs)) - before;
    assert_true(meanwhile > 0 && meanwhile < 5 * seconds_trained(&short_job, 1));
    control(short_job, "cancel", 409);
}

static void a_finished_job_gives_the_same_answer_each_time(void **state)
{
    (void)state;
    const char *job = train(upload_penguins(), QUICK);
    for (const char *const *part = LIST("", "?wait=true", "/events", "/model"); *part; part++)
        assert_same_json(get("/v1/jobs/%s%s", job, *part), get("/v1/jobs/%s%s", job, *part));
}

static const char *all_about(const char *job, const char *dataset)
{
    const struct reply *predicted = CALL(.path = format("/v1/jobs/%s/predict", job), .expect = 200,
                                         .body = file_text(PENGUINS));
    return format("%s %s %s %s %s", dump(get("/v1/jobs/%s", job)),
                  dump(get("/v1/jobs/%s/events", job)), dump(get("/v1/datasets/%s", dataset)),
                  dump(get("/v1/datasets/%s/rows", dataset)), predicted->text);
}

static void what_was_acknowledged_is_there_after_a_stop_or_a_kill(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    void (*const ends[])(void) = {daemon_kill, daemon_stop};
    double seq = 0;
    for (size_t i = 0; i < COUNT(ends); i++) {
        const char *job = train(dataset, "'target':'sex','epochs':3");
        const json_t *events = get("/v1/jobs/%s/events", job);
        assert_true(number_at(events, "0.seq") > seq);
        seq = number_at(last_of(events), "seq");
        const char *before = all_about(job, dataset);
        ends[i]();
        daemon_start(NULL);
        assert_string_equal(all_about(job, dataset), before);
        /* Its numbers must stay used even so. */
        CALL(.path = format("/v1/jobs/%s", job), .expect = 204, .method = "DELETE");
        ends[i]();
        daemon_start(NULL);
    }
}

static void a_running_job_goes_on_after_a_stop_or_a_kill_and_a_paused_one_waits(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *paused = submit(dataset, ENDLESS);
    await_new_epoch(paused);
    control(paused, "pause", 200);
    const char *running = submit(dataset, ENDLESS);
    void (*const ends[])(void) = {daemon_kill, daemon_stop, daemon_kill};
    for (size_t i = 0; i < COUNT(ends); i++) {
        await_new_epoch(running);
        ends[i]();
        daemon_start(NULL);
    }
    assert_undisturbed(running, dataset);
    assert_json(get("/v1/jobs/%s", paused), "status", "'paused'");
    control(paused, "resume", 200);
    assert_undisturbed(paused, dataset);
}

static void lists_are_newest_first_in_pages_and_filter(void **state)
{
    (void)state;
    const char *penguins = upload_penguins();
    const char *line = upload("x,y\n1,2.5\n2,4.5\n3,6.25\n");
    const char *a = train(penguins, QUICK);
    const char *b = train(line, "'target':'y','epochs':1");
    const char *c = submit(penguins, ENDLESS);
    control(c, "pause", 200);

    const json_t *page = get("/v1/jobs?limit=2");
    assert_string_equal(page_ids(page), format("%s %s ", c, b));
    page = get("/v1/jobs?limit=2&after=%s", text_at(page, "next"));
    assert_same_json(at(page, "data.0"), get("/v1/jobs/%s", a));
    assert_json(page, "next", "null");
    assert_string_equal(page_ids(get("/v1/jobs?status=succeeded")), format("%s %s ", b, a));
    assert_string_equal(page_ids(get("/v1/jobs?dataset=%s", penguins)), format("%s %s ", c, a));

    page = get("/v1/datasets?limit=1");
    assert_string_equal(page_ids(page), format("%s ", line));
    page = get("/v1/datasets?limit=1&after=%s", text_at(page, "next"));
    assert_string_equal(page_ids(page), format("%s ", penguins));
    assert_json(page, "next", "null");
    assert_problem(CALL(.path = "/v1/jobs?status=runing", .expect = 422), "unknown_name", "status",
                   "\"running\"");
    assert_problem(CALL(.path = "/v1/jobs?limit=0", .expect = 422), "out_of_range", "limit",
                   "1000");
}

static void deleting_spares_unfinished_work_and_frees_the_rest(void **state)
{
    (void)state;
    size_t files = daemon_files();
    const char *dataset = upload_penguins();
    const char *job = submit(dataset, ENDLESS);
    const char *dataset_path = format("/v1/datasets/%s", dataset);
    const char *job_path = format("/v1/jobs/%s", job);
    await_new_epoch(job);
    CALL(.path = dataset_path, .expect = 409, .method = "DELETE");
    CALL(.path = job_path, .expect = 409, .method = "DELETE");
    assert_true(number_at(control(job, "cancel", 200), "bytes") > 256 * 256);

    CALL(.path = dataset_path, .expect = 204, .method = "DELETE");
    CALL(.path = dataset_path, .expect = 404);
    CALL(.path = format("%s/predict", job_path), .expect = 200, .body = file_text(PENGUINS));
    assert_problem(post_job(dataset, QUICK, 422), "unknown_name", "dataset", dataset);

    CALL(.path = job_path, .expect = 204, .method = "DELETE");
    CALL(.path = job_path, .expect = 404, .method = "DELETE");
    CALL(.path = format("%s/events", job_path), .expect = 404);
    CALL(.path = format("%s/model", job_path), .expect = 404);
    daemon_stop();
    assert_int_equal(daemon_files(), files);
}

static void a_bad_job_is_refused_at_once(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const struct reply *reply = post_job(dataset, "\n'target':species", 400);
    assert_json(reply->json, "line", "2");
    assert_problem(post_job(dataset, QUICK ",'optimizer':{'lr':-1}", 422), "out_of_range",
                   "optimizer.lr", "above 0");
    assert_problem(post_job(dataset, QUICK ",'ignore':['ilsand']", 422), "unknown_column", "ignore",
                   "\"island\"");
    assert_contains(post_job(dataset, ENDLESS ",'log_every':1", 422)->text, "events");
    assert_contains(post_job(dataset, QUICK ",'model':{'hidden':[65536,65536]}", 422)->text,
                    "model.hidden");
    post_job(dataset, format(QUICK ",'name':'%*s'", 20 << 20, ""), 413);
    assert_json(get("/v1/jobs"), "data", "[]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(pauses_change_nothing_in_the_result),
        DAEMON_TEST(a_cancelled_job_ends_its_stream_and_keeps_its_model),
        FLAGS_TEST(a_short_job_passes_twenty_long_ones_that_came_just_before),
        DAEMON_TEST(a_finished_job_gives_the_same_answer_each_time),
        DAEMON_TEST(what_was_acknowledged_is_there_after_a_stop_or_a_kill),
        DAEMON_TEST(a_running_job_goes_on_after_a_stop_or_a_kill_and_a_paused_one_waits),
        DAEMON_TEST(lists_are_newest_first_in_pages_and_filter),
        DAEMON_TEST(deleting_spares_unfinished_work_and_frees_the_rest),
        DAEMON_TEST(a_bad_job_is_refused_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
