#include "tests/support/client_steps.h"

#include <unistd.h>

#define TOKEN "a-token-for-these-tests"
#define BEARER "Authorization: Bearer " TOKEN
#define ALLOWED "https://dashboard.example"

static void without_a_token_only_programs_on_this_machine_are_served(void **state)
{
    (void)state;
    const char *const refused[] = {
        "Host: rebound.example",        "Host: localhost.example",
        "Origin: https://page.example", "Origin: null",
        "Origin: http://localhost:1",   "Forwarded: for=192.0.2.1",
        "X-Forwarded-For: 192.0.2.1",   "x-forwarded-proto: https",
    };
    for (size_t i = 0; i < COUNT(refused); i++)
        assert_problem(CALL(.path = "/v1/datasets", .expect = 403, .body = "a,b\n1,2\n",
                            .headers = LIST(refused[i])),
                       "forbidden", NULL, "token");
    CALL(.path = "/v1/jobs", .expect = 403, .http_1_0 = true);
    assert_json(get("/v1/datasets"), "data", "[]");

    const char *const served[] = {"Host: localhost:8080", "Host: [::1]",
                                  format("Origin: http://%s", daemon_address())};
    for (size_t i = 0; i < COUNT(served); i++)
        CALL(.path = "/v1/jobs", .expect = 200, .headers = LIST(served[i]));
    CALL(.path = "/healthz", .expect = 200, .http_1_0 = true,
         .headers = LIST("X-Forwarded-For: 192.0.2.1"));
}

static void the_token_opens_the_daemon_from_anywhere_and_nothing_else_does(void **state)
{
    (void)state;
    daemon_start(LIST("--token", TOKEN));
    const char *too_long = BEARER "x", *other_scheme = "Authorization: Basic " TOKEN;
    const char *const wrong[] = {"Accept: */*", "Authorization: Bearer", too_long,
                                 "Authorization: Bearer a-token", other_scheme};
    for (size_t i = 0; i < COUNT(wrong); i++) {
        const struct reply *reply =
            CALL(.path = "/v1/jobs", .expect = 401, .headers = LIST(wrong[i]));
        assert_contains(reply_header(reply, "WWW-Authenticate"), "Bearer");
    }
    CALL(.path = "/healthz", .expect = 200);
    CALL(.path = "/v1/jobs", .expect = 200, .http_1_0 = true,
         .headers = LIST(BEARER, "Host: train.example", "X-Forwarded-For: 192.0.2.1"));
    daemon_stop();
    assert_null(strstr(daemon_log(), TOKEN));
}

static void an_allowed_origin_gets_cors_headers_on_preflights_errors_and_streams(void **state)
{
    (void)state;
    daemon_start(LIST("--token", TOKEN, "--cors-origin", ALLOWED));
    const char *origin = "Origin: " ALLOWED;
    const char *asking = "Access-Control-Request-Method: POST";
    const struct reply *replies[] = {
        CALL(.path = "/v1/train", .expect = 204, .method = "OPTIONS",
             .headers = LIST(origin, asking)),
        CALL(.path = "/v1/train", .expect = 200, .headers = LIST(origin, BEARER),
             .parts = LIST("data=@" PENGUINS, "target=species", "epochs=1")),
        CALL(.path = "/v1/jobs", .expect = 401, .headers = LIST(origin)),
        CALL(.path = "/v1/nothing", .expect = 404, .headers = LIST(origin, BEARER)),
    };
    for (size_t i = 0; i < COUNT(replies); i++) {
        assert_contains(reply_header(replies[i], "Access-Control-Allow-Origin"), ALLOWED);
        assert_contains(reply_header(replies[i], "Vary"), "Origin");
    }
    for (const char *const *name = LIST("Authorization", "Content-Type", "Last-Event-ID"); *name;
         name++)
        assert_contains(reply_header(replies[0], "Access-Control-Allow-Headers"), *name);
    assert_contains(reply_header(replies[1], "Access-Control-Expose-Headers"), "Location");

    const char *stranger = "Origin: " ALLOWED ".other.example";
    CALL(.path = "/v1/train", .expect = 403, .method = "OPTIONS",
         .headers = LIST(stranger, asking));
    assert_null(
        reply_header(CALL(.path = "/v1/jobs", .expect = 200, .headers = LIST(stranger, BEARER)),
                     "Access-Control-Allow-Origin"));
}

static const char *train_with_token(void)
{
    return located_job(CALL(.path = "/v1/train", .expect = 200, .headers = LIST(BEARER),
                            .parts = LIST("data=@" PENGUINS, "target=species", "epochs=1")));
}

static char *ticket_for(const char *request)
{
    const struct reply *reply = CALL(.path = "/v1/tickets", .expect = 201, .headers = LIST(BEARER),
                                     .body = quoted("%s", request));
    return format("%s", text_at(reply->json, "ticket"));
}

static void a_ticket_reads_its_jobs_and_does_nothing_else(void **state)
{
    (void)state;
    daemon_start(LIST("--token", TOKEN));
    const char *ours = train_with_token();
    const char *other = train_with_token();
    char *ticket = ticket_for(format("{'jobs':['%s']}", ours));
    daemon_stop();
    daemon_start(LIST("--token", TOKEN));

    const struct {
        const char *method, *path;
        long status;
    } uses[] = {
        {"GET", format("/v1/jobs/%s?", ours), 200},
        {"GET", format("/v1/jobs/%s/events?", ours), 200},
        {"GET", format("/v1/events?jobs=%s&", ours), 200},
        {"GET", format("/v1/jobs/%s?", other), 403},
        {"GET", format("/v1/jobs/%s/events?", other), 403},
        {"GET", format("/v1/events?jobs=%s,%s&", ours, other), 403},
        {"GET", "/v1/events?", 403},
        {"GET", "/v1/jobs?", 401},
        {"GET", format("/v1/jobs/%s/model?", ours), 401},
        {"DELETE", format("/v1/jobs/%s?", ours), 401},
        {"POST", format("/v1/jobs/%s/cancel?", ours), 401},
        {"POST", "/v1/tickets?", 401},
    };
    for (size_t i = 0; i < COUNT(uses); i++)
        CALL(.path = format("%sticket=%s", uses[i].path, ticket), .expect = uses[i].status,
             .method = uses[i].method);

    const char *for_all = ticket_for("");
    get("/v1/jobs/%s?ticket=%s", other, for_all);
    ticket[strlen(ticket) / 4] ^= 1;
    CALL(.path = format("/v1/jobs/%s?ticket=%s", ours, ticket), .expect = 401);
    daemon_stop();
    assert_null(strstr(daemon_log(), for_all));
}

static void a_ticket_expires(void **state)
{
    (void)state;
    daemon_start(LIST("--token", TOKEN));
    const char *path = format("/v1/jobs/%s?ticket=%s", train_with_token(), ticket_for("{'ttl':1}"));
    sleep(2);
    assert_problem(CALL(.path = path, .expect = 401), "unauthorized", "ticket", "expired");
    CALL(.path = "/v1/tickets", .expect = 422, .headers = LIST(BEARER), .body = "{\"ttl\":-1}");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(without_a_token_only_programs_on_this_machine_are_served),
        FLAGS_TEST(the_token_opens_the_daemon_from_anywhere_and_nothing_else_does),
        FLAGS_TEST(an_allowed_origin_gets_cors_headers_on_preflights_errors_and_streams),
        FLAGS_TEST(a_ticket_reads_its_jobs_and_does_nothing_else),
        FLAGS_TEST(a_ticket_expires),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
