#include "tests/support/client_steps.h"

#define KEY(key) LIST("Idempotency-Key: " key)
#define QUICK "'target':'species','optimizer':'adam','epochs':2"

static struct reply *post(const char *const *key, const char *dataset, const char *fields,
                          long expect)
{
    return CALL(.path = "/v1/jobs", .expect = expect, .headers = key,
                .body = quoted("{'dataset':'%s',%s}", dataset, fields));
}

static size_t jobs_stored(void)
{
    return json_array_size(at(get("/v1/jobs"), "data"));
}

static void a_repeat_gets_the_first_job_also_after_a_kill(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *job = located_job(post(KEY("a"), dataset, QUICK, 202));
    assert_string_equal(located_job(post(KEY("a"), dataset, QUICK, 202)), job);
    daemon_kill();
    daemon_start(NULL);
    const struct reply *again =
        post(KEY("a"), dataset, " 'epochs': 2, 'optimizer': 'adam', 'target': 'species' ", 202);
    assert_string_equal(text_at(again->json, "id"), job);
    assert_int_equal(jobs_stored(), 1);
    assert_string_not_equal(located_job(post(KEY("b"), dataset, QUICK, 202)), job);
}

static void a_key_with_another_request_is_refused(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *job = located_job(post(KEY("a"), dataset, QUICK, 202));
    assert_problem(post(KEY("a"), dataset, QUICK ",'seed':1", 422), "invalid", "Idempotency-Key",
                   job);
    CALL(.path = "/v1/train", .expect = 422, .headers = KEY("a"),
         .body = quoted("{'dataset':'%s'," QUICK "}", dataset));
    assert_problem(post(LIST(format("Idempotency-Key: %0256d", 1)), dataset, QUICK, 422), "invalid",
                   "Idempotency-Key", "255");
    assert_int_equal(jobs_stored(), 1);
}

static void a_repeated_upload_replays_the_stream_and_stores_nothing(void **state)
{
    (void)state;
    const struct reply *first = CALL(.path = "/v1/train", .expect = 200, .headers = KEY("a"),
                                     .parts = LIST(format("data=@%s", PENGUINS), "target=species",
                                                   "optimizer=sgd", "epochs=3"));
    const struct reply *second = CALL(.path = "/v1/train", .expect = 200, .headers = KEY("a"),
                                      .parts = LIST("epochs=3", "optimizer=sgd", "target=species",
                                                    format("data=@%s", PENGUINS)));
    assert_same_json(second->json, first->json);
    size_t files = daemon_files();
    CALL(.path = "/v1/train", .expect = 422, .headers = KEY("a"),
         .parts = LIST("data=x,species\n1,a\n2,b\n3,a\n4,b\n1,a\n", "target=species",
                       "optimizer=sgd", "epochs=3"));
    assert_int_equal(daemon_files(), files);
    assert_int_equal(jobs_stored(), 1);
}

static void requests_that_race_make_one_job(void **state)
{
    (void)state;
    const char *body = quoted("{'dataset':'%s'," QUICK "}", upload_penguins());
    int connections[8];
    for (size_t i = 0; i < COUNT(connections); i++)
        connections[i] = daemon_send(format("POST /v1/jobs HTTP/1.1\r\nHost: localhost\r\n"
                                            "Idempotency-Key: a\r\nContent-Length: %zu\r\n\r\n%s",
                                            strlen(body), body));
    for (size_t i = 0; i < COUNT(connections); i++)
        assert_contains(daemon_answer(connections[i]), "HTTP/1.1 202");
    assert_int_equal(jobs_stored(), 1);
}

static void a_key_lasts_as_long_as_its_job_and_a_refusal_does_not_use_it_up(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    assert_problem(post(KEY("a"), dataset, "'target':'specie'", 422), "unknown_column", "target",
                   "species");
    const char *job = located_job(post(KEY("a"), dataset, QUICK, 202));
    get("/v1/jobs/%s?wait=true", job);
    CALL(.path = format("/v1/datasets/%s", dataset), .method = "DELETE", .expect = 204);
    assert_string_equal(located_job(post(KEY("a"), dataset, QUICK, 202)), job);
    CALL(.path = format("/v1/jobs/%s", job), .method = "DELETE", .expect = 204);
    assert_string_not_equal(located_job(post(KEY("a"), upload_penguins(), QUICK, 202)), job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(a_repeat_gets_the_first_job_also_after_a_kill),
        DAEMON_TEST(a_key_with_another_request_is_refused),
        DAEMON_TEST(a_repeated_upload_replays_the_stream_and_stores_nothing),
        DAEMON_TEST(requests_that_race_make_one_job),
        DAEMON_TEST(a_key_lasts_as_long_as_its_job_and_a_refusal_does_not_use_it_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
