/* Tasks, classes and weights. */
#include "tests/support/fitting.h"

static struct fit fit_labels(const char *const *labels, size_t count)
{
    struct bytes text = {0};
    bytes_printf(&text, "x,y\n");
    for (size_t row = 0; row < 4 * count; row++)
        bytes_printf(&text, "%.3f,%s\n", noise_at(0, row), labels[row % count]);
    return fit_start_built(&text, "y");
}

static const char *class_name(const struct fit *fit, size_t number)
{
    return vocabulary_name(&fit->features->encoding->target.labels, number);
}

static void two_labels_are_two_sorted_classes_however_they_are_spelled(void **state)
{
    (void)state;
    static const struct {
        const char *labels[3], *first, *second;
    } cases[] = {
        {{"human", "bot", "human"}, "bot", "human"},
        {{"1", "-1", "+1"}, "-1", "1"},
        {{"1", "0", "1.0"}, "0", "1"},
        {{"10", "9", "1e1"}, "9", "10"},
        {{"0.7", "0.1", "0.70"}, "0.1", "0.7"},
        {{"Yes", "no", "Yes"}, "no", "Yes"},
        {{"true", "FALSE", "True"}, "FALSE", "true"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_labels(cases[i].labels, 3);
        fit_run(&fit);
        assert_int_equal(fit.config.data.task, TASK_CLASSIFICATION);
        assert_int_equal(encoding_classes(fit.features->encoding), 2);
        assert_int_equal(fit.outline.outputs, 1);
        assert_string_equal(class_name(&fit, 0), cases[i].first);
        assert_string_equal(class_name(&fit, 1), cases[i].second);
        assert_string_equal(fit.config.data.positive, cases[i].second);
        assert_memory_equal(fit.features->train.target, ((float[]){1, 0, 1}), 3 * sizeof(float));
        assert_null(fit_notice(&fit, "task_guessed", NULL));
        fit_free(&fit);
    }
}

static void up_to_ten_whole_numbers_are_classes_unless_the_task_says_otherwise(void **state)
{
    (void)state;
    static const char *const whole[] = {"1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11"};
    static const char *const halves[] = {"1", "1.5", "2"};
    static const struct {
        const char *const *labels;
        size_t count;
        enum task task;
        size_t classes;
        bool notice;
    } cases[] = {
        {whole, 5, TASK_AUTO, 5, true},        {whole, 10, TASK_AUTO, 10, true},
        {whole, 11, TASK_AUTO, 0, false},      {halves, 3, TASK_AUTO, 0, false},
        {whole, 5, TASK_REGRESSION, 0, false}, {whole, 11, TASK_CLASSIFICATION, 11, false},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_labels(cases[i].labels, cases[i].count);
        fit.config.data.task = cases[i].task;
        fit_run(&fit);
        assert_int_equal(encoding_classes(fit.features->encoding), cases[i].classes);
        assert_int_equal(fit_notice(&fit, "task_guessed", "y") != NULL, cases[i].notice);
        fit_free(&fit);
    }
}

static void targets_with_nothing_to_learn_are_refused(void **state)
{
    (void)state;
    static const struct {
        const char *table, *field, *phrase;
        enum task task;
    } cases[] = {
        {"x,y\n1,cat\n2,cat\n3,\n", "target", "one class only", TASK_AUTO},
        {"x,y\n1,4\n2,4.0\n", "target", "one class only", TASK_AUTO},
        {"x,y\n1,\n2,\n", "target", "blank in every row", TASK_AUTO},
        {"x,y\n1,2024-01-05\n2,2024-03-09\n", "target", "holds dates", TASK_AUTO},
        {"x,y\n1,cat\n2,dog\n", "task", "needs numbers", TASK_REGRESSION},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_start(cases[i].table, "y");
        fit.config.data.task = cases[i].task;
        fit_expect_refusal(&fit, cases[i].field, cases[i].phrase);
    }
    struct fit misspelt = fit_start("x,species\n1,cat\n2,dog\n", "Speceis");
    fit_expect_refusal(&misspelt, "target", "\"species\"");
}

static void too_many_classes_are_refused(void **state)
{
    (void)state;
    for (int as_text = 0; as_text < 2; as_text++) {
        struct bytes text = {0};
        bytes_printf(&text, "x,y\n");
        for (size_t row = 0; row <= MAX_CLASSES; row++)
            bytes_printf(&text, "%zu,%s%zu\n", row % 5, as_text ? "user" : "", row);
        struct fit fit = fit_start_built(&text, "y");
        fit.config.data.task = TASK_CLASSIFICATION;
        fit_expect_refusal(&fit, "target", as_text ? "nearly every row" : "too many");
    }
}

static void the_positive_class_is_found_by_value_or_in_any_letter_case(void **state)
{
    (void)state;
    static const char *const cases[][4] = {{"bot", "human", "BOT", "bot"}, {"0", "1", "0.0", "0"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_labels(cases[i], 2);
        fit.config.data.positive = strdup(cases[i][2]);
        fit_run(&fit);
        assert_string_equal(fit.config.data.positive, cases[i][3]);
        assert_int_equal(fit.features->encoding->target.positive, 0);
        fit_free(&fit);
    }
    struct fit unknown = fit_labels(cases[0], 2);
    unknown.config.data.positive = strdup("robot");
    fit_expect_refusal(&unknown, "positive", "\"bot\" and \"human\"");
    struct fit three = fit_labels((const char *[]){"a", "b", "c"}, 3);
    three.config.data.positive = strdup("a");
    fit_expect_refusal(&three, "positive", "two classes");
}

static void resolving_twice_changes_nothing(void **state)
{
    (void)state;
    struct fit fits[2];
    for (size_t i = 0; i < 2; i++) {
        fits[i] = fit_start("X,W,Y\n1,1,no\n2,3,yes\n5,1,no\n", " y ");
        fits[i].config.data.weight = strdup("w");
        fit_run(&fits[i]);
    }
    struct fit *again = &fits[1];
    assert_int_equal(features_resolve(&again->config.data, &again->source, &again->outline,
                                      &again->notices, &again->err),
                     ERR_NONE);
    assert_string_equal(again->config.data.target, "Y");
    assert_true(feature_config_equal(&fits[0].config.data, &again->config.data));
    again->config.data.max_levels++;
    assert_false(feature_config_equal(&fits[0].config.data, &again->config.data));
    fit_free(&fits[0]);
    fit_free(&fits[1]);
}

static void rows_without_a_target_or_a_weight_are_dropped_and_counted(void **state)
{
    (void)state;
    struct fit fit = fit_start("x,w,y\n1,1,1.5\n2,1,\n3,0,9.5\n4,,9.5\n5,3,2.5\n6,2,NA\n", "y");
    fit.config.data.weight = strdup("w");
    fit_run(&fit);
    assert_inputs(&fit, "x");
    assert_int_equal(fit.features->dropped_rows, 4);
    assert_has_phrase(fit_notice(&fit, "rows_dropped", "y")->message, "4 of 6");
    assert_memory_equal(fit.features->train.target, ((float[]){-1, 1}), 2 * sizeof(float));
    assert_memory_equal(fit.features->train.weight, ((float[]){0.5F, 1.5F}), 2 * sizeof(float));
    fit_free(&fit);
}

static void unusable_weights_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"x,w,y\n1,1,a\n2,-1,b\n", "negative"},
        {"x,w,y\n1,light,a\n2,heavy,b\n", "numbers"},
        {"x,w,y\n1,0,a\n2,0,b\n", "no row"},
        {"x,w,y\n1,1,a\n2,0,b\n3,2,a\n", "one class only"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_start(cases[i][0], "y");
        fit.config.data.weight = strdup("w");
        fit_expect_refusal(&fit, "weight", cases[i][1]);
    }
}

