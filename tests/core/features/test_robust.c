/* Scaling by the median and the interquartile range, and the squash. */
#include "tests/support/fitting.h"
#include "tests/support/threads.h"

#include "core/features/sort.h"

static double squashed(double z)
{
    return z / sqrt(1 + z * z / 9);
}

static void run_robust(struct fit *fit)
{
    fit->config.data.scale = SCALE_ROBUST;
    fit_run(fit);
}

static double input_at(const struct fit *fit, size_t row, size_t input)
{
    return fit->features->train.dense[row * fit->features->train.n_dense + input];
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void quantiles_are_those_of_the_sorted_values_ties_and_all(void **state)
{
    (void)state;
    for (size_t count = 1; count < 200; count++) {
        double values[200];
        double sorted[201] = {0};
        for (size_t i = 0; i < count; i++)
            sorted[i] = values[i] = floor(noise_at(count, i) * (count % 2 ? 3 : 1000)) - 1;
        qsort(sorted, count, sizeof *sorted, ascending);
        for (size_t quarter = 0; quarter <= 4; quarter++) {
            size_t low = quarter * (count - 1) / 4;
            double past = (double)(quarter * (count - 1) % 4) / 4;
            assert_within(quantile_of(values, count, (double)quarter / 4),
                          sorted[low] + past * (sorted[low + 1] - sorted[low]), 1e-9);
        }
    }
}

static void numbers_are_squashed_and_indicators_and_the_target_are_not(void **state)
{
    (void)state;
    struct fit fit =
        fit_start("a,b,y\n1,0,1.5\n2,0,1.5\n,0,1.5\n4,0,3.5\n6,0,3.5\n1e300,8,3.5\n", "y");
    fit.config.data.task = TASK_REGRESSION;
    run_robust(&fit);
    assert_inputs(&fit, "a,a:missing,b");
    /* The quartiles of a are 2, 4 and 6. Those of b are all 0, so half its range stands in. */
    static const double a[] = {-0.75, -0.5, 0, 0, 0.5, 1e9};
    for (size_t row = 0; row < COUNT(a); row++) {
        assert_within(input_at(&fit, row, 0), squashed(a[row]), 1e-6);
        assert_within(input_at(&fit, row, 1), row == 2, 0);
        assert_within(input_at(&fit, row, 2), row == 5 ? squashed(2) : 0, 1e-6);
        assert_within(fit.features->train.target[row], row < 3 ? -1 : 1, 1e-6);
    }
    fit_free(&fit);
}

static void of_a_date_only_the_trend_is_squashed(void **state)
{
    (void)state;
    struct fit fit = fit_start("d,y\n2024-01-01,1.5\n2024-01-02,2\n2024-01-03,7\n2024-01-04,1\n"
                               "2024-01-15,3\n",
                               "y");
    run_robust(&fit);
    assert_inputs(&fit, "d:trend,d:monday,d:tuesday,d:wednesday,d:thursday");
    assert_within(input_at(&fit, 4, 0), squashed(6), 1e-6);
    assert_within(input_at(&fit, 4, 1), 1, 0);
    assert_true(encoding_input_is_number(fit.features->encoding, 0));
    assert_false(encoding_input_is_number(fit.features->encoding, 1));
    fit_free(&fit);
}

static void dense_libsvm_features_are_squashed_and_the_others_stay_sparse(void **state)
{
    (void)state;
    struct fit fit = fit_start("1.5 1:2 9:5\n2 1:4\n7 1:6 9:10\n1 1:100\n3\n", "label");
    run_robust(&fit);
    static const double z[] = {-0.5, 0, 0.5, 24, -1};
    for (size_t row = 0; row < COUNT(z); row++)
        assert_within(input_at(&fit, row, 0), squashed(z[row]), 1e-6);
    assert_int_equal(fit.features->train.sparse_start[5], 2);
    assert_memory_equal(fit.features->train.sparse_value, ((float[]){0.5F, 1}), 2 * sizeof(float));
    fit_free(&fit);
}

static void a_large_table_is_sampled_alike_on_any_threads(void **state)
{
    enum { ROWS = 8192 * 4 };
    struct bytes text = {0};
    bytes_printf(&text, "periodic,sorted,y\n");
    for (size_t row = 0; row < ROWS; row++)
        bytes_printf(&text, "%zu,%zu.5,%.3f\n", row % 4, 1700000000 + row, noise_at(0, row));
    struct fit fit = fit_start_built(&text, "y");
    names_set(&fit.config.data.features, "periodic", "sorted");
    run_robust(&fit);
    const struct part_input *parts = fit.features->encoding->parts;
    assert_within(parts[0].scaling.centre, 1.5, 0.5);
    assert_within(1 / parts[0].scaling.factor, 2, 1);
    assert_within(parts[1].scaling.centre, 1700000000 + ROWS / 2.0, 5);
    assert_within(1 / parts[1].scaling.factor, ROWS / 2.0, 10);
    struct features *again = fit_again(&fit, 0, *state, NULL);
    assert_same_samples(&again->train, &fit.features->train);
    features_release(again);
    fit_free(&fit);
}

static void a_sum_that_gives_the_target_away_is_seen_through_the_squash(void **state)
{
    (void)state;
    struct bytes text = {0};
    bytes_printf(&text, "a,b,c,y\n");
    for (size_t row = 0; row < 500; row++) {
        int a = (int)(10 / (noise_at(0, row) + 1e-4));
        int b = (int)(300 * noise_at(1, row));
        bytes_printf(&text, "%d,%d,%.3f,%d\n", a, b, noise_at(2, row), a + b);
    }
    struct fit fit = fit_start_built(&text, "y");
    run_robust(&fit);
    const struct notice *leak = fit_notice(&fit, "likely_leak", NULL);
    assert_non_null(leak);
    assert_has_phrase(leak->message, "weighted sum");
    fit_free(&fit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(quantiles_are_those_of_the_sorted_values_ties_and_all),
        cmocka_unit_test(numbers_are_squashed_and_indicators_and_the_target_are_not),
        cmocka_unit_test(of_a_date_only_the_trend_is_squashed),
        cmocka_unit_test(dense_libsvm_features_are_squashed_and_the_others_stay_sparse),
        cmocka_unit_test(a_large_table_is_sampled_alike_on_any_threads),
        cmocka_unit_test(a_sum_that_gives_the_target_away_is_seen_through_the_squash),
    };
    return cmocka_run_group_tests(tests, threads_start, threads_stop);
}
