/* How rows are dealt into folds. */
#include "tests/support/fitting.h"

enum { ROWS = 3001, SHOPS = 41 };

static size_t shop_of(size_t row)
{
    return row % 3 ? row % SHOPS : row % 7;
}

/* Unscaled, `n` is the first input and tells which row a sample is. */
static struct fit fit_folds(size_t rows, uint32_t folds)
{
    struct bytes text = {0};
    bytes_printf(&text, "n,shop,kind,y,of_shop\n");
    for (size_t row = 0; row < rows; row++)
        bytes_printf(&text, "%zu,shop %zu,%s,%s,%s\n", row, shop_of(row), row % 2 ? "odd" : "even",
                     row % 100 == 1   ? "rare"
                     : row < rows / 3 ? "early"
                                      : "late",
                     shop_of(row) >= SHOPS - 5 ? "few" : "many");
    struct fit fit = fit_start_built(&text, "y");
    names_set(&fit.config.data.features, "n", "kind");
    fit.config.data.scale = SCALE_NONE;
    fit.config.data.validation_fraction = 0.2;
    fit.config.data.validation_folds = folds;
    return fit;
}

static size_t row_of(const struct features *features, size_t sample)
{
    return (size_t)features->train.dense[sample];
}

static void folds_share_out_every_row_and_class_evenly_in_the_tables_order(void **state)
{
    (void)state;
    for (uint32_t folds = 2; folds <= MAX_FOLDS; folds += 3) {
        struct fit fit = fit_folds(ROWS, folds);
        fit_run(&fit);
        const struct features *features = fit.features;
        const struct samples *train = &features->train;
        assert_int_equal(features->n_folds, folds);
        assert_int_equal(features->fold_start[folds], ROWS);
        assert_int_equal(train->rows, ROWS);
        assert_int_equal(features->validation.rows, 0);
        assert_null(fit_notice(&fit, "no_validation", NULL));
        bool seen[ROWS] = {false};
        for (size_t k = 0; k < folds; k++) {
            const size_t from = features->fold_start[k];
            size_t classes[3] = {0};
            for (size_t i = from; i < features->fold_start[k + 1]; i++) {
                size_t row = row_of(features, i);
                assert_false(seen[row]);
                seen[row] = true;
                assert_true(i == from || row_of(features, i - 1) < row);
                assert_int_equal(train->sparse_index[train->sparse_start[i]], row % 2);
                assert_int_equal(train->target[i] == 2, row % 100 == 1);
                classes[(size_t)train->target[i]]++;
            }
            assert_in_range(features->fold_start[k + 1] - from, ROWS / folds, ROWS / folds + 1);
            assert_in_range(classes[0], 990 / folds, divide_up(990, folds));
            assert_in_range(classes[2], 30 / folds, divide_up(30, folds));
        }
        fit_free(&fit);
    }
}

static void the_seed_decides_the_folds_and_the_slices_do_not(void **state)
{
    (void)state;
    for (int grouped = 0; grouped < 2; grouped++) {
        struct fit fit = fit_folds(ROWS, 5);
        fit.config.data.validation_group = grouped ? strdup("shop") : NULL;
        fit_run(&fit);
        struct features *sliced = fit_again(&fit, 0, NULL, NULL);
        assert_same_samples(&sliced->train, &fit.features->train);
        fit.config.seed++;
        struct features *other = fit_again(&fit, INFINITY, NULL, NULL);
        assert_memory_not_equal(other->train.dense, sliced->train.dense, ROWS * sizeof(float));
        features_release(sliced);
        features_release(other);
        fit_free(&fit);
    }
}

static void a_group_stays_in_one_fold_and_a_rare_class_is_spread(void **state)
{
    (void)state;
    struct fit fit = fit_folds(ROWS, 5);
    free(fit.config.data.target);
    fit.config.data.target = strdup("of_shop");
    fit.config.data.validation_group = strdup("shop");
    fit_run(&fit);
    const struct features *features = fit.features;
    size_t fold_of[SHOPS] = {0};
    for (size_t k = 0; k < 5; k++) {
        size_t rare = 0;
        for (size_t i = features->fold_start[k]; i < features->fold_start[k + 1]; i++) {
            size_t *fold = &fold_of[shop_of(row_of(features, i))];
            assert_true(*fold == 0 || *fold == k + 1);
            *fold = k + 1;
            rare += features->train.target[i] == 0;
        }
        assert_in_range(rare, 45, 55);
        assert_in_range(features->fold_start[k + 1] - features->fold_start[k], 550, 650);
    }
    fit_free(&fit);
}

