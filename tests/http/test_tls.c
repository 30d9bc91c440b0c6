#include "tests/support/client_steps.h"
#include "tests/support/identity.h"

#include <stdio.h>
#include <unistd.h>

#define HTTPS .base = format("https://%s", daemon_address()), .certificate = certificates[0]

static const char *certificates[2], *keys[2];

static int make_identities(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(keys); i++)
        make_identity(&certificates[i], &keys[i]);
    return 0;
}

static int remove_identities(void **state)
{
    (void)state;
    return remove(certificates[0]) | remove(certificates[1]) | remove(keys[0]) | remove(keys[1]);
}

static int start(void **state)
{
    (void)state;
    daemon_start(LIST("--tls-cert", certificates[0], "--tls-key", keys[0]));
    return 0;
}

static void streams_and_large_bodies_go_over_https(void **state)
{
    (void)state;
    const struct reply *run = CALL(HTTPS, .path = "/v1/train", .expect = 200,
                                   .parts = LIST(format("data=@%s", PENGUINS), "target=species",
                                                 "optimizer=adam", "epochs=30"));
    assert_int_equal(json_array_size(events_of_type(run->json, "epoch")), 30);

    /* Enough for the daemon to pause the sender, with bytes left inside the TLS session. */
    enum { COPIES = 500, ROWS = 344 };
    const char *table = file_text(PENGUINS);
    struct bytes large = {0};
    for (int i = 0; i < COPIES; i++)
        bytes_printf(&large, "%s", i ? strchr(table, '\n') + 1 : table);
    keep(large.data);
    assert_int_equal(
        number_at(CALL(HTTPS, .path = "/v1/datasets", .expect = 201, .body = large.data)->json,
                  "rows"),
        COPIES * ROWS);
    const struct reply *answers = CALL(
        HTTPS, .expect = 200, .body = large.data,
        .path = format("/v1/jobs/%s/predict?format=csv&probabilities=false", located_job(run)));
    assert_int_equal(occurrences(answers->text, "\n"), COPIES * ROWS + 1);
}

static void plain_http_is_not_served_and_only_the_https_origin_is_its_own(void **state)
{
    (void)state;
    assert_null(strstr(
        daemon_answer(daemon_send("GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")), "HTTP"));
    CALL(HTTPS, .path = "/v1/jobs", .expect = 200,
         .headers = LIST(format("Origin: https://%s", daemon_address())));
    CALL(HTTPS, .path = "/v1/jobs", .expect = 403,
         .headers = LIST(format("Origin: http://%s", daemon_address())));
}

/* It says goodbye in bytes, which lie unread ahead of the end of its connection. */
static void a_client_that_gives_up_waiting_is_let_go(void **state)
{
    (void)state;
    struct reply *stream =
        OPEN_CALL(HTTPS, .path = "/v1/train", .expect = 200,
                  .parts = LIST(format("data=@%s", PENGUINS), "target=species", "optimizer=sgd",
                                "epochs=900000", "batch_size=1"));
    const char *job = located_job(stream);
    client_hang_up(stream);
    CALL(HTTPS, .path = format("/v1/jobs/%s/pause", job), .method = "POST", .expect = 200);

    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL,
                     format("https://%s/v1/jobs/%s?wait=true", daemon_address(), job));
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_CAINFO, certificates[0]);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, 1L);
    assert_int_equal(curl_easy_perform(curl), CURLE_OPERATION_TIMEDOUT);
    curl_easy_cleanup(curl);
    while (!strstr(daemon_log(), quoted("'path':'/v1/jobs/{id}','status':null")))
        usleep(50000);
}

static void a_wrong_key_stops_the_start_and_says_why(void **state)
{
    (void)state;
    assert_contains(daemon_refusal(LIST("--tls-cert", certificates[0], "--tls-key", keys[1])),
                    "do not match");
    assert_contains(daemon_refusal(LIST("--tls-cert", keys[0], "--tls-key", keys[0])), "PEM");
    assert_contains(daemon_refusal(LIST("--tls-cert", certificates[0], "--tls-key", "absent.pem")),
                    "absent.pem: No such file");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(streams_and_large_bodies_go_over_https, start,
                                        daemon_teardown),
        cmocka_unit_test_setup_teardown(
            plain_http_is_not_served_and_only_the_https_origin_is_its_own, start, daemon_teardown),
        cmocka_unit_test_setup_teardown(a_client_that_gives_up_waiting_is_let_go, start,
                                        daemon_teardown),
        FLAGS_TEST(a_wrong_key_stops_the_start_and_says_why),
    };
    return cmocka_run_group_tests(tests, make_identities, remove_identities);
}
