/* A job that names only its target. */
#include "core/base/random.h"
#include "tests/support/client_steps.h"

#include <math.h>

/* Teeth in x, which a network without embeddings smooths over, and a step in a mostly-zero z. */
static const char *jagged_table(size_t rows)
{
    struct bytes text = {0};
    bytes_printf(&text, "x,z,y\n");
    for (size_t r = 0; r < rows; r++) {
        double x = random_unit(1, r), z = random_unit(2, r) < 0.8 ? 0 : 1000 * random_unit(3, r);
        bytes_printf(&text, "%.4f,%.1f,%d\n", x, z, (int)(16 * x) % 2 + (z > 300 && z < 600));
    }
    assert_false(text.failed);
    const char *id = upload(text.data);
    bytes_free(&text);
    return id;
}

static void its_config_shows_the_recipe_and_repeats_it(void **state)
{
    (void)state;
    const char *id = train(upload_penguins(), "'target':'species','epochs':3");
    const json_t *job = get("/v1/jobs/%s", id);
    assert_json(job, "config.preset", "'recipe'");
    assert_json(job, "config.validation.folds", "5");
    assert_json(job, "config.model.embedding", "'both'");
    assert_true(number_at(job, "metrics.accuracy") > 0.95);
    const char *again = text_at(CALL(.path = "/v1/train?wait=true", .expect = 200,
                                     .headers = LIST(JSON_TYPE), .body = dump(at(job, "config")))
                                    ->json,
                                "id");
    assert_same_json(at(get("/v1/jobs/%s", again), "config"), at(job, "config"));
    assert_same_epochs(id, again, 3);
    assert_same_weights(id, again);
}

static void it_fills_in_only_what_is_left_out(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const json_t *config =
        at(get("/v1/jobs/%s",
               train(dataset, "'target':'species','preset':'recipe','epochs':1,'validation':0.3,"
                              "'average':null,'model':{'hidden':[5]},'optimizer':{'lr':0.5}")),
           "config");
    assert_json(config, "validation", "0.3");
    assert_json(config, "average", "null");
    assert_json(config, "keep_margin", "null");
    assert_json(config, "model.hidden", "[5]");
    assert_json(config, "optimizer.lr", "0.5");
    assert_json(config, "optimizer.name", "'muon'");
    assert_json(config, "schedule.warmup", "0.05");

    config = at(get("/v1/jobs/%s", train(dataset, "'target':'species','epochs':0,'keep':'best',"
                                                  "'validation':{'group':'island'}")),
                "config");
    assert_json(config, "validation.folds", "3");
    assert_json(config, "keep_margin", "null");
}

static void it_keeps_an_embedding_whose_size_the_job_names(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const char *fields = "'target':'species','preset':'recipe','epochs':0,'model':{'name':'linear'";
    assert_json(get("/v1/jobs/%s", train(dataset, format("%s}", fields))), "config.model.embedding",
                "'none'");
    assert_json(get("/v1/jobs/%s", train(dataset, format("%s,'bins':8}", fields))),
                "config.model.bins", "8");
}

static void it_learns_what_a_plain_network_misses(void **state)
{
    (void)state;
    const char *dataset = jagged_table(1200);
    const char *fields = "'target':'y','task':'regression','epochs':10,'validation':0.2";
    const char *plain = format("%s,'preset':'textbook'", fields);
    assert_true(number_at(get("/v1/jobs/%s", train(dataset, fields)), "metrics.r2") > 0.8);
    assert_true(number_at(get("/v1/jobs/%s", train(dataset, plain)), "metrics.r2") < 0.4);
}

static void it_trains_on_three_rows(void **state)
{
    (void)state;
    const char *id = train(upload("x,y\n1,10.5\n2,20.5\n4,40.5\n"), "'target':'y'");
    const json_t *job = get("/v1/jobs/%s", id);
    assert_json(job, "config.validation", "0");
    assert_true(number_at(job, "metrics.r2") > 0.99);
}

static void a_margin_keeps_the_latest_epoch_near_the_lowest_loss(void **state)
{
    (void)state;
    const char *id = train(upload_penguins(), "'target':'body_mass_g','optimizer':{'lr':0.01},"
                                              "'epochs':150,'keep_margin':0.1");
    const json_t *epochs = get("/v1/jobs/%s/events?types=epoch", id);
    double lowest = INFINITY;
    size_t best = 0, latest = 0;
    for (size_t i = 0; i < json_array_size(epochs); i++) {
        double loss = number_at(json_array_get(epochs, i), "val_loss");
        best = loss < lowest ? i + 1 : best;
        latest = loss < 1.1 * lowest ? i + 1 : latest;
        lowest = fmin(lowest, loss);
    }
    assert_true(best < latest && latest < 150);
    assert_int_equal(number_at(get("/v1/jobs/%s", id), "best_epoch"), latest);
}

static void a_refit_needs_rows_held_out(void **state)
{
    (void)state;
    assert_problem(
        post_job(upload_penguins(), "'target':'species','validation':0,'refit':true", 422),
        "invalid", "refit", "holds none of its rows out");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(its_config_shows_the_recipe_and_repeats_it),
        DAEMON_TEST(it_fills_in_only_what_is_left_out),
        DAEMON_TEST(it_keeps_an_embedding_whose_size_the_job_names),
        DAEMON_TEST(it_learns_what_a_plain_network_misses),
        DAEMON_TEST(it_trains_on_three_rows),
        DAEMON_TEST(a_margin_keeps_the_latest_epoch_near_the_lowest_loss),
        DAEMON_TEST(a_refit_needs_rows_held_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
