#include "tests/support/fitting.h"

#include "api/json.h"
#include "api/prediction.h"
#include "tests/support/threads.h"

/* A request and its answer. `query` alternates names and values. */
struct call {
    const char *body, *query[7], *accept;
    bool evaluate;
    struct team *team;
    struct bytes answer;
    size_t blocks, largest_block, notices;
    struct error err;
};

static void stream(const struct model *model, const struct table *table,
                   const struct prediction_options *options, struct call *call)
{
    struct prediction *prediction;
    if (prediction_create("j", model, table, options, &prediction, &call->err))
        return;
    call->notices = prediction_notice_count(prediction);
    for (bool done = false; !done; call->blocks++) {
        size_t before = call->answer.size;
        assert_int_equal(prediction_next(prediction, call->team, &call->answer, &done, &call->err),
                         0);
        assert_true(call->answer.size > before);
        call->largest_block = size_max(call->largest_block, call->answer.size - before);
    }
    prediction_free(prediction);
}

static void evaluate(const struct model *model, const struct table *table,
                     const struct prediction_options *options, struct call *call)
{
    struct evaluator evaluator;
    enum error_code code = evaluation_start(model, table, options, &evaluator, &call->err);
    while (!code && !evaluator.done)
        code = evaluation_next(&evaluator, NULL, &call->answer, &call->err);
    evaluator_free(&evaluator);
}

static void make(const struct fit *fit, struct call *call)
{
    struct form query = {0};
    struct prediction_options options;
    for (const char *const *pair = call->query; *pair; pair += 2)
        assert_int_equal(form_add(&query, pair[0], pair[1], strlen(pair[1]), &call->err), ERR_NONE);
    enum error_code code =
        call->evaluate
            ? evaluation_options_read(&query, fit->model, &options, &call->err)
            : prediction_options_read(&query, call->accept, fit->model, &options, &call->err);
    form_free(&query);
    if (code)
        return;
    struct read_hints hints =
        call->evaluate ? evaluation_hints(fit->model) : prediction_hints(fit->model, &options);
    struct read_request request = {.options = &options.data, .hints = &hints};
    struct table *table = NULL;
    code = table_read_memory(&request, call->body, strlen(call->body), NULL, &table, &call->err);
    if (!code && call->evaluate)
        evaluate(fit->model, table, &options, call);
    else if (!code)
        stream(fit->model, table, &options, call);
    bytes_put(&call->answer, "", 1);
    table_release(table);
    prediction_options_free(&options);
}

/* The answer has `phrase` in it, and is valid if it is JSON. */
static void expect(const struct fit *fit, struct call call, const char *phrase)
{
    make(fit, &call);
    assert_string_equal(call.err.message, "");
    assert_has_phrase(call.answer.data, phrase);
    assert_true(call.blocks <= 1);
    json_t *json = json_loads(call.answer.data, JSON_REJECT_DUPLICATES, NULL);
    assert_true(json || call.answer.data[0] != '{');
    json_decref(json);
    bytes_free(&call.answer);
}

static void expect_refusal(const struct fit *fit, struct call call, const char *phrase)
{
    make(fit, &call);
    assert_int_not_equal(call.err.code, ERR_NONE);
    assert_has_phrase(call.err.message, phrase);
    bytes_free(&call.answer);
}

/* y = 100 + 2a + 3b, and 10 more for red or 20 more for blue. The mean of `a` is 2. */
static struct fit regression(void)
{
    struct fit fit = fit_start("a,b,colour,k,y\n1,5,red,0,0.5\n3,7,blue,0,1\n2,9,red,0,4\n", "y");
    fit.config.data.scale = SCALE_NONE;
    fit_set_linear(&fit, (float[]){2, 3, 10, 20}, (float[]){100});
    return fit;
}

