#include "api/listings.h"
#include "server/routes/routes.h"

#include <ctype.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct route_match match;
static struct error err;

static enum error_code find(const char *method, const char *path)
{
    return route_find(routes, method, path, &match, &err);
}

static void an_id_is_one_whole_segment(void **state)
{
    (void)state;
    assert_int_equal(find("POST", "/v1/jobs/00ff/cancel"), ERR_NONE);
    assert_string_equal(match.route->path, "/v1/jobs/{id}/cancel");
    assert_string_equal(match.id, "00ff");
    assert_int_equal(find("GET", "/v1/jobs"), ERR_NONE);
    assert_string_equal(match.id, "");

    char long_id[2 * MAX_ID_SIZE];
    text_format(long_id, sizeof long_id, "/v1/jobs/%0*d", MAX_ID_SIZE, 0);
    const char *const unrouted[] = {
        "/v1/jobs/", "/v1/jobs//events", "/v1/jobs/a/b/events", "", "//", long_id};
    for (size_t i = 0; i < COUNT(unrouted); i++) {
        assert_int_equal(find("GET", unrouted[i]), ERR_NOT_FOUND);
        assert_null(match.route);
    }
}

static void head_finds_what_get_does(void **state)
{
    (void)state;
    assert_int_equal(find("HEAD", "/healthz"), ERR_NONE);
    assert_int_equal(find("HEAD", "/v1/train"), ERR_METHOD_NOT_ALLOWED);
}

static void a_wrong_method_lists_the_right_ones(void **state)
{
    (void)state;
    assert_int_equal(find("PUT", "/v1/jobs/00ff"), ERR_METHOD_NOT_ALLOWED);
    assert_string_equal(match.allowed, "GET, HEAD, DELETE");
}

static void a_mistyped_path_gets_the_nearest(void **state)
{
    (void)state;
    assert_int_equal(find("POST", "/v1/trian"), ERR_NOT_FOUND);
    assert_non_null(strstr(err.message, "mean \"/v1/train\"?"));
    assert_int_equal(find("POST", "/v1/jobs/0123456789abcdef/predictions"), ERR_NOT_FOUND);
    assert_non_null(strstr(err.message, "mean \"/v1/jobs/{id}/predict\"?"));
}

static void few_routes_are_open_without_the_token(void **state)
{
    (void)state;
    struct bytes open = {0};
    for (const struct route *route = routes; route->path; route++)
        if (route->audience != AUDIENCE_TOKEN)
            bytes_printf(&open, "%s %s %s; ",
                         route->audience == AUDIENCE_ANYONE ? "anyone" : "ticket", route->method,
                         route->path);
    assert_string_equal(open.data,
                        "anyone GET /healthz; ticket GET /v1/jobs/{id}; "
                        "ticket GET /v1/sweeps/{id}; ticket GET /v1/jobs/{id}/events; "
                        "ticket GET /v1/events; anyone GET /; anyone GET /dashboard/{file}; ");
    bytes_free(&open);
}

static void the_routes_are_those_of_the_openapi_document(void **state)
{
    (void)state;
    json_t *document = openapi_json();
    json_t *paths = json_object_get(document, "paths");
    for (const struct route *route = routes; route->path; route++) {
        char method[8] = "";
        for (size_t i = 0; route->method[i]; i++)
            method[i] = (char)tolower(route->method[i]);
        if (json_object_del(json_object_get(paths, route->path), method))
            fail_msg("%s %s is not documented", route->method, route->path);
    }
    for (void *at = json_object_iter(paths); at; at = json_object_iter_next(paths, at)) {
        (void)json_object_del(json_object_iter_value(at), "parameters");
        if (json_object_size(json_object_iter_value(at)))
            fail_msg("%s has an operation that is not served", json_object_iter_key(at));
    }
    json_decref(document);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_id_is_one_whole_segment),
        cmocka_unit_test(head_finds_what_get_does),
        cmocka_unit_test(a_wrong_method_lists_the_right_ones),
        cmocka_unit_test(a_mistyped_path_gets_the_nearest),
        cmocka_unit_test(few_routes_are_open_without_the_token),
        cmocka_unit_test(the_routes_are_those_of_the_openapi_document),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
