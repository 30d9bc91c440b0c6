#include "tests/support/client_steps.h"

#define SSE "Accept: text/event-stream"

static const char *events_path(const char *job, const char *query)
{
    return format("/v1/jobs/%s/events?%s", job, query);
}

static void assert_in_order(const json_t *events)
{
    for (size_t i = 1; i < json_array_size(events); i++)
        assert_true(number_at(json_array_get(events, i - 1), "seq") <
                    number_at(json_array_get(events, i), "seq"));
}

static void a_reconnect_has_no_gap_and_no_repeat(void **state)
{
    (void)state;
    const char *job = submit(upload_penguins(), ENDLESS);
    json_t *heard = keep_json(json_array());
    double seq = 0;
    for (int round = 0; round < 4; round++) {
        /* An EventSource keeps its URL, so the header must win over the query. */
        struct reply *stream =
            round % 2
                ? OPEN_CALL(.path = events_path(job, "after=1"), .expect = 200,
                            .headers = LIST(SSE, format("Last-Event-ID: %.0f", seq)))
                : OPEN_CALL(.path = events_path(job, format("after=%.0f", seq)), .expect = 200);
        client_await(stream, 0, "epoch");
        client_hang_up(stream);
        json_array_extend(heard, stream->json);
        seq = number_at(last_of(heard), "seq");
    }
    control(job, "cancel", 200);
    json_array_extend(heard, (json_t *)get("/v1/jobs/%s/events?after=%.0f", job, seq));
    assert_same_json(heard, get("/v1/jobs/%s/events", job));
    assert_in_order(heard);

    const char *last = format("Last-Event-ID: %.0f", number_at(last_of(heard), "seq"));
    CALL(.path = events_path(job, ""), .expect = 204, .headers = LIST(SSE, last));
}

static void a_listener_that_does_not_read_holds_nobody_up_and_misses_nothing(void **state)
{
    (void)state;
    enum { EPOCHS = 30000 };
    const char *job =
        submit(upload("x,y\n1,2.5\n2,4.5\n3,6.25\n"),
               format("'target':'y','model':'linear','validation':0,'epochs':%d", EPOCHS));
    struct reply *stalled = OPEN_CALL(.path = events_path(job, "format=csv"), .expect = 200);
    get("/v1/jobs/%s?wait=true", job);
    const char *line = strchr(client_finish(stalled)->text, '\n');
    for (long epoch = 1; epoch <= EPOCHS; epoch++, line = strchr(line + 1, '\n'))
        assert_int_equal(strtol(line + strlen("\n,,") + strlen(job), NULL, 10), epoch);
    assert_string_equal(line, "\n");
}

static void the_four_formats_tell_the_same_story(void **state)
{
    (void)state;
    const char *job =
        train(upload_penguins(),
              "'target':'species','model':'mlp','epochs':3,'log_every':2,'name':'=run'");
    const struct reply *ndjson = CALL(.path = events_path(job, ""), .expect = 200);
    assert_string_equal(reply_header(ndjson, "Content-Type"), "application/x-ndjson");
    const json_t *epochs = events_of_type(ndjson->json, "epoch");
    size_t steps = json_array_size(events_of_type(ndjson->json, "step"));
    assert_int_equal(steps, 7);

    const struct reply *sse =
        CALL(.path = events_path(job, ""), .expect = 200, .headers = LIST(SSE));
    assert_same_json(sse->json, ndjson->json);
    assert_int_equal(occurrences(sse->text, "id: "), json_array_size(sse->json));

    const char *text = CALL(.path = events_path(job, "format=text"), .expect = 200)->text;
    assert_contains(text, format("%.5g", number_at(epochs, "2.loss")));
    assert_contains(text, "[####################] 100%");
    assert_contains(text, format("job %s succeeded", job));

    const char *csv = CALL(.path = events_path(job, "format=csv"), .expect = 200)->text;
    assert_int_equal(occurrences(csv, "\n"), 1 + 3);
    assert_contains(csv, format("\n%s,'=run,3,15,%s,", job, dump(at(epochs, "2.loss"))));
    csv = CALL(.path = events_path(job, "format=csv&types=step"), .expect = 200)->text;
    assert_int_equal(occurrences(csv, "\n"), 1 + steps);
}

static void every_thins_epochs_and_keeps_the_last(void **state)
{
    (void)state;
    const char *job = train(upload_penguins(), "'target':'species','model':'mlp','max_steps':50");
    const json_t *events = get("/v1/jobs/%s/events?every=4&types=epoch,done", job);
    assert_int_equal(json_array_size(events), 4);
    assert_json(events, "0.epoch", "4");
    assert_json(events, "1.epoch", "8");
    assert_json(events, "2.epoch", "10");
    assert_json(events, "3.type", "'done'");
}

