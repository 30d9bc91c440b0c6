/* Which rows are held out. */
#include "tests/support/fitting.h"

/* Unscaled, `n` is the first input and tells which row a sample is. */
static struct fit fit_rows(size_t rows, double fraction)
{
    struct bytes text = {0};
    bytes_printf(&text, "n,time,shop,shop_number,y\n");
    for (size_t row = 0; row < rows; row++)
        bytes_printf(&text, "%zu,%d,shop %zu,%zu.5,%s\n", row, (int)(row * 7 % 50) - 30, row % 20,
                     row % 20,
                     row % 10 == 0  ? "rare"
                     : row % 10 < 4 ? "some"
                                    : "most");
    struct fit fit = fit_start_built(&text, "y");
    names_set(&fit.config.data.features, "n", NULL);
    fit.config.data.scale = SCALE_NONE;
    fit.config.data.validation_fraction = fraction;
    return fit;
}

static size_t row_of(const struct samples *samples, size_t sample)
{
    return (size_t)samples->dense[sample * samples->n_dense];
}

static void a_fraction_takes_its_share_of_each_class_and_loses_no_row(void **state)
{
    (void)state;
    struct fit fit = fit_rows(2000, 0.2);
    fit_run(&fit);
    const struct features *features = fit.features;
    size_t held[3] = {0};
    size_t first_half = 0;
    bool seen[2000] = {false};
    for (size_t i = 0; i < features->validation.rows; i++) {
        held[(size_t)features->validation.target[i]]++;
        first_half += row_of(&features->validation, i) < 1000;
        seen[row_of(&features->validation, i)] = true;
    }
    assert_memory_equal(held, ((size_t[]){240, 40, 120}), sizeof held);
    assert_in_range(first_half, 160, 240);
    assert_int_equal(features->train.rows, 1600);
    for (size_t i = 0; i < features->train.rows; i++) {
        assert_false(seen[row_of(&features->train, i)]);
        seen[row_of(&features->train, i)] = true;
    }

    fit.config.seed++;
    struct features *other = fit_again(&fit, INFINITY, NULL, NULL);
    assert_memory_not_equal(other->validation.dense, features->validation.dense,
                            400 * sizeof(float));
    features_release(other);
    fit_free(&fit);
}

static void every_class_keeps_a_training_row_at_any_size_and_fraction(void **state)
{
    (void)state;
    static const double fractions[] = {0.01, 0.2, 0.5, 0.99};
    for (size_t rows = 5; rows < 40; rows++) {
        for (size_t i = 0; i < COUNT(fractions); i++) {
            struct fit fit = fit_rows(rows, fractions[i]);
            fit_run(&fit);
            assert_int_equal(fit.features->train.rows, fit.outline.train_rows);
            assert_int_equal(fit.features->train.rows + fit.features->validation.rows, rows);
            assert_null(fit_notice(&fit, "class_not_trained", NULL));
            fit_free(&fit);
        }
    }
}

static void too_few_rows_to_hold_out_still_give_a_model(void **state)
{
    (void)state;
    struct fit fit = fit_rows(4, 0.2);
    fit.config.batch_size = 1024;
    assert_true(isfinite(fit_train(&fit).values[METRIC_LOG_LOSS]));
    assert_int_equal(fit.features->train.rows, 4);
    assert_non_null(fit_notice(&fit, "no_validation", NULL));
    fit_free(&fit);
}

static void a_time_column_holds_out_the_latest_rows_with_their_ties(void **state)
{
    (void)state;
    /* Each of the 50 times has 24 rows. */
    static const struct {
        double fraction;
        size_t times;
    } cases[] = {{0.2, 10}, {0.205, 10}, {0.215, 11}, {0.001, 1}, {0.8, 40}, {0.999, 49}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_rows(1200, cases[i].fraction);
        fit.config.data.validation_time = strdup("time");
        fit_run(&fit);
        const struct samples *held = &fit.features->validation;
        assert_int_equal(held->rows, 24 * cases[i].times);
        for (size_t k = 0; k < held->rows; k++)
            assert_true(row_of(held, k) * 7 % 50 >= 50 - cases[i].times);
        fit_free(&fit);
    }
}

static void a_group_stays_on_one_side(void **state)
{
    (void)state;
    static const char *const groups[] = {"shop", "shop_number"};
    for (size_t i = 0; i < 2 * COUNT(groups); i++) {
        struct fit fit = fit_rows(1200, 0.25);
        fit.config.data.validation_group = strdup(groups[i / 2]);
        fit.config.data.validation_time = i % 2 ? strdup("time") : NULL;
        fit_run(&fit);
        bool held[20] = {false};
        assert_int_equal(fit.features->validation.rows, 300);
        for (size_t k = 0; k < fit.features->validation.rows; k++)
            held[row_of(&fit.features->validation, k) % 20] = true;
        for (size_t k = 0; k < fit.features->train.rows; k++)
            assert_false(held[row_of(&fit.features->train, k) % 20]);
        fit_free(&fit);
    }
}