static void too_few_rows_or_groups_lower_the_folds_once_and_for_all(void **state)
{
    (void)state;
    static const struct {
        size_t rows;
        const char *group, *notice;
        uint32_t folds;
    } cases[] = {
        {3, NULL, "no_validation", 0},
        {7, NULL, "folds_lowered", 3},
        {300, "of_shop", "folds_lowered", 2},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_folds(cases[i].rows, 5);
        fit.config.data.validation_group = cases[i].group ? strdup(cases[i].group) : NULL;
        for (int again = 0; again < 2; again++) {
            fit_run(&fit);
            assert_int_equal(fit_notice(&fit, cases[i].notice, NULL) == NULL, again);
            assert_int_equal(fit.config.data.validation_folds, cases[i].folds);
            assert_int_equal(fit.features->n_folds, cases[i].folds);
            assert_int_equal(fit.features->train.rows, cases[i].rows);
            for (size_t k = 0; k < cases[i].folds; k++)
                assert_true(fit.features->fold_start[k] < fit.features->fold_start[k + 1]);
            features_release(fit.features);
            fit.features = NULL;
            notices_free(&fit.notices);
        }
        fit_free(&fit);
    }
}

static void dropped_rows_are_in_no_fold_and_make_no_group(void **state)
{
    (void)state;
    struct fit fit = fit_start("x,g,y\n9,c,\n1,a,1.5\n2,b,2\n3,a,7\n4,b,1\n5,a,2\n6,b,3\n", "y");
    names_set(&fit.config.data.features, "x", NULL);
    fit.config.data.validation_folds = 3;
    fit.config.data.validation_group = strdup("g");
    fit_run(&fit);
    assert_memory_equal(fit.features->fold_start, ((size_t[]){0, 3, 6}), 3 * sizeof(size_t));
    assert_int_equal(fit.outline.rows, 6);
    fit_free(&fit);

    fit = fit_start("x,g,y\n9,c,\n1,a,1.5\n2,a,2\n3,a,7\n4,a,1\n", "y");
    fit.config.data.validation_folds = 3;
    fit.config.data.validation_group = strdup("g");
    fit_expect_refusal(&fit, "validation.group", "one group");
}

static void the_only_row_of_a_class_is_in_no_fold_unless_the_folds_need_it(void **state)
{
    (void)state;
    static const struct {
        size_t rows, in_folds;
        uint32_t folds;
    } cases[] = {{100, 99, MAX_FOLDS}, {11, 10, 5}, {10, 10, 5}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_folds(cases[i].rows, cases[i].folds);
        fit_run(&fit);
        const struct features *features = fit.features;
        const bool spared = cases[i].in_folds < cases[i].rows;
        assert_int_equal(features->train.rows, cases[i].rows);
        assert_int_equal(features->fold_start[cases[i].folds], cases[i].in_folds);
        assert_int_equal(features->scored.rows, cases[i].in_folds);
        assert_int_equal(features->scored.class_rows[2], !spared);
        assert_true(!spared || row_of(features, cases[i].in_folds) == 1);
        fit_free(&fit);
    }
}

static void folds_are_refused_with_a_time_a_dataset_or_out_of_range(void **state)
{
    (void)state;
    struct fit fit = fit_folds(50, 5);
    fit.config.data.validation_time = strdup("n");
    fit_expect_refusal(&fit, "validation.time", "validation.fraction");
    fit = fit_folds(50, 5);
    fit.source.validation = table_retain(fit.source.table);
    fit_expect_refusal(&fit, "validation.folds", "either");
    fit = fit_folds(50, 1);
    fit_expect_refusal(&fit, "validation.folds", "from 2 to 32");
    fit = fit_folds(50, MAX_FOLDS + 1);
    fit_expect_refusal(&fit, "validation.folds", "from 2 to 32");
}

static void the_outline_counts_inputs_by_kind(void **state)
{
    (void)state;
    struct fit fit = fit_start("a,b,c,y\n1,,u,1\n5,2,v,2.5\n2,7,u,3\n4,1,v,\n", "y");
    fit_run(&fit);
    assert_int_equal(fit.outline.rows, 3);
    assert_int_equal(fit.outline.dense_inputs, 3);
    assert_int_equal(fit.outline.number_inputs, 2);
    assert_int_equal(fit.outline.entries_per_row, 1);
    fit_free(&fit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folds_share_out_every_row_and_class_evenly_in_the_tables_order),
        cmocka_unit_test(the_seed_decides_the_folds_and_the_slices_do_not),
        cmocka_unit_test(a_group_stays_in_one_fold_and_a_rare_class_is_spread),
        cmocka_unit_test(too_few_rows_or_groups_lower_the_folds_once_and_for_all),
        cmocka_unit_test(dropped_rows_are_in_no_fold_and_make_no_group),
        cmocka_unit_test(the_only_row_of_a_class_is_in_no_fold_unless_the_folds_need_it),
        cmocka_unit_test(folds_are_refused_with_a_time_a_dataset_or_out_of_range),
        cmocka_unit_test(the_outline_counts_inputs_by_kind),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