/* The logit of the second class is x. */
static struct fit classifier(const char *table, const char *positive)
{
    struct fit fit = fit_start(table, "y");
    fit.config.data.scale = SCALE_NONE;
    fit.config.data.positive = positive ? strdup(positive) : NULL;
    fit_set_linear(&fit, (float[]){1}, (float[]){0});
    return fit;
}

static void columns_are_matched_by_name_in_every_format(void **state)
{
    (void)state;
    static const char *const bodies[] = {
        "a,b,colour\n1,2,red\n",
        "Colour; B ;extra;A;y\nRED ;2,0;hello;1;\n",
        "{\"b\": 2, \"colour\": \"red\", \"a\": 1, \"k\": 99}",
        "[{\"a\": \"1\", \"b\": 2.0, \"colour\": \"Red\"}]",
    };
    struct fit fit = regression();
    for (size_t i = 0; i < COUNT(bodies); i++)
        expect(&fit, (struct call){.body = bodies[i], {"strict", "true"}},
               "{\"job\":\"j\",\"predictions\":[118],\"notices\":[]}");
    expect_refusal(&fit, (struct call){.body = "a,colour\n1,red\n"}, "column \"b\"");
    expect_refusal(&fit, (struct call){.body = "a,b,color\n1,2,red\n"}, "is it \"color\"?");
    fit_free(&fit);
}

static void what_the_model_cannot_use_is_neutral_with_a_notice_or_refused_if_strict(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"a,b,colour\n1,2,teal\n", "[108]", "unseen_category", "\"teal\""},
        {"a,b,colour\n1,2,red\nlots,2,red\n", "[118,120]", "unreadable_cells", "line 3"},
        {"a,b,colour\n,2,red\n,1,red\n", "[120,117]", "blank_column", "\"a\""},
        {"{\"a\": 1, \"b\": 2, \"colour\": null}", "[108]", "blank_column", "\"colour\""},
    };
    struct fit fit = regression();
    for (size_t i = 0; i < COUNT(cases); i++) {
        expect(&fit, (struct call){.body = cases[i][0]}, cases[i][1]);
        expect(&fit, (struct call){.body = cases[i][0]}, cases[i][2]);
        expect_refusal(&fit, (struct call){.body = cases[i][0], {"strict", "true"}}, cases[i][3]);
        struct call csv = {.body = cases[i][0], .accept = "text/csv"};
        make(&fit, &csv);
        assert_int_equal(csv.notices, 1);
        bytes_free(&csv.answer);
    }
    expect(&fit, (struct call){.body = "a,b,colour\n,2,red\n1,2,\n", {"strict", "true"}},
           "[120,108],\"notices\":[]");
    fit_free(&fit);
}

static void an_empty_row_gets_its_own_prediction(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"a,b,colour\n1,2,red\n,,\n2,2,red\n", "[118,125,120]"},
        {"a,b,colour\n,,\n,,\n1,2,red\n", "[125,125,118]"},
        {"a;b;colour\r\n1;2;red\r\n\"\"; ;\r\n\r\n", "[118,125]"},
        {"a,b,colour\n,,\n", "[125]"},
        {"a,b,colour\n\n1,2,red\n\n2,2,red\n\n", "[118,120]"},
        {"Title,,\n,,\na,b,colour\n1,2,red\n,,\nSource: our counts,,\n", "[118]"},
        {"a,b,colour\n-,-,\n1,2,red\n-,2,red\n", "[125,118,120]"},
        {"a,b,colour\nunknown,unknown,blue\n1,2,red\n2,2,red\n", "[145,118,120]"},
    };
    struct fit fit = regression();
    for (size_t i = 0; i < COUNT(cases); i++)
        expect(&fit, (struct call){.body = cases[i][0]}, cases[i][1]);
    expect(&fit, (struct call){.body = cases[0][0]}, "empty_rows_kept");
    expect(&fit, (struct call){.body = cases[0][0], {"format", "csv", "include", "a"}},
           "a,y\n1,118\n,125\n2,120\n");
    fit_free(&fit);

    fit = classifier("x,y\n1,no\n2,yes\n", NULL);
    expect(&fit, (struct call){.body = "x\r\r\n-1\r\r\n-1\r\r\n"},
           "\"predictions\":[\"no\",\"no\"]");
    expect(&fit, (struct call){.body = "x\n\n-1\n\n-1\n\n"},
           "[\"yes\",\"no\",\"yes\",\"no\",\"yes\"]");
    fit_free(&fit);
}

