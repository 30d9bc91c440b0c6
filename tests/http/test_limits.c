/* The caps on jobs, connections and the disk, and the time-outs. */
#include "tests/support/client_steps.h"

#include <poll.h>
#include <sys/socket.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define QUICK "'target':'species','optimizer':'adam','epochs':2"
#define HOST " HTTP/1.1\r\nHost: localhost\r\n"

enum { PATIENCE_MILLISECONDS = 20000 };

static void past_the_cap_a_job_is_refused_until_another_ends(void **state)
{
    (void)state;
    daemon_start(LIST("--max-queued", "2"));
    const char *dataset = upload_penguins();
    const struct call keyed = {.path = "/v1/jobs",
                               .expect = 202,
                               .headers = LIST("Idempotency-Key: a"),
                               .body = quoted("{'dataset':'%s'," ENDLESS "}", dataset)};
    const char *first = located_job(client_call(&keyed));
    control(submit(dataset, ENDLESS), "pause", 200);

    const struct reply *refusal = post_job(dataset, QUICK, 429);
    assert_problem(refusal, "too_many", NULL, "--max-queued");
    assert_string_equal(reply_header(refusal, "Retry-After"), "1");
    assert_contains(daemon_answer(daemon_send("POST /v1/train" HOST
                                              "Content-Type: multipart/form-data; boundary=xyz\r\n"
                                              "Content-Length: 100000000\r\n\r\n")),
                    "HTTP/1.1 429");
    assert_string_equal(located_job(client_call(&keyed)), first);
    control(first, "cancel", 200);
    train(dataset, QUICK);
}

static void jobs_that_come_at_once_do_not_pass_the_cap(void **state)
{
    (void)state;
    daemon_start(LIST("--max-queued", "3"));
    const char *body = quoted("{'dataset':'%s'," ENDLESS "}", upload_penguins());
    int connections[12];
    for (size_t i = 0; i < COUNT(connections); i++)
        connections[i] = daemon_post("/v1/jobs", body, strlen(body));
    size_t accepted = 0;
    for (size_t i = 0; i < COUNT(connections); i++)
        accepted += strstr(daemon_answer(connections[i]), "HTTP/1.1 202") != NULL;
    assert_int_equal(accepted, 3);
    assert_int_equal(json_array_size(at(get("/v1/jobs"), "data")), 3);
}

static void below_min_free_only_uploads_and_new_jobs_are_refused(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *job = train(dataset, QUICK);
    daemon_stop();
    daemon_start(LIST("--min-free", "100000T"));
    size_t files = daemon_files();
    assert_problem(post_job(dataset, QUICK, 507), "disk_full", NULL, "--min-free");
    CALL(.path = "/v1/datasets", .expect = 507, .body = "a,b\n1,2\n");
    CALL(.path = format("/v1/datasets?from=%s&header=false", dataset), .method = "POST",
         .expect = 507);
    CALL(.path = "/v1/train", .expect = 507, .parts = LIST("data=@" PENGUINS, "target=species"));
    assert_int_equal(daemon_files(), files);

    get("/v1/datasets/%s/rows", dataset);
    CALL(.path = format("/v1/jobs/%s/predict", job), .expect = 200, .body = file_text(PENGUINS));
    CALL(.path = format("/v1/jobs/%s", job), .method = "DELETE", .expect = 204);
    CALL(.path = format("/v1/datasets/%s", dataset), .method = "DELETE", .expect = 204);
}

static void an_upload_that_would_pass_min_free_is_refused_before_its_body(void **state)
{
    (void)state;
    daemon_start(LIST("--max-upload", "100000T"));
    struct statvfs disk;
    assert_int_equal(statvfs(daemon_directory(), &disk), 0);
    const char *answer =
        daemon_answer(daemon_post("/v1/datasets", "", disk.f_blocks * disk.f_frsize));
    assert_contains(answer, "HTTP/1.1 507");
    upload_penguins();
}

/* Discards what the daemon sends. */
static bool is_closed_within(int connection, int milliseconds)
{
    char discarded[4096];
    while (poll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, milliseconds) > 0)
        if (read(connection, discarded, sizeof discarded) <= 0)
            return close(connection) == 0;
    return false;
}