static void balanced_classes_weigh_the_same_and_average_one(void **state)
{
    (void)state;
    struct fit fit = fit_start("x,w,y\n1,1,a\n2,2,a\n3,3,a\n4,2,b\n", "y");
    fit.config.data.weight = strdup("w");
    fit.config.data.balance_classes = true;
    fit_run(&fit);
    const double expected[] = {1 / 3.0, 2 / 3.0, 1, 2};
    for (size_t i = 0; i < COUNT(expected); i++)
        assert_within(fit.features->train.weight[i], expected[i], 1e-6);
    assert_non_null(fit_notice(&fit, "class_weight", NULL));
    fit_free(&fit);

    struct fit regression = fit_start("x,y\n1,1.5\n2,2.5\n3,4\n", "y");
    regression.config.data.balance_classes = true;
    fit_expect_refusal(&regression, "class_weight", "regression");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_labels_are_two_sorted_classes_however_they_are_spelled),
        cmocka_unit_test(up_to_ten_whole_numbers_are_classes_unless_the_task_says_otherwise),
        cmocka_unit_test(targets_with_nothing_to_learn_are_refused),
        cmocka_unit_test(too_many_classes_are_refused),
        cmocka_unit_test(the_positive_class_is_found_by_value_or_in_any_letter_case),
        cmocka_unit_test(resolving_twice_changes_nothing),
        cmocka_unit_test(rows_without_a_target_or_a_weight_are_dropped_and_counted),
        cmocka_unit_test(unusable_weights_are_refused),
        cmocka_unit_test(balanced_classes_weigh_the_same_and_average_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