static void labels_come_back_in_the_form_they_went_in(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"x,y\n1,human\n2,bot\n", "[\"bot\",\"human\"],\"predictions\":[\"human\",\"bot\"]"},
        {"x,y\n1,1.0\n2,-1\n", "[-1,1],\"predictions\":[1,-1]"},
        {"x,y\n1,007\n2,120\n", "[\"007\",\"120\"],\"predictions\":[\"120\",\"007\"]"},
        {"x,y\n1,10\n2,09", "[\"09\",\"10\"]"},
        {"x;y\n1;7,5 %\n2;19 %\n", "[\"7,5 %\",\"19 %\"]"},
        {"x,y\n1,9007199254740993\n2,1\n", "[\"1\",\"9007199254740993\"]"},
        {"[{\"x\":1,\"y\":\"1.0\"},{\"x\":2,\"y\":\"2.50\"}]", "[\"1.0\",\"2.50\"]"},
        {"x,y\n1,00701\n2,01234\n", "[\"00701\",\"01234\"]"},
        {"[{\"x\":1,\"y\":true},{\"x\":2,\"y\":false}]",
         "[false,true],\"predictions\":[true,false]"},
        {"[{\"x\":1,\"y\":\"1\"},{\"x\":2,\"y\":\"0\"}]", "[\"0\",\"1\"]"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = classifier(cases[i][0], NULL);
        expect(&fit, (struct call){.body = "x\n3\n-3\n"}, cases[i][1]);
        fit_free(&fit);
    }
}

static void the_threshold_speaks_of_the_positive_class(void **state)
{
    (void)state;
    /* "yes" has the probabilities 0.12, 0.62 and 0.88. */
    static const char body[] = "x,y\n-2,no\n0.5,no\n2,yes\n";
    static const char *const cases[][4] = {
        {"yes", "0.5", "y\nno\nyes\nyes\n", "\"confusion\":[[1,1],[0,1]]"},
        {"yes", "0.7", "y\nno\nno\nyes\n", "\"confusion\":[[2,0],[0,1]]"},
        {"no", "0.1", "y\nno\nno\nno\n", "\"confusion\":[[2,0],[1,0]]"},
        {"no", "1", "y\nyes\nyes\nyes\n", "\"confusion\":[[0,2],[0,1]]"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = classifier(body, cases[i][0]);
        expect(&fit,
               (struct call){body,
                             {"threshold", cases[i][1], "probabilities", "false"},
                             .accept = "text/csv"},
               cases[i][2]);
        expect(&fit, (struct call){body, {"threshold", cases[i][1]}, .evaluate = true},
               cases[i][3]);
        fit_free(&fit);
    }
}

static void csv_repeats_included_cells_as_they_came_and_runs_no_formula(void **state)
{
    (void)state;
    struct fit fit = classifier("x,y\n1,=1+1\n2,\"a,b\"\n", NULL);
    expect(&fit,
           (struct call){.body = "id,x,note\n007,0.00,@SUM(A1)\n008,-1e3,\"say \"\"hi\"\"\"\n",
                         {"format", "csv", "include", "id, x", "include", "note"}},
           "id,x,note,y,probability_=1+1,\"probability_a,b\"\n"
           "007,0.00,'@SUM(A1),\"a,b\",0.5,0.5\n"
           "008,-1e3,\"say \"\"hi\"\"\",'=1+1,1,0\n");
    fit_free(&fit);
}

static void options_that_do_not_apply_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"treshold", "0.5", "\"threshold\""},
        {"threshold", "0.5", "two classes"},
        {"format", "xml", "csv"},
        {"include", "a", "format=csv"},
        {"strict", "very", "true or false"},
        {"data.delimeter", ";", "delimiter"},
    };
    struct fit fit = regression();
    for (size_t i = 0; i < COUNT(cases); i++)
        expect_refusal(&fit, (struct call){.body = "", {cases[i][0], cases[i][1]}}, cases[i][2]);
    expect_refusal(&fit, (struct call){"", {"format", "csv"}, .evaluate = true}, "unknown option");
    fit_free(&fit);
}