static void past_the_cap_a_connection_is_told_so_and_health_is_still_answered(void **state)
{
    (void)state;
    daemon_start(LIST("--max-connections", "2"));
    struct reply *listener = OPEN_CALL(.path = "/v1/events", .expect = 200);
    int idle = daemon_send("");
    const struct reply *refusal = CALL(.path = "/v1/jobs", .expect = 429);
    assert_problem(refusal, "too_many", NULL, "--max-connections");
    assert_string_equal(reply_header(refusal, "Connection"), "close");
    get("/healthz");
    assert_true(is_closed_within(daemon_send(""), PATIENCE_MILLISECONDS));

    close(idle);
    while (strstr(daemon_answer(daemon_send("GET /v1/jobs" HOST "\r\n")), "HTTP/1.1 429"))
        usleep(10000);
    client_hang_up(listener);
}

static void dribble_until_closed(int connection, const char *bytes)
{
    enum { STEP_MILLISECONDS = 100 };
    for (int waited = 0; !is_closed_within(connection, STEP_MILLISECONDS);
         waited += STEP_MILLISECONDS) {
        assert_true(waited < PATIENCE_MILLISECONDS);
        (void)send(connection, bytes, strlen(bytes), MSG_NOSIGNAL);
    }
}

static void a_stalled_client_is_closed_and_one_that_waits_for_a_job_is_not(void **state)
{
    (void)state;
    daemon_start(LIST("--client-timeout", "1s"));
    const char *job = submit(upload_penguins(), ENDLESS);
    control(job, "pause", 200);
    struct reply *stream = OPEN_CALL(.path = format("/v1/jobs/%s/events", job), .expect = 200);
    int waiting = daemon_send(format("GET /v1/jobs/%s?wait=true" HOST "\r\n", job));

    const int stalled[] = {daemon_send(""), daemon_send("GET /healthz" HOST "\r\n"),
                           daemon_post("/v1/datasets", "a,b\n1,", 1000)};
    dribble_until_closed(daemon_send("GET /healthz" HOST), "A: b\r\n");
    dribble_until_closed(daemon_post("/v1/nowhere", "", 1000), "a");
    for (size_t i = 0; i < COUNT(stalled); i++)
        assert_true(is_closed_within(stalled[i], PATIENCE_MILLISECONDS));

    control(job, "cancel", 200);
    assert_contains(daemon_answer(waiting), "HTTP/1.1 409");
    assert_true(client_finish(stream)->complete);
}

static void a_listener_that_stops_reading_is_closed(void **state)
{
    (void)state;
    daemon_start(LIST("--client-timeout", "1s"));
    submit(upload_penguins(),
           "'target':'species','model':'linear','batch_size':'full','epochs':900000");
    int listener = daemon_send("GET /v1/events" HOST "\r\n");
    while (!strstr(daemon_log(), quoted("'path':'/v1/events','status':200")))
        usleep(100000);
    assert_true(is_closed_within(listener, PATIENCE_MILLISECONDS));
}

static void a_slow_upload_that_keeps_moving_is_not_cut_off(void **state)
{
    (void)state;
    enum { ROWS = 15 };
    daemon_start(LIST("--client-timeout", "1s"));
    int connection = daemon_post("/v1/datasets", "a,b\n", strlen("a,b\n") * (ROWS + 1));
    for (int row = 0; row < ROWS; row++) {
        usleep(100000);
        assert_int_equal(send(connection, "1,2\n", 4, MSG_NOSIGNAL), 4);
    }
    assert_contains(daemon_answer(connection), "HTTP/1.1 201");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLAGS_TEST(past_the_cap_a_job_is_refused_until_another_ends),
        FLAGS_TEST(jobs_that_come_at_once_do_not_pass_the_cap),
        DAEMON_TEST(below_min_free_only_uploads_and_new_jobs_are_refused),
        FLAGS_TEST(an_upload_that_would_pass_min_free_is_refused_before_its_body),
        FLAGS_TEST(past_the_cap_a_connection_is_told_so_and_health_is_still_answered),
        FLAGS_TEST(a_stalled_client_is_closed_and_one_that_waits_for_a_job_is_not),
        FLAGS_TEST(a_listener_that_stops_reading_is_closed),
        FLAGS_TEST(a_slow_upload_that_keeps_moving_is_not_cut_off),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
