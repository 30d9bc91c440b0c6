/* `from`: a job that goes on where another ended. */
#include "tests/support/client_steps.h"

#define SETTINGS                                                               \
    "'target':'species','seed':7,'batch_size':16,'keep':'last','clip_norm':2," \
    "'model':{'hidden':[16],'dropout':0.1},'optimizer':{'name':'adamw','lr':0.003}"

static struct reply *post_from(const char *parent, const char *fields, long expect)
{
    return CALL(.path = "/v1/jobs", .expect = expect, .headers = LIST(JSON_TYPE),
                .body = quoted("{'from':'%s'%s%s}", parent, *fields ? "," : "", fields));
}

static const char *go_on(const char *parent, const char *fields)
{
    const char *job = text_at(post_from(parent, fields, 202)->json, "id");
    return text_at(get("/v1/jobs/%s?wait=true", job), "id");
}

static void delete_job(const char *job, long expect)
{
    CALL(.method = "DELETE", .path = format("/v1/jobs/%s", job), .expect = expect);
}

static void three_epochs_and_four_and_two_are_nine(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *whole = train(dataset, SETTINGS ",'epochs':9");
    const char *first = train(dataset, SETTINGS ",'epochs':3");
    daemon_kill();
    daemon_start(NULL);
    const char *last = go_on(go_on(first, "'epochs':4"), "'epochs':2");
    assert_same_weights(last, whole);
    const json_t *ours = get("/v1/jobs/%s/events?types=epoch", last);
    const json_t *theirs = get("/v1/jobs/%s/events?types=epoch", whole);
    assert_int_equal(json_array_size(ours), 2);
    assert_same_json(at(ours, "1.loss"), at(theirs, "8.loss"));
    assert_same_json(at(ours, "1.val_loss"), at(theirs, "8.val_loss"));
}

static void what_is_left_out_is_inherited_and_the_config_repeats_it(void **state)
{
    (void)state;
    const char *parent =
        train(upload_penguins(), SETTINGS ",'name':'one','epochs':2,"
                                          "'schedule':{'name':'cosine','warmup':0.5}");
    json_t *expected = keep_json(json_deep_copy(at(get("/v1/jobs/%s", parent), "config")));
    json_object_set_new(expected, "from", json_string(parent));
    json_object_set_new(expected, "name", json_null());
    assert_same_json(at(post_from(parent, "", 202)->json, "config"), expected);

    const char *job = go_on(parent, "'optimizer':{'name':'adamw','beta1':0.8},'clip_norm':null,"
                                    "'schedule':'constant','model.dropout':0,'target':'Species'");
    const json_t *config = at(get("/v1/jobs/%s", job), "config");
    assert_json(config, "optimizer.lr", "0.003");
    assert_json(config, "optimizer.beta1", "0.8");
    assert_json(config, "clip_norm", "null");
    assert_json(config, "schedule", "{'name':'constant','warmup':0}");
    assert_json(config, "model.hidden", "[16]");
    const struct reply *again = CALL(.path = "/v1/train?wait=true", .expect = 200,
                                     .headers = LIST(JSON_TYPE), .body = dump(config));
    assert_same_weights(text_at(again->json, "id"), job);
}

static void the_budget_that_stopped_the_parent_is_not_inherited(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    for (const char *const *budget = LIST("'max_steps':7", "'max_seconds':0.01"); *budget;
         budget++) {
        const char *parent = train(dataset, format(ENDLESS ",%s", *budget));
        const json_t *job = get("/v1/jobs/%s", go_on(parent, "'epochs':3"));
        assert_json(job, "progress.epoch", "3");
        assert_json(job, "config.max_steps", "null");
        assert_json(job, "config.max_seconds", "null");
    }
}

static void a_form_and_an_alias_will_do(void **state)
{
    (void)state;
    const char *dataset = upload_penguins(), *parent = train(dataset, SETTINGS ",'epochs':2");
    const char *twin = go_on(parent, "'epochs':3");
    CALL(.method = "PUT", .path = "/v1/aliases/best", .expect = 200, .headers = LIST(JSON_TYPE),
         .body = quoted("{'job':'%s'}", parent));
    const json_t *job =
        CALL(.path = "/v1/train?wait=true", .expect = 200, .parts = LIST("from=best", "epochs=3"))
            ->json;
    assert_string_equal(text_at(job, "config.from"), parent);
    assert_same_weights(text_at(job, "id"), twin);

    CALL(.method = "DELETE", .path = format("/v1/datasets/%s", dataset), .expect = 204);
    assert_problem(post_from("best", "", 422), "unknown_name", "dataset", "upload it");
    job = CALL(.path = "/v1/train?wait=true", .expect = 200,
               .parts = LIST("data=@" PENGUINS, "from=best", "epochs=3"))
              ->json;
    assert_same_weights(text_at(job, "id"), twin);
}