static void a_target_with_a_large_offset_keeps_its_small_differences(void **state)
{
    (void)state;
    struct fit fit = fit_start("x,y\n1700000001,1700000010.5\n1700000003,1700000011.5\n", "y");
    fit.config.data.task = TASK_REGRESSION;
    fit_set_linear(&fit, (float[]){1}, (float[]){0});
    expect(&fit, (struct call){.body = "x\n1700000002.5\n"}, "[1700000011.25]");
    fit_free(&fit);
}

static void extreme_inputs_and_weights_still_give_valid_answers(void **state)
{
    (void)state;
    struct fit classes = fit_start("x,y\n1,a\n2,b\n4,c\n", "y");
    fit_set_linear(&classes, (float[]){-1, 0, 1e30F}, (float[]){0, 0, 0});
    expect(&classes, (struct call){.body = "x\n1e308\n-1e308\n"},
           "[\"c\",\"a\"],\"probabilities\":[[0,0,1],[1,0,0]]");
    fit_free(&classes);

    struct fit numbers = regression();
    expect(&numbers, (struct call){.body = "a,b,colour\n1e308,1e308,red\n"}, "[null]");
    expect(&numbers, (struct call){"a,b,colour,y\n1e308,1e308,red,1\n", .evaluate = true},
           "\"loss\":null");
    fit_free(&numbers);
}

static void evaluating_needs_the_target_and_counts_the_rows_it_can_score(void **state)
{
    (void)state;
    struct fit fit = classifier("x,y\n1,no\n2,yes\n", NULL);
    struct call mixed = {"x,y\n1,YES\n1,\n1,maybe\n-1,no\n", .evaluate = true};
    expect(&fit, mixed, "\"rows\":2,\"loss\":0.313261");
    expect(&fit, mixed, "unseen_class");
    expect(&fit, mixed, "2 of 4 rows dropped");
    expect_refusal(&fit, (struct call){mixed.body, {"strict", "1"}, .evaluate = true}, "never saw");
    expect_refusal(&fit, (struct call){"x\n1\n", .evaluate = true}, "column \"y\"");
    expect_refusal(&fit, (struct call){"x,y\n1,\n", .evaluate = true}, "no row");
    fit_free(&fit);
}

static void a_libsvm_model_takes_libsvm_rows_and_passes_over_new_features(void **state)
{
    (void)state;
    struct fit fit = fit_start("0.5 3:1\n1.5 8:1\n4 3:1\n2 9:1\n", "label");
    fit.config.data.scale = SCALE_NONE;
    fit_set_linear(&fit, (float[]){1, 10, 100}, (float[]){0});
    expect(&fit, (struct call){.body = "0 3:2 9:1 77:5\n0\n0 8:1\n"}, "[102,0,10]");
    expect_refusal(&fit, (struct call){.body = "a,b\n1,2\n"}, "LIBSVM");
    fit_free(&fit);
}

