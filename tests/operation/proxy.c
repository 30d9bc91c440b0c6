/* The daemon behind a real nginx: one server at nginx's defaults, one as the manual sets it up. */
#include "tests/support/client_steps.h"

#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define BEARER "Authorization: Bearer secret"
#define MANUALS_ADDRESS "127.0.0.1:8080"

enum { SILENT_SECONDS = 90 };

static pid_t nginx;
static const char *by_default, *by_manual; /* where it listens */
static const char *job;                    /* paused */

static struct sockaddr_in free_address(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    assert_int_equal(bind(probe, (struct sockaddr *)&address, sizeof address), 0);
    assert_int_equal(getsockname(probe, (struct sockaddr *)&address, &(socklen_t){sizeof address}),
                     0);
    close(probe);
    return address;
}

static bool accepts(struct sockaddr_in address)
{
    int probe = socket(AF_INET, SOCK_STREAM, 0);
    bool connected = connect(probe, (struct sockaddr *)&address, sizeof address) == 0;
    close(probe);
    return connected;
}

static const char *location_in_manual(void)
{
    const char *start = strstr(file_text("docs/operating.md"), "location / {");
    assert_non_null(start);
    const char *address = strstr(start, MANUALS_ADDRESS), *rest = address + strlen(MANUALS_ADDRESS);
    return format("%.*s%s%.*s}", (int)(address - start), start, daemon_address(),
                  (int)strcspn(rest, "}"), rest);
}

static void start_nginx(void)
{
    struct sockaddr_in plain = free_address(), tuned = free_address();
    by_default = format("http://127.0.0.1:%d", ntohs(plain.sin_port));
    by_manual = format("http://127.0.0.1:%d", ntohs(tuned.sin_port));
    const char *folder = format("%s/..", daemon_directory()), *binary = getenv("NGINX_BINARY");
    FILE *config = fopen(format("%s/nginx.conf", folder), "we");
    assert_true(config && binary);
    fprintf(config,
            "daemon off; master_process off; pid nginx.pid; events {}\n"
            "http { access_log off; client_body_temp_path tmp; proxy_temp_path tmp;\n"
            "fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;\n"
            "server { listen 127.0.0.1:%d; location / { proxy_pass http://%s; } }\n"
            "server { listen 127.0.0.1:%d; %s } }\n",
            ntohs(plain.sin_port), daemon_address(), ntohs(tuned.sin_port), location_in_manual());
    assert_int_equal(fclose(config), 0);
    nginx = fork();
    if (nginx == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execl(binary, "nginx", "-e", "stderr", "-p", folder, "-c", "nginx.conf", NULL);
        _exit(EXIT_FAILURE);
    }
    while (!accepts(tuned)) {
        assert_int_equal(waitpid(nginx, NULL, WNOHANG), 0);
        usleep(10000);
    }
}

static int start_with_token(void **state)
{
    daemon_setup(state);
    job = submit(upload_penguins(), ENDLESS);
    await_new_epoch(job);
    control(job, "pause", 200);
    daemon_stop();
    daemon_start(LIST("--token", "secret"));
    start_nginx();
    return 0;
}

static int stop_both(void **state)
{
    if (nginx > 0 && kill(nginx, SIGKILL) == 0)
        waitpid(nginx, NULL, 0);
    nginx = 0;
    return daemon_teardown(state);
}

static void order(const char *action)
{
    CALL(.base = by_default, .path = format("/v1/jobs/%s/%s", job, action), .method = "POST",
         .expect = 200, .headers = LIST(BEARER));
}

static struct reply *listen_at(const char *base, const char *query, const char *header)
{
    return OPEN_CALL(.base = base, .path = format("/v1/jobs/%s/events%s", job, query),
                     .expect = 200, .headers = LIST(BEARER, "Accept: text/event-stream", header));
}

/* These few bytes would never fill a buffer, and the stream does not end. */
static void at_its_defaults_events_arrive_as_they_happen(void **state)
{
    (void)state;
    struct reply *stream = listen_at(by_default, "?types=status", NULL);
    assert_json(client_await(stream, 2, "status"), "status", "'paused'");
    order("resume");
    assert_json(client_await(stream, 4, "status"), "status", "'running'");
    order("pause");
    assert_json(client_await(stream, 5, "status"), "status", "'paused'");
    client_hang_up(stream);
    CALL(.base = by_default, .path = "/v1/jobs", .expect = 401);
}

static void without_a_token_nothing_but_the_health_check_passes_either_server(void **state)
{
    (void)state;
    start_nginx();
    for (const char *const *base = LIST(by_default, by_manual); *base; base++) {
        assert_problem(CALL(.base = *base, .path = "/v1/jobs", .expect = 403), "forbidden", NULL,
                       "--token");
        CALL(.base = *base, .path = "/healthz", .expect = 200);
    }
}

static void as_in_the_manual_large_uploads_pass_and_a_cut_stream_looks_cut(void **state)
{
    (void)state;
    struct bytes table = {0};
    for (int row = 0; table.size < 3 << 20; row++)
        bytes_printf(&table, "%d,%d\n", row, row % 7);
    CALL(.base = by_manual, .path = "/v1/datasets", .expect = 201, .body = keep(table.data),
         .headers = LIST(BEARER));
    struct reply *stream = listen_at(by_manual, "", NULL);
    client_await(stream, 0, "epoch");
    daemon_stop();
    assert_false(client_finish(stream)->complete);
}

/* nginx gives up on an answer that is silent for 60 seconds. */
static void a_silent_stream_stays_open_and_a_reconnect_has_no_gap_or_repeat(void **state)
{
    (void)state;
    struct reply *direct = listen_at(NULL, "", NULL), *proxied = listen_at(by_default, "", NULL);
    struct reply *broken = listen_at(by_default, "", NULL);
    client_await(broken, 0, "epoch");
    client_hang_up(broken);
    sleep(SILENT_SECONDS);

    const char *last = format("Last-Event-ID: %.0f", number_at(last_of(broken->json), "seq"));
    struct reply *again = listen_at(by_default, "", last);
    order("resume");
    order("cancel");
    assert_true(client_finish(direct)->complete && client_finish(proxied)->complete);
    assert_json(last_of(direct->json), "status", "'cancelled'");
    assert_same_json(proxied->json, direct->json);
    json_array_extend(broken->json, client_finish(again)->json);
    assert_same_json(broken->json, direct->json);
}

#define PROXY_TEST(test) cmocka_unit_test_setup_teardown(test, start_with_token, stop_both)

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROXY_TEST(at_its_defaults_events_arrive_as_they_happen),
        cmocka_unit_test_setup_teardown(
            without_a_token_nothing_but_the_health_check_passes_either_server, daemon_setup,
            stop_both),
        PROXY_TEST(as_in_the_manual_large_uploads_pass_and_a_cut_stream_looks_cut),
        PROXY_TEST(a_silent_stream_stays_open_and_a_reconnect_has_no_gap_or_repeat),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
