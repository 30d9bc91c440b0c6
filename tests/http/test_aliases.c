#include "tests/support/client_steps.h"

#define QUICK "'target':'species','optimizer':'adam','epochs':2"

static struct reply *put(const char *name, const char *job, long expect)
{
    return CALL(.path = format("/v1/aliases/%s", name), .method = "PUT", .expect = expect,
                .body = quoted("{'job':'%s'}", job));
}

static struct reply *delete_at(const char *collection, const char *name, long expect)
{
    return CALL(.path = format("/v1/%s/%s", collection, name), .method = "DELETE",
                .expect = expect);
}

static const char *job_that_predicts(const char *name)
{
    return text_at(CALL(.path = format("/v1/jobs/%s/predict", name), .expect = 200,
                        .body = file_text(PENGUINS))
                       ->json,
                   "job");
}

static void a_url_outlives_retraining_and_a_kill(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *first = train(dataset, QUICK), *second = train(dataset, QUICK ",'seed':1");
    assert_string_equal(text_at(put("birds", first, 200)->json, "job"), first);
    assert_string_equal(job_that_predicts("birds"), first);
    const json_t *alias = put("birds", second, 200)->json;
    assert_string_equal(job_that_predicts("birds"), second);

    daemon_kill();
    daemon_start(NULL);
    assert_same_json(get("/v1/aliases/birds"), alias);
    assert_same_json(at(get("/v1/aliases"), "data"), parse(format("[%s]", dump(alias))));
    assert_string_equal(job_that_predicts("birds"), second);
}

static void an_alias_works_wherever_an_id_does(void **state)
{
    (void)state;
    const char *job = train(upload_penguins(), QUICK);
    put("v1.2_b-c", job, 200);
    for (const char *const *path = LIST("/v1/jobs/", "/v1/events?jobs="); *path; path++)
        assert_same_json(get("%sv1.2_b-c", *path), get("%s%s", *path, job));
    assert_same_json(get("/v1/jobs/v1.2_b-c/events"), get("/v1/jobs/%s/events", job));
    assert_same_json(get("/v1/jobs/v1.2_b-c/model"), get("/v1/jobs/%s/model", job));
    assert_string_equal(text_at(put("copy", "v1.2_b-c", 200)->json, "job"), job);
}

static void a_ticket_covers_the_job_and_does_not_follow_its_alias(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *first = train(dataset, QUICK), *second = train(dataset, QUICK);
    put("birds", first, 200);
    put("other", second, 200);
    daemon_stop();
    daemon_start(LIST("--token", "secret"));
    const char *const *bearer = LIST("Authorization: Bearer secret");
    const char *ticket = text_at(
        CALL(.path = "/v1/tickets?jobs=birds", .method = "POST", .expect = 201, .headers = bearer)
            ->json,
        "ticket");
    CALL(.path = format("/v1/jobs/birds/events?ticket=%s", ticket), .expect = 200);
    CALL(.path = format("/v1/events?jobs=other&ticket=%s", ticket), .expect = 403);
    CALL(.path = "/v1/aliases/birds", .method = "PUT", .expect = 200, .headers = bearer,
         .body = quoted("{'job':'%s'}", second));
    CALL(.path = format("/v1/jobs/birds?ticket=%s", ticket), .expect = 403);
    CALL(.path = format("/v1/jobs/%s?ticket=%s", first, ticket), .expect = 200);
}

static void a_job_cannot_be_deleted_while_it_has_an_alias(void **state)
{
    (void)state;
    const char *job = train(upload_penguins(), QUICK);
    put("birds", job, 200);
    assert_problem(delete_at("jobs", job, 409), "wrong_state", NULL, "birds");
    delete_at("jobs", "birds", 409);
    delete_at("aliases", "birds", 204);
    delete_at("aliases", "birds", 404);
    CALL(.path = "/v1/jobs/birds", .expect = 404);
    delete_at("jobs", job, 204);
}

static void a_refused_alias_changes_nothing(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *job = train(dataset, QUICK);
    put("birds", job, 200);
    for (const char *const *name = LIST("birds", "new"); *name; name++) {
        assert_problem(put(*name, submit(dataset, ENDLESS), 409), "wrong_state", "job",
                       "succeeded");
        assert_problem(put(*name, "nothing", 422), "unknown_name", "job", "nothing");
        put(*name, "", 422);
    }
    for (const char *const *name = LIST("a%20b", "-a", "a,b", job, format("%065d", 1)); *name;
         name++)
        assert_problem(put(*name, job, 422), "invalid", "name", "alias");
    for (const char *const *body = LIST("{}", "[]", "{'job':1}", "{'id':'a'}"); *body; body++)
        CALL(.path = "/v1/aliases/new", .method = "PUT", .expect = 422,
             .body = quoted("%s", *body));
    CALL(.path = "/v1/aliases/new", .expect = 404);
    assert_string_equal(text_at(get("/v1/jobs/birds"), "id"), job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(a_url_outlives_retraining_and_a_kill),
        DAEMON_TEST(an_alias_works_wherever_an_id_does),
        DAEMON_TEST(a_ticket_covers_the_job_and_does_not_follow_its_alias),
        DAEMON_TEST(a_job_cannot_be_deleted_while_it_has_an_alias),
        DAEMON_TEST(a_refused_alias_changes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