static void a_long_answer_comes_in_bounded_blocks_and_in_order_on_any_team(void **state)
{
    enum { ROWS = 90001 };
    struct fit fit = classifier("x,y\n1,0\n2,1\n", NULL);
    struct bytes body = {0};
    bytes_printf(&body, "x\n");
    for (size_t row = 0; row < ROWS; row++)
        bytes_printf(&body, "%.9g\n", (float)(8 * noise_at(0, row) - 4));
    struct call alone = {.body = body.data};
    struct call shared = {.body = body.data, .team = *state};
    make(&fit, &alone);
    make(&fit, &shared);
    assert_true(alone.blocks > 5 && alone.largest_block < 512 << 10);
    assert_true(strcmp(alone.answer.data, shared.answer.data) == 0);

    json_t *json = json_loads(alone.answer.data, 0, NULL);
    json_t *predictions = json_object_get(json, "predictions");
    json_t *probabilities = json_object_get(json, "probabilities");
    assert_int_equal(json_array_size(predictions), ROWS);
    assert_int_equal(json_array_size(probabilities), ROWS);
    for (size_t row = 0; row < ROWS; row++) {
        double logit = 8 * noise_at(0, row) - 4;
        json_t *pair = json_array_get(probabilities, row);
        assert_int_equal(json_integer_value(json_array_get(predictions, row)), logit > 0);
        assert_within(json_number_value(json_array_get(pair, 0)), 1 / (1 + exp(logit)), 1e-6);
        assert_within(json_number_value(json_array_get(pair, 1)), 1 / (1 + exp(-logit)), 1e-6);
    }
    json_decref(json);
    bytes_free(&alone.answer);
    bytes_free(&shared.answer);
    bytes_free(&body);
    fit_free(&fit);
}

static void a_costly_model_shares_out_few_rows_and_keeps_each_rows_probabilities(void **state)
{
    enum { ROWS = 700 };
    struct fit fit = fit_start("x,y\n1,a\n2,b\n3,c\n", "y");
    fit.config.hidden[0] = fit.config.hidden[1] = 1024;
    fit.config.epochs = 0;
    fit_train(&fit);
    struct bytes body = {0};
    bytes_printf(&body, "x\n");
    for (size_t row = 0; row < ROWS; row++)
        bytes_printf(&body, "%zu\n", row % 7);
    struct call call = {.body = body.data, .team = *state};
    make(&fit, &call);
    json_t *json = json_loads(call.answer.data, 0, NULL);
    json_t *probabilities = json_object_get(json, "probabilities");
    assert_int_equal(json_array_size(probabilities), ROWS);
    for (size_t row = 0; row < ROWS; row++)
        for (size_t other = 0; other < 7; other++)
            assert_int_equal(json_equal(json_array_get(probabilities, row),
                                        json_array_get(probabilities, other)),
                             row % 7 == other);
    json_decref(json);
    bytes_free(&call.answer);
    bytes_free(&body);
    fit_free(&fit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_are_matched_by_name_in_every_format),
        cmocka_unit_test(what_the_model_cannot_use_is_neutral_with_a_notice_or_refused_if_strict),
        cmocka_unit_test(an_empty_row_gets_its_own_prediction),
        cmocka_unit_test(labels_come_back_in_the_form_they_went_in),
        cmocka_unit_test(the_threshold_speaks_of_the_positive_class),
        cmocka_unit_test(csv_repeats_included_cells_as_they_came_and_runs_no_formula),
        cmocka_unit_test(a_costly_model_shares_out_few_rows_and_keeps_each_rows_probabilities),
        cmocka_unit_test(options_that_do_not_apply_are_refused),
        cmocka_unit_test(a_target_with_a_large_offset_keeps_its_small_differences),
        cmocka_unit_test(extreme_inputs_and_weights_still_give_valid_answers),
        cmocka_unit_test(evaluating_needs_the_target_and_counts_the_rows_it_can_score),
        cmocka_unit_test(a_libsvm_model_takes_libsvm_rows_and_passes_over_new_features),
        cmocka_unit_test(a_long_answer_comes_in_bounded_blocks_and_in_order_on_any_team),
    };
    return cmocka_run_group_tests(tests, threads_start, threads_stop);
}