static void every_keeps_the_latest_epoch_of_a_job_that_has_not_ended(void **state)
{
    (void)state;
    const char *job = submit(upload_penguins(), ENDLESS);
    const char *path = format("/v1/jobs/%s/events?follow=false&every=500000", job);
    await_new_epoch(job);
    assert_json(last_of(get("%s", path)), "type", "'epoch'");
    const json_t *paused = control(job, "pause", 200);
    const json_t *events = get("%s", path);
    assert_in_order(events);
    assert_same_json(at(last_of(events_of_type(events, "epoch")), "epoch"),
                     at(paused, "progress.epoch"));
}

static void without_follow_a_stream_ends_at_the_present(void **state)
{
    (void)state;
    const char *job = submit(upload_penguins(), ENDLESS);
    await_new_epoch(job);
    assert_json(last_of(get("/v1/jobs/%s/events?follow=false", job)), "type", "'epoch'");
}

static void many_jobs_share_one_connection_until_all_are_done(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *early = train(dataset, "'target':'species','epochs':2");
    train(dataset, "'target':'species','epochs':1");
    const char *late = submit(dataset, ENDLESS);
    struct reply *stream =
        OPEN_CALL(.path = format("/v1/events?jobs=%s,%s", late, early), .expect = 200);
    assert_string_equal(text_at(client_await(stream, 0, "done"), "job"), early);
    control(late, "cancel", 200);
    assert_true(client_finish(stream)->complete);

    json_t *expected = (json_t *)get("/v1/jobs/%s/events", early);
    json_array_extend(expected, (json_t *)get("/v1/jobs/%s/events", late));
    assert_same_json(stream->json, expected);
    CALL(.path = format("/v1/events?jobs=%s,0123456789abcdef", early), .expect = 404);
}

/* A browser has six connections to a host. */
static void seven_jobs_are_watched_on_one_connection_and_an_eighth_is_submitted(void **state)
{
    (void)state;
    daemon_start(LIST("--max-connections", "6"));
    const char *dataset = upload_penguins(), *jobs[7], *ids = NULL;
    for (size_t i = 0; i < COUNT(jobs); i++) {
        jobs[i] = submit(dataset, ENDLESS);
        ids = i ? format("%s,%s", ids, jobs[i]) : jobs[i];
    }
    struct reply *stream =
        OPEN_CALL(.path = format("/v1/events?jobs=%s&types=done", ids), .expect = 200);
    train(dataset, "'target':'species','model':'linear','epochs':1");
    for (size_t i = 0; i < COUNT(jobs); i++) {
        control(jobs[i], "cancel", 200);
        assert_string_equal(text_at(client_await(stream, i, "done"), "job"), jobs[i]);
    }
    assert_true(client_finish(stream)->complete);
}

static void the_bare_stream_has_every_job_from_now_on(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    train(dataset, "'target':'species','epochs':1");
    struct reply *stream = OPEN_CALL(.path = "/v1/events", .expect = 200);
    json_t *expected = keep_json(json_array());
    for (int round = 0; round < 2; round++) {
        const char *job = train(dataset, "'target':'species','epochs':2");
        client_await(stream, json_array_size(expected), "done");
        json_array_extend(expected, (json_t *)get("/v1/jobs/%s/events", job));
    }
    assert_same_json(stream->json, expected);
    client_hang_up(stream);
}

static void a_stream_that_a_stop_cuts_short_does_not_look_complete(void **state)
{
    (void)state;
    struct reply *stream =
        OPEN_CALL(.path = events_path(submit(upload_penguins(), ENDLESS), ""), .expect = 200);
    client_await(stream, 0, "epoch");
    daemon_stop();
    assert_false(client_finish(stream)->complete);
}

static void progress_fills_the_silence_of_a_running_job(void **state)
{
    (void)state;
    const char *job = submit(upload_penguins(), ENDLESS);
    struct reply *stream = OPEN_CALL(.path = events_path(job, "types=progress"), .expect = 200);
    const json_t *progress = client_await(stream, 0, "progress");
    assert_string_equal(text_at(progress, "job"), job);
    assert_json(progress, "epochs", "900000");
    client_hang_up(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(a_reconnect_has_no_gap_and_no_repeat),
        DAEMON_TEST(a_listener_that_does_not_read_holds_nobody_up_and_misses_nothing),
        DAEMON_TEST(the_four_formats_tell_the_same_story),
        DAEMON_TEST(every_thins_epochs_and_keeps_the_last),
        DAEMON_TEST(every_keeps_the_latest_epoch_of_a_job_that_has_not_ended),
        DAEMON_TEST(without_follow_a_stream_ends_at_the_present),
        DAEMON_TEST(many_jobs_share_one_connection_until_all_are_done),
        FLAGS_TEST(seven_jobs_are_watched_on_one_connection_and_an_eighth_is_submitted),
        DAEMON_TEST(the_bare_stream_has_every_job_from_now_on),
        DAEMON_TEST(a_stream_that_a_stop_cuts_short_does_not_look_complete),
        DAEMON_TEST(progress_fills_the_silence_of_a_running_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
