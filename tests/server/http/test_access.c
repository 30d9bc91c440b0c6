#include "server/http/access.h"

#include <string.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { NOW = 1800000000 };

static const char origins[][MAX_ORIGIN_SIZE] = {"https://board.example"};
static const struct access open_access = {.origins = origins, .n_origins = 1};
static struct access closed_access = {.token = "secret", .origins = origins, .n_origins = 1};

static struct scope scope;
static struct error err;

#define CHECK(access, audience, ...) \
    access_check(&(access), &(struct claims){__VA_ARGS__}, audience, NOW, &scope, &err)
#define LOCAL(...) CHECK(open_access, AUDIENCE_TOKEN, __VA_ARGS__)

static int derive_key(void **state)
{
    (void)state;
    return (int)ticket_key_derive(&closed_access.ticket_key, "stored", 6, "secret", &err);
}

static struct bytes issue(const char *const *jobs, size_t n_jobs, int64_t expiry)
{
    struct bytes ticket = {0};
    assert_int_equal(ticket_issue(&closed_access.ticket_key, jobs, n_jobs, expiry, &ticket, &err),
                     ERR_NONE);
    return ticket;
}

static void without_a_token_only_loopback_names_are_served(void **state)
{
    (void)state;
    static const char *const served[] = {"localhost",    "LocalHost:8080", "127.0.0.1:1",
                                         "127.9.8.7:80", "[::1]",          "[::1]:8080"};
    static const char *const refused[] = {"example.com",
                                          "localhost.example.com",
                                          "127.0.0.1.example.com",
                                          "192.168.0.2:8080",
                                          "0.0.0.0",
                                          "[::2]:80",
                                          "[::1",
                                          "[::1]x",
                                          "",
                                          "localhost:80@a.example",
                                          NULL};
    for (size_t i = 0; i < COUNT(served); i++)
        assert_int_equal(LOCAL(.host = served[i]), ERR_NONE);
    for (size_t i = 0; i < COUNT(refused); i++) {
        assert_int_equal(LOCAL(.host = refused[i]), ERR_FORBIDDEN);
        assert_non_null(strstr(err.message, "--token"));
    }
    assert_int_equal(CHECK(open_access, AUDIENCE_ANYONE, .host = "example.com"), ERR_FORBIDDEN);
}

static void without_a_token_a_foreign_page_cannot_drive_the_daemon(void **state)
{
    (void)state;
    static const char *const foreign[] = {"https://other.example", "null", "http://localhost:3000",
                                          "https://board.example.net", "http://board.example"};
    assert_int_equal(LOCAL(.host = "localhost:8080", .origin = "http://localhost:8080"), ERR_NONE);
    assert_int_equal(LOCAL(.host = "localhost:8080", .origin = "https://board.example"), ERR_NONE);
    for (size_t i = 0; i < COUNT(foreign); i++)
        assert_int_equal(LOCAL(.host = "localhost:8080", .origin = foreign[i]), ERR_FORBIDDEN);
}

static void without_a_token_a_proxy_reaches_only_the_health_check(void **state)
{
    (void)state;
    assert_int_equal(LOCAL(.host = "localhost", .proxied = true), ERR_FORBIDDEN);
    assert_int_equal(CHECK(open_access, AUDIENCE_TICKET, .host = "localhost", .proxied = true),
                     ERR_FORBIDDEN);
    assert_int_equal(CHECK(open_access, AUDIENCE_ANYONE, .proxied = true), ERR_NONE);
    assert_true(header_betrays_proxy("forwarded"));
    assert_true(header_betrays_proxy("X-Forwarded-Proto"));
    assert_false(header_betrays_proxy("X-Request-Id"));
}

static void with_a_token_only_the_exact_bearer_is_served(void **state)
{
    (void)state;
    static const char *const wrong[] = {
        NULL,           "", "secret", "Bearer ", "Bearer secre", "Basic secret", "Bearer secrets",
        "Bearer SECRET"};
    for (size_t i = 0; i < COUNT(wrong); i++)
        assert_int_equal(
            CHECK(closed_access, AUDIENCE_TOKEN, .host = "localhost", .authorization = wrong[i]),
            ERR_UNAUTHORIZED);
    assert_int_equal(CHECK(closed_access, AUDIENCE_TOKEN, .host = "example.com", .proxied = true,
                           .authorization = "bearer  secret"),
                     ERR_NONE);
    assert_int_equal(CHECK(closed_access, AUDIENCE_ANYONE, .host = "example.com"), ERR_NONE);
}

