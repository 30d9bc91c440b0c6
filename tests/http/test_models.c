/* Predicting, evaluating and exporting. */
#include "tests/support/client_steps.h"

#include <math.h>

/* A label is "yes" for a positive x, and y is 3x + 1, or 2 more for the kind b. */
static const char *toy_table(int rows)
{
    struct bytes table = {0};
    bytes_printf(&table, "x,kind,y,label\n");
    for (int row = 0; row < rows; row++) {
        double x = (row * 37 % 100 - 49.5) / 10;
        bool b = row % 3 == 0;
        bytes_printf(&table, "%g,%c,%g,%s\n", x, b ? 'b' : 'a', 3 * x + 1 + 2 * b,
                     x > 0 ? "yes" : "no");
    }
    return keep_text(&table);
}

#define TOY_JOB "'model':'linear','features':['x','kind'],'validation':0,'batch_size':'full'"

static const char *train_regression(void)
{
    return train(upload(toy_table(100)),
                 TOY_JOB ",'target':'y','optimizer':{'name':'sgd','lr':0.2},'epochs':200");
}

static const char *train_classifier(void)
{
    return train(upload(toy_table(100)), TOY_JOB ",'target':'label','optimizer':{'lr':0.1}");
}

static struct reply *ask(const char *job, const char *route, const char *table, long expect)
{
    return CALL(.path = format("/v1/jobs/%s/%s", job, route), .expect = expect,
                .body = quoted("%s", table));
}

static void any_spelling_of_the_rows_gets_the_same_predictions(void **state)
{
    (void)state;
    const char *job = train_regression();
    const json_t *answer = ask(job, "predict", "x,kind\n1.5,a\n-2,b\n", 200)->json;
    assert_float_equal(number_at(answer, "predictions.0"), 5.5, 1e-3);
    assert_float_equal(number_at(answer, "predictions.1"), -3, 1e-3);
    static const char *const spellings[][2] = {
        {"predict", "Kind;other;X\r\nA;p;1,5\r\nb;q;-2\r\n"},
        {"predict", "[{'x':1.5,'kind':'a'},{'kind':'b','x':-2}]"},
        {"predict", "{'x':1.5,'kind':'a'}\n{'x':'-2','kind':'b'}\n"},
        {"predict?data.delimiter=:&data.skip=1", "a:title\nx:kind\n1.5:a\n-2:b\n"},
    };
    for (size_t i = 0; i < COUNT(spellings); i++)
        assert_same_json(at(ask(job, spellings[i][0], spellings[i][1], 200)->json, "predictions"),
                         at(answer, "predictions"));
    assert_same_json(CALL(.path = format("/v1/jobs/%s/predict", job), .expect = 200,
                          .parts = LIST("data=x,kind\n1.5,a\n-2,b\n"))
                         ->json,
                     answer);
}

static void odd_input_gets_a_notice_or_with_strict_a_refusal(void **state)
{
    (void)state;
    const char *job = train_regression();
    const char *unseen = "x,kind\n1,a\n1,c\n";
    assert_json(ask(job, "predict", unseen, 200)->json, "notices.0.column", "'kind'");
    assert_string_equal(
        reply_header(ask(job, "predict?format=csv", unseen, 200), "Descentd-Notices"), "1");
    assert_json(ask(job, "predict?strict=true", unseen, 422)->json, "column", "'kind'");
    assert_contains(text_at(ask(job, "predict", "x\n1\n", 422)->json, "detail"), "kind");
    assert_problem(ask(job, "predict?treshold=1", unseen, 422), "unknown_field", "treshold",
                   "threshold");
    assert_json(ask(job, "predict?threshold=0.5", unseen, 422)->json, "field", "'threshold'");
    ask("0123456789abcdef", "predict", unseen, 404);
}

static void a_threshold_moves_the_cut_between_two_classes(void **state)
{
    (void)state;
    const char *job = train_classifier();
    const char *rows = "x,kind,label\n-4,a,no\n0.5,a,yes\n4,a,yes\n";
    const json_t *answer = ask(job, "predict", rows, 200)->json;
    assert_json(answer, "classes", "['no','yes']");
    assert_json(answer, "predictions", "['no','yes','yes']");
    double middle = number_at(answer, "probabilities.1.1");
    assert_float_equal(number_at(answer, "probabilities.1.0") + middle, 1, 1e-6);

    double cut = (middle + number_at(answer, "probabilities.2.1")) / 2;
    assert_json(ask(job, format("predict?threshold=%g", cut), rows, 200)->json, "predictions",
                "['no','no','yes']");
    assert_json(ask(job, format("evaluate?threshold=%g", cut), rows, 200)->json,
                "metrics.confusion", "[[1,0],[1,1]]");
}

static void csv_answers_carry_the_columns_asked_for(void **state)
{
    (void)state;
    const char *job = train_classifier();
    const char *rows = "id,x,kind\n007,-4.0,a\n\"b,c\",4,b\n";
    assert_string_equal(
        ask(job, "predict?format=csv&include=id,x&probabilities=false", rows, 200)->text,
        "id,x,label\n007,-4.0,no\n\"b,c\",4,yes\n");
    assert_contains(CALL(.path = format("/v1/jobs/%s/predict", job), .expect = 200, .body = rows,
                         .headers = LIST("Accept: text/csv"))
                        ->text,
                    "label,probability_no,probability_yes\nno,0.9");
}

