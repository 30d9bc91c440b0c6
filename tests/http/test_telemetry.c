/* The log and /metrics. */
#include "tests/support/client_steps.h"
#include "tests/support/schema.h"

#include <fcntl.h>
#include <unistd.h>

#define QUICK "'target':'species','optimizer':'adam','epochs':2"
#define TOKEN "0123456789abcdef"

/* It stops the daemon, so that every line is there. */
static const json_t *logged(const char *event)
{
    daemon_stop();
    json_t *lines = keep_json(json_array());
    for (char *rest = format("%s", daemon_log()); *rest;) {
        json_t *line = parse(strsep(&rest, "\n"));
        assert_schema(schema_named("Time"), at(line, "time"));
        if (strcmp(text_at(line, "event"), event) == 0)
            json_array_append(lines, line);
    }
    return lines;
}

static void each_request_has_one_line(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    get("/v1/datasets/%s/rows?limit=1", dataset);
    post_job(dataset, "'target':'nothing'", 422);
    CALL(.path = "/nowhere%0A%1B", .expect = 404);
    struct reply *listener = OPEN_CALL(.path = "/v1/events", .expect = 200);

    const json_t *lines = logged("request");
    client_hang_up(listener);
    assert_int_equal(json_array_size(lines), 5);
    assert_json(lines, "0.client", "'127.0.0.1'");
    assert_json(lines, "0.method", "'POST'");
    assert_json(lines, "0.status", "201");
    assert_string_equal(text_at(lines, "0.location"), format("/v1/datasets/%s", dataset));
    assert_true(number_at(lines, "0.received") >= strlen(file_text(PENGUINS)) &&
                number_at(lines, "0.ms") > 0);
    assert_string_equal(text_at(lines, "1.path"), format("/v1/datasets/%s/rows", dataset));
    assert_null(json_object_get(at(lines, "1"), "ended"));
    assert_json(lines, "2.code", "'unknown_column'");
    assert_json(lines, "3.status", "404");
    assert_json(lines, "4.ended", "'early'");
}

static void each_change_of_a_job_has_one_line(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *job = submit(dataset, ENDLESS);
    await_new_epoch(job);
    control(job, "pause", 200);
    control(job, "cancel", 200);
    const char *failing =
        submit(dataset, "'target':'body_mass_g','optimizer':{'name':'sgd','lr':1e6}");
    CALL(.path = format("/v1/jobs/%s?wait=true", failing), .expect = 409);

    const json_t *lines = logged("job");
    static const char *const statuses[] = {"queued", "running", "paused", "cancelled",
                                           "queued", "running", "failed"};
    assert_int_equal(json_array_size(lines), COUNT(statuses));
    for (size_t i = 0; i < COUNT(statuses); i++) {
        assert_string_equal(text_at(json_array_get(lines, i), "status"), statuses[i]);
        assert_string_equal(text_at(json_array_get(lines, i), "job"), i < 4 ? job : failing);
    }
    assert_json(last_of(lines), "code", "'diverged'");
}

static void no_token_or_ticket_is_logged_wherever_a_client_puts_it(void **state)
{
    (void)state;
    daemon_start(LIST("--token", TOKEN));
    const char *const *bearer = LIST("Authorization: Bearer " TOKEN);
    const char *ticket = text_at(
        CALL(.path = "/v1/tickets", .method = "POST", .expect = 201, .headers = bearer)->json,
        "ticket");
    CALL(.path = format("/v1/events?follow=false&ticket=%s", ticket), .expect = 200);
    CALL(.path = format("/v1/events&ticket=%s", ticket), .expect = 401);
    CALL(.path = format("/v1/events%%3Fticket=%s", ticket), .expect = 404, .headers = bearer);
    CALL(.path = "/v1/jobs?token=" TOKEN, .expect = 422, .headers = bearer);
    CALL(.path = "/v1/jobs/" TOKEN, .expect = 404, .headers = bearer);
    CALL(.path = "/v1/jobs/" TOKEN, .expect = 401);
    const char *metrics = CALL(.path = "/metrics", .expect = 200, .headers = bearer)->text;

    assert_int_equal(json_array_size(logged("request")), 8);
    for (const char *const *secret = LIST(TOKEN, strrchr(ticket, '.')); *secret; secret++)
        assert_true(!strstr(daemon_log(), *secret) && !strstr(metrics, *secret));
}

static void at_the_level_of_errors_a_good_run_logs_nothing(void **state)
{
    (void)state;
    daemon_start(LIST("--log-level", "error"));
    train(upload_penguins(), QUICK);
    daemon_stop();
    assert_string_equal(daemon_log(), "");
}

static void a_log_that_nobody_reads_holds_up_neither_requests_nor_the_stop(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    daemon_start_logging_to(ends[1]);
    enum { PIPELINED = 200 };
    struct bytes requests = {0};
    for (int i = 1; i <= PIPELINED; i++)
        bytes_printf(&requests, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n%s\r\n",
                     i == PIPELINED ? "Connection: close\r\n" : "");
    for (int round = 1; round % 20 || metric("descentd_log_lines_dropped_total") == 0; round++) {
        char answers[4096];
        int connection = daemon_send(requests.data);
        while (read(connection, answers, sizeof answers) > 0)
            continue;
        close(connection);
    }
    bytes_free(&requests);
    train(upload_penguins(), QUICK);
    daemon_stop();
    close(ends[0]);
    close(ends[1]);
}

static void metrics_follow_requests_jobs_and_streams(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *job = train(dataset, QUICK);
    control(submit(dataset, ENDLESS), "pause", 200);
    for (int i = 0; i < 3; i++)
        control(job, "cancel", 409);
    struct reply *listener = OPEN_CALL(.path = "/v1/events", .expect = 200);

    static const struct {
        const char *series;
        double value;
    } expected[] = {
        {"descentd_http_requests_total{method='POST',route='/v1/jobs/{id}/cancel',status='409'}",
         3},
        {"descentd_http_answer_seconds_bucket{method='POST',route='/v1/jobs/{id}/cancel',le='10'}",
         3},
        {"descentd_http_answer_seconds_count{method='POST',route='/v1/datasets'}", 1},
        {"descentd_http_streams", 1},
        {"descentd_jobs{status='paused'}", 1},
        {"descentd_jobs{status='running'}", 0},
        {"descentd_jobs_ended_total{status='succeeded'}", 1},
        {"descentd_jobs_ended_total{status='failed'}", 0},
        {"descentd_training_threads_busy", 0},
        {"descentd_log_lines_dropped_total", 0},
    };
    for (size_t i = 0; i < COUNT(expected); i++)
        if (metric(expected[i].series) != expected[i].value)
            fail_msg("%s is %g", expected[i].series, metric(expected[i].series));
    client_hang_up(listener);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(each_request_has_one_line),
        DAEMON_TEST(each_change_of_a_job_has_one_line),
        FLAGS_TEST(no_token_or_ticket_is_logged_wherever_a_client_puts_it),
        FLAGS_TEST(at_the_level_of_errors_a_good_run_logs_nothing),
        FLAGS_TEST(a_log_that_nobody_reads_holds_up_neither_requests_nor_the_stop),
        DAEMON_TEST(metrics_follow_requests_jobs_and_streams),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