static void a_preflight_needs_no_token_but_an_allowed_origin(void **state)
{
    (void)state;
    assert_int_equal(
        CHECK(closed_access, AUDIENCE_TOKEN, .origin = "https://board.example", .preflight = true),
        ERR_NONE);
    assert_int_equal(
        CHECK(closed_access, AUDIENCE_TOKEN, .origin = "https://other.example", .preflight = true),
        ERR_FORBIDDEN);
    assert_false(access_shares_with(&closed_access, NULL));
}

static void a_ticket_opens_its_own_jobs_on_ticket_routes_alone(void **state)
{
    (void)state;
    struct bytes ticket = issue((const char *const[]){"aa11", "bb22"}, 2, NOW + 1);
    assert_int_equal(CHECK(closed_access, AUDIENCE_TOKEN, .ticket = ticket.data), ERR_UNAUTHORIZED);
    assert_int_equal(CHECK(closed_access, AUDIENCE_TICKET, .ticket = ticket.data), ERR_NONE);
    assert_int_equal(scope_check(&scope, "aa11", &err), ERR_NONE);
    assert_int_equal(scope_check(&scope, "bb22", &err), ERR_NONE);
    static const char *const others[] = {"cc33", "aa1", "a11", "aa11~bb22", "", NULL};
    for (size_t i = 0; i < COUNT(others); i++)
        assert_int_equal(scope_check(&scope, others[i], &err), ERR_FORBIDDEN);
    bytes_free(&ticket);
}

static void a_ticket_without_jobs_covers_them_all_until_it_expires(void **state)
{
    (void)state;
    struct bytes ticket = issue(NULL, 0, NOW + 1);
    assert_int_equal(CHECK(closed_access, AUDIENCE_TICKET, .ticket = ticket.data), ERR_NONE);
    assert_int_equal(scope_check(&scope, NULL, &err), ERR_NONE);
    assert_int_equal(scope_check(&scope, "cc33", &err), ERR_NONE);
    assert_int_equal(ticket_verify(&closed_access.ticket_key, ticket.data, NOW + 1, &scope, &err),
                     ERR_UNAUTHORIZED);
    assert_non_null(strstr(err.message, "expired"));
    bytes_free(&ticket);
}

static void a_ticket_that_is_changed_or_cut_anywhere_is_void(void **state)
{
    (void)state;
    struct bytes ticket = issue((const char *const[]){"aa11"}, 1, NOW + 60);
    for (size_t at = 0; at < ticket.size; at++) {
        char original = ticket.data[at];
        const char changes[] = {(char)(original ^ 1), '\0'};
        for (size_t i = 0; i < COUNT(changes); i++) {
            ticket.data[at] = changes[i];
            assert_int_equal(CHECK(closed_access, AUDIENCE_TICKET, .ticket = ticket.data),
                             ERR_UNAUTHORIZED);
        }
        ticket.data[at] = original;
    }
    bytes_free(&ticket);
}

static void a_ticket_lasts_as_long_as_the_secret_and_the_token(void **state)
{
    (void)state;
    static const struct {
        const char *secret, *token;
        enum error_code verdict;
    } restarts[] = {{"stored", "secret", ERR_NONE},
                    {"stored", "another", ERR_UNAUTHORIZED},
                    {"erased", "secret", ERR_UNAUTHORIZED}};
    struct bytes ticket = issue(NULL, 0, NOW + 60);
    for (size_t i = 0; i < COUNT(restarts); i++) {
        struct ticket_key key;
        assert_int_equal(ticket_key_derive(&key, restarts[i].secret, 6, restarts[i].token, &err),
                         ERR_NONE);
        assert_int_equal(ticket_verify(&key, ticket.data, NOW, &scope, &err), restarts[i].verdict);
    }
    bytes_free(&ticket);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_token_only_loopback_names_are_served),
        cmocka_unit_test(without_a_token_a_foreign_page_cannot_drive_the_daemon),
        cmocka_unit_test(without_a_token_a_proxy_reaches_only_the_health_check),
        cmocka_unit_test(with_a_token_only_the_exact_bearer_is_served),
        cmocka_unit_test(a_preflight_needs_no_token_but_an_allowed_origin),
        cmocka_unit_test(a_ticket_opens_its_own_jobs_on_ticket_routes_alone),
        cmocka_unit_test(a_ticket_without_jobs_covers_them_all_until_it_expires),
        cmocka_unit_test(a_ticket_that_is_changed_or_cut_anywhere_is_void),
        cmocka_unit_test(a_ticket_lasts_as_long_as_the_secret_and_the_token),
    };
    return cmocka_run_group_tests(tests, derive_key, NULL);
}