static void a_long_answer_has_every_row_in_order(void **state)
{
    (void)state;
    enum { ROWS = 200000 };
    const struct reply *reply =
        ask(train_regression(), "predict?format=csv&include=y", toy_table(ROWS), 200);
    assert_int_equal(occurrences(reply->text, "\n"), 1 + ROWS);
    char *line = strchr(reply->text, '\n');
    for (int row = 0; row < ROWS; row++) {
        double actual = strtod(line + 1, &line);
        assert_true(fabs(strtod(line + 1, &line) - actual) < 0.01);
    }
}

static void evaluating_the_training_rows_gives_the_jobs_own_metrics(void **state)
{
    (void)state;
    const char *job = train_classifier();
    const json_t *result = ask(job, "evaluate", toy_table(100), 200)->json;
    assert_json(result, "rows", "100");
    assert_same_json(at(result, "metrics"), at(get("/v1/jobs/%s", job), "metrics"));
    assert_contains(text_at(ask(job, "evaluate", "x,kind\n1,a\n", 422)->json, "detail"), "label");
}

static void importance_ranks_the_columns_by_the_rise_in_loss(void **state)
{
    (void)state;
    const char *job = train_regression();
    const json_t *answer = ask(job, "evaluate?importance=true", toy_table(100), 200)->json;
    assert_string_equal(text_at(answer, "importance.0.column"), "x");
    assert_string_equal(text_at(answer, "importance.1.column"), "kind");
    assert_true(number_at(answer, "importance.1.importance") > 0.01);
    assert_int_equal(number_at(answer, "importance_rows"), 100);
    assert_null(json_object_get(ask(job, "evaluate", toy_table(100), 200)->json, "importance"));
    assert_problem(ask(job, "evaluate?importance=true", toy_table(1), 422), "invalid", "importance",
                   "two");
    ask(job, "predict?importance=true", toy_table(2), 422);
}

static void a_stored_dataset_is_read_with_its_options_and_the_models_types(void **state)
{
    (void)state;
    const char *job = train(upload("code,y\n007,1.5\nb,4\n007,2\nb,5\n"),
                            "'target':'y','model':'linear','validation':0");
    const char *table = "CODE:y\n007:1\n007:2\n007:7\n";
    const char *id =
        text_at(CALL(.path = "/v1/datasets?delimiter=:", .body = table, .expect = 201)->json, "id");
    static const char *const routes[] = {"evaluate?importance=true",
                                         "predict?format=csv&include=y"};
    for (size_t i = 0; i < COUNT(routes); i++) {
        const char *path = format("/v1/jobs/%s/%s&strict=true&dataset=%s", job, routes[i], id);
        assert_string_equal(CALL(.path = path, .method = "POST", .expect = 200)->text,
                            ask(job, format("%s&data.delimiter=:", routes[i]), table, 200)->text);
        assert_problem(CALL(.path = path, .body = table, .expect = 422), "invalid", "dataset",
                       "not both");
        assert_problem(
            CALL(.path = format("%s&data.skip=1", path), .method = "POST", .expect = 422),
            "invalid", "data.skip", "from=");
    }
    CALL(.path = format("/v1/datasets/%s", id), .method = "DELETE", .expect = 204);
    CALL(.path = format("/v1/jobs/%s/evaluate?dataset=%s", job, id), .method = "POST",
         .expect = 404);
}

static void a_model_downloads_as_json_or_safetensors(void **state)
{
    (void)state;
    const char *job = train_regression();
    const json_t *model = get("/v1/jobs/%s/model", job);
    assert_json(model, "target", "'y'");
    assert_float_equal(number_at(model, "coefficients.x"), 3, 1e-3);

    const struct reply *file =
        CALL(.path = format("/v1/jobs/%s/model?format=safetensors", job), .expect = 200);
    struct bytes_reader in = {.at = file->text, .left = file->size};
    size_t header_size = bytes_get_u64(&in);
    const json_t *header = parse(format("%.*s", (int)header_size, in.at));
    assert_json(json_object_get(header, "layers.0.weight"), "shape", "[1,3]");
    assert_int_equal(json_array_size(parse(text_at(header, "__metadata__.inputs"))), 3);
    assert_int_equal(in.left - header_size, 4 * sizeof(float));
    assert_problem(CALL(.path = format("/v1/jobs/%s/model?format=pickle", job), .expect = 422),
                   "unknown_name", "format", "safetensors");
}

static void a_job_without_a_model_says_so(void **state)
{
    (void)state;
    const char *job =
        submit(upload_penguins(), "'target':'body_mass_g','optimizer':{'name':'sgd','lr':1e30}");
    CALL(.path = format("/v1/jobs/%s?wait=true", job), .expect = 409);
    assert_problem(ask(job, "predict", file_text(PENGUINS), 409), "wrong_state", NULL, "model");
    CALL(.path = format("/v1/jobs/%s/model", job), .expect = 409);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(any_spelling_of_the_rows_gets_the_same_predictions),
        DAEMON_TEST(odd_input_gets_a_notice_or_with_strict_a_refusal),
        DAEMON_TEST(a_threshold_moves_the_cut_between_two_classes),
        DAEMON_TEST(csv_answers_carry_the_columns_asked_for),
        DAEMON_TEST(a_long_answer_has_every_row_in_order),
        DAEMON_TEST(evaluating_the_training_rows_gives_the_jobs_own_metrics),
        DAEMON_TEST(importance_ranks_the_columns_by_the_rise_in_loss),
        DAEMON_TEST(a_stored_dataset_is_read_with_its_options_and_the_models_types),
        DAEMON_TEST(a_model_downloads_as_json_or_safetensors),
        DAEMON_TEST(a_job_without_a_model_says_so),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
