/* What holds for every route, and what the service says of itself. */
#include "tests/support/client_steps.h"
#include "tests/support/schema.h"

#include <ctype.h>

/* Calls each documented operation, with `job` or `dataset` as its id. */
static void call_each(const char *job, const char *dataset, const char *query,
                      void (*check)(struct call *call))
{
    const char *pattern;
    json_t *item;
    json_object_foreach(json_object_get(schema_document(), "paths"), pattern, item)
    {
        const char *id = strchr(pattern, '{');
        const char *path = id ? format("%.*s%s%s", (int)(id - pattern), pattern,
                                       strstr(pattern, "jobs") ? job : dataset, strchr(id, '}') + 1)
                              : pattern;
        for (const char *const *method = LIST("get", "post", "put", "delete"); *method; method++) {
            char *upper = format("%s", *method);
            for (char *letter = upper; *letter; letter++)
                *letter = (char)toupper(*letter);
            if (json_object_get(item, *method))
                check(&(struct call){.path = format("%s%s", path, query), .method = upper});
        }
    }
}

static void check_needs_token(struct call *call)
{
    call->expect = strcmp(call->path, "/healthz") == 0 || strcmp(call->path, "/") == 0 ? 200 : 401;
    if (strstr(call->path, "/dashboard/"))
        call->expect = 404;
    client_call(call);
}

static void every_route_but_the_health_check_and_the_dashboard_needs_the_token(void **state)
{
    (void)state;
    daemon_start(LIST("--token", "a-token-for-these-tests"));
    call_each("0123456789abcdef", "0123456789abcdef", "", check_needs_token);
}

static void check_refuses_option(struct call *call)
{
    call->expect = 422;
    assert_problem(client_call(call), "unknown_field", "colour", "colour");
}

static void every_documented_route_exists_and_refuses_an_unknown_option(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    call_each(train(dataset, "'target':'species','epochs':1"), dataset, "?colour=red",
              check_refuses_option);
}

static void other_paths_and_methods_are_problems(void **state)
{
    (void)state;
    CALL(.path = "/v1/job", .expect = 404);
    CALL(.path = "/v1/jobs/0123456789abcdef", .expect = 404);
    CALL(.path = "/v1/jobs/..%2F..%2Ftoken/model", .expect = 404);
    const struct reply *reply = CALL(.path = "/v1/jobs", .expect = 405, .method = "PUT");
    assert_contains(reply_header(reply, "Allow"), "GET");
    assert_contains(reply_header(reply, "Allow"), "POST");
}

static void the_service_describes_itself(void **state)
{
    (void)state;
    assert_json(get("/healthz"), "status", "'ok'");
    CALL(.path = "/healthz", .expect = 200, .method = "HEAD");
    assert_same_json(get("/openapi.json"), schema_document());
    assert_json(get("/v1/optimizers"), "data.0.name", "'sgd'");
    assert_json(get("/v1/optimizers"), "data.0.params.lr.default", "0.01");
    assert_json(get("/v1/optimizers"), "data.0.params.lr.exclusiveMinimum", "0");
}

static void assert_each_trains(const char *dataset, const char *field, size_t count)
{
    const json_t *listing = at(get("/v1/%ss", field), "data");
    assert_int_equal(json_array_size(listing), count);
    for (size_t i = 0; i < count; i++) {
        const json_t *variant = json_array_get(listing, i);
        const char *fields =
            format("'target':'species','epochs':5,'%s':'%s'", field, text_at(variant, "name"));
        const json_t *job = get("/v1/jobs/%s", train(dataset, fields));
        const json_t *epochs = get("/v1/jobs/%s/events?types=epoch", text_at(job, "id"));
        assert_true(number_at(last_of(epochs), "loss") < number_at(job, "initial_loss"));
        const char *name;
        json_t *param;
        json_object_foreach((json_t *)at(variant, "params"), name, param)
        {
            assert_same_json(at(job, format("config.%s.%s", field, name)), at(param, "default"));
        }
    }
}

static void every_listed_optimizer_and_schedule_trains_with_its_listed_defaults(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    assert_each_trains(dataset, "optimizer", 14);
    assert_each_trains(dataset, "schedule", 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLAGS_TEST(every_route_but_the_health_check_and_the_dashboard_needs_the_token),
        DAEMON_TEST(every_documented_route_exists_and_refuses_an_unknown_option),
        DAEMON_TEST(other_paths_and_methods_are_problems),
        DAEMON_TEST(the_service_describes_itself),
        DAEMON_TEST(every_listed_optimizer_and_schedule_trains_with_its_listed_defaults),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