static void the_recipe_goes_on_from_its_members(void **state)
{
    (void)state;
    const char *parent = train(upload_penguins(), "'target':'species','epochs':4");
    const json_t *before = get("/v1/jobs/%s", parent),
                 *after = get("/v1/jobs/%s", go_on(parent, ""));
    assert_same_json(at(after, "config.validation"), at(before, "config.validation"));
    assert_same_json(at(after, "config.optimizer"), at(before, "config.optimizer"));
    assert_true(number_at(after, "initial_loss") < number_at(before, "initial_loss") / 2);
}

static void what_the_weights_depend_on_cannot_change(void **state)
{
    (void)state;
    const char *dataset = upload_penguins(), *parent = train(dataset, SETTINGS ",'epochs':1");
    const char *other = upload(format("%s\n", file_text(PENGUINS)));
    const char *const changes[][2] = {
        {"dataset", format("'dataset':'%s'", other)},
        {"target", "'target':'island'"},
        {"ignore", "'ignore':['sex']"},
        {"seed", "'seed':8"},
        {"scale", "'scale':'none'"},
        {"validation.fraction", "'validation':0.3"},
        {"validation.dataset", format("'validation':{'dataset':'%s'}", other)},
        {"model.name", "'model':'linear'"},
        {"model.hidden", "'model':{'hidden':[17]}"},
        {"model.activation", "'model':{'activation':'tanh'}"},
        {"optimizer.name", "'optimizer':'adam'"},
        {"optimizer", "'optimizer':{'amsgrad':true}"},
        {"average", "'average':0.9"},
    };
    for (size_t i = 0; i < COUNT(changes); i++)
        assert_problem(post_from(parent, changes[i][1], 422), "invalid", changes[i][0], parent);
    assert_problem(post_from("absent", "", 422), "unknown_name", "from", "absent");
    assert_int_equal(size_at(get("/v1/jobs"), "data"), 1);
}

static void only_a_job_that_ended_with_weights_is_continued(void **state)
{
    (void)state;
    const char *dataset = upload_penguins(), *parent = submit(dataset, ENDLESS);
    await_new_epoch(parent);
    assert_problem(post_from(parent, "", 409), "wrong_state", "from", "cancel it");
    const json_t *cancelled = control(parent, "cancel", 200);
    const json_t *next = get("/v1/jobs/%s", go_on(parent, "'epochs':1"));
    assert_true(number_at(next, "initial_loss") < number_at(cancelled, "initial_loss") / 2);

    const char *diverged =
        submit(dataset, "'target':'body_mass_g','optimizer':{'name':'sgd','lr':1e6}");
    CALL(.path = format("/v1/jobs/%s?wait=true", diverged), .expect = 409);
    assert_problem(post_from(diverged, "", 409), "wrong_state", "from", "no weights");
}

static void the_parent_stays_until_the_job_that_needs_it_has_ended(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    size_t files = daemon_files();
    const char *parent = train(dataset, SETTINGS ",'epochs':2");
    const char *job = text_at(post_from(parent, "'epochs':900000", 202)->json, "id");
    await_new_epoch(job);
    delete_job(parent, 409);
    daemon_kill();
    daemon_start(NULL);
    await_new_epoch(job);
    size_t epochs = (size_t)number_at(control(job, "cancel", 200), "progress.epoch");
    const char *twin = go_on(parent, format("'epochs':%zu", epochs));
    assert_same_epochs(job, twin, epochs);
    delete_job(parent, 204);
    assert_same_weights(job, twin);
    delete_job(job, 204);
    delete_job(twin, 204);
    assert_int_equal(daemon_files(), files);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(three_epochs_and_four_and_two_are_nine),
        DAEMON_TEST(what_is_left_out_is_inherited_and_the_config_repeats_it),
        DAEMON_TEST(the_budget_that_stopped_the_parent_is_not_inherited),
        DAEMON_TEST(a_form_and_an_alias_will_do),
        DAEMON_TEST(the_recipe_goes_on_from_its_members),
        DAEMON_TEST(what_the_weights_depend_on_cannot_change),
        DAEMON_TEST(only_a_job_that_ended_with_weights_is_continued),
        DAEMON_TEST(the_parent_stays_until_the_job_that_needs_it_has_ended),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