static void with_a_time_the_groups_that_start_last_are_held_out_and_are_no_input(void **state)
{
    (void)state;
    struct fit fit =
        fit_start("g,t,y\na,1,0.5\nb,2,1.5\nc,3,2.5\nc,4,3.5\nb,8,4.5\na,9,5.5\n", "y");
    fit.config.data.validation_fraction = 0.3;
    fit.config.data.scale = SCALE_NONE;
    fit.config.data.validation_group = strdup("g");
    fit.config.data.validation_time = strdup("t");
    fit_run(&fit);
    assert_inputs(&fit, "t");
    assert_int_equal(fit.features->validation.rows, 2);
    assert_memory_equal(fit.features->validation.dense, ((float[]){3, 4}), 2 * sizeof(float));
    fit_free(&fit);
}

static void splits_that_cannot_be_made_are_refused(void **state)
{
    (void)state;
    struct fit text = fit_rows(50, 0.2);
    text.config.data.validation_time = strdup("shop");
    fit_expect_refusal(&text, "validation.time", "holds text");
    struct fit none = fit_rows(50, 0);
    none.config.data.validation_group = strdup("shop");
    fit_expect_refusal(&none, "validation.group", "fraction above 0");
    struct fit single = fit_start("g,x,y\na,1,0.5\na,2,1.5\na,3,4\n", "y");
    single.config.data.validation_fraction = 0.5;
    single.config.data.validation_group = strdup("g");
    fit_expect_refusal(&single, "validation.group", "single group");
}

static void rows_in_date_order_split_at_random_get_a_notice(void **state)
{
    (void)state;
    static const struct {
        size_t stride;
        bool by_time, notice;
    } cases[] = {{1, false, true}, {27, false, true}, {11, false, false}, {1, true, false}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct bytes text = {0};
        bytes_printf(&text, "day,y\n");
        for (size_t row = 1; row < 28; row++)
            bytes_printf(&text, "2024-05-%02zu,%f\n", row * cases[i].stride % 28, noise_at(0, row));
        struct fit fit = fit_start_built(&text, "y");
        fit.config.data.validation_fraction = 0.2;
        fit.config.data.validation_time = cases[i].by_time ? strdup("day") : NULL;
        fit_run(&fit);
        assert_int_equal(fit_notice(&fit, "random_split_in_time", "day") != NULL, cases[i].notice);
        fit_free(&fit);
    }
}

static struct fit fit_with_validation(const char *validation)
{
    struct fit fit = fit_start("x,c,y\n1,red,no\n3,blue,yes\n1,red,no\n3,blue,yes\n", "y");
    struct column_hint *columns = table_hints(fit.source.table);
    fit.source.validation =
        table_of_text(validation, &(struct read_hints){columns, 3, NULL, 0, false});
    fit.config.data.validation_fraction = 0.2;
    free(columns);
    return fit;
}

static void a_validation_table_is_encoded_as_the_training_rows_were(void **state)
{
    (void)state;
    struct fit fit = fit_with_validation("y,C,x\nYES,Blue,5\nmaybe,red,1\nno,pink,2\n");
    fit_run(&fit);
    const struct samples *held = &fit.features->validation;
    assert_int_equal(fit.features->train.rows, 4);
    assert_int_equal(held->rows, 2);
    assert_memory_equal(held->dense, ((float[]){3, 0}), 2 * sizeof(float));
    assert_memory_equal(held->target, ((float[]){1, 0}), 2 * sizeof(float));
    assert_memory_equal(held->sparse_start, ((size_t[]){0, 1, 1}), 3 * sizeof(size_t));
    assert_int_equal(held->sparse_index[0], 1);
    assert_non_null(fit_notice(&fit, "unseen_category", "c"));
    assert_non_null(fit_notice(&fit, "unseen_class", "y"));
    fit_free(&fit);
}

static void a_validation_table_that_cannot_score_is_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{"x,y\n1,no\n", "\"c\""},
                                           {"x,c\n1,red\n", "\"y\""},
                                           {"x,c,y\n1,red,maybe\n", "known class"}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_with_validation(cases[i][0]);
        fit_expect_refusal(&fit, "validation.dataset", cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fraction_takes_its_share_of_each_class_and_loses_no_row),
        cmocka_unit_test(every_class_keeps_a_training_row_at_any_size_and_fraction),
        cmocka_unit_test(too_few_rows_to_hold_out_still_give_a_model),
        cmocka_unit_test(a_time_column_holds_out_the_latest_rows_with_their_ties),
        cmocka_unit_test(a_group_stays_on_one_side),
        cmocka_unit_test(with_a_time_the_groups_that_start_last_are_held_out_and_are_no_input),
        cmocka_unit_test(splits_that_cannot_be_made_are_refused),
        cmocka_unit_test(rows_in_date_order_split_at_random_get_a_notice),
        cmocka_unit_test(a_validation_table_is_encoded_as_the_training_rows_were),
        cmocka_unit_test(a_validation_table_that_cannot_score_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
