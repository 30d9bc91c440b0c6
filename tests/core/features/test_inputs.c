/* What columns turn into. */
#include "tests/support/fitting.h"
#include "tests/support/threads.h"

static double raw_cell(size_t column, size_t row)
{
    return floor(noise_at(column, row) * 1000) * (double)(column + 1) - 300;
}

/* Every width and height around the edges of the tile and the block. */
static void numbers_are_standardised_into_rows_at_every_size(void **state)
{
    (void)state;
    static const size_t sizes[][2] = {{1, 3},   {3, 5},     {4, 512}, {5, 513},
                                      {16, 30}, {17, 1027}, {35, 514}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        const size_t columns = sizes[i][0];
        const size_t rows = sizes[i][1];
        struct bytes text = {0};
        for (size_t c = 0; c < columns; c++)
            bytes_printf(&text, "x%zu,", c);
        bytes_printf(&text, "y\n");
        for (size_t row = 0; row < rows; row++) {
            for (size_t c = 0; c < columns; c++)
                bytes_printf(&text, "%.0f,", raw_cell(c, row));
            bytes_printf(&text, "%f\n", noise_at(99, row));
        }
        struct fit fit = fit_start_built(&text, "y");
        fit_run(&fit);
        for (size_t c = 0; c < columns; c++) {
            double mean = 0;
            double variance = 0;
            for (size_t row = 0; row < rows; row++)
                mean += raw_cell(c, row) / (double)rows;
            for (size_t row = 0; row < rows; row++)
                variance += pow(raw_cell(c, row) - mean, 2) / (double)rows;
            for (size_t row = 0; row < rows; row++)
                assert_within(fit.features->train.dense[row * columns + c],
                              (raw_cell(c, row) - mean) / sqrt(variance), 1e-6);
        }
        fit_free(&fit);
    }
}

static void held_out_rows_leave_no_trace_in_the_encoding(void **state)
{
    (void)state;
    struct fit fit = fit_start("t,c,k,x,y\n1,a,7,1,10\n2,a,7,3,20\n3,b,7,1,10\n4,b,7,3,20\n"
                               "5,new,8,,1e30\n",
                               "y");
    fit.config.data.task = TASK_REGRESSION;
    fit.config.data.validation_fraction = 0.2;
    fit.config.data.validation_time = strdup("t");
    names_set(&fit.config.data.ignore, "t", NULL);
    fit_run(&fit);
    assert_inputs(&fit, "k,x,c=a,c=b");
    assert_memory_equal(fit.features->train.target, ((float[]){-1, 1}), 2 * sizeof(float));
    /* `k` never varied, so its new value has no effect. */
    assert_within(fit.features->validation.dense[0], 0, 0);
    assert_within(fit.features->validation.dense[1], 0, 0);
    assert_int_equal(fit.features->validation.sparse_start[1], 0);
    assert_true(isfinite(fit.features->validation.target[0] * fit.features->validation.target[0]));
    fit_free(&fit);
}

static void a_missing_number_takes_the_mean_and_sets_an_indicator(void **state)
{
    (void)state;
    static const float expected[][6] = {
        [SCALE_STANDARD] = {-1, 0, 0, 1, 1, 0}, [SCALE_NONE] = {10, 0, 20, 1, 30, 0}};
    for (enum scale scale = SCALE_STANDARD; scale <= SCALE_NONE; scale++) {
        struct fit fit = fit_start("x,y\n10,0.5\n,1.5\n30,7\n", "y");
        fit.config.data.scale = scale;
        fit_run(&fit);
        assert_inputs(&fit, "x,x:missing");
        assert_memory_equal(fit.features->train.dense, expected[scale], sizeof expected[scale]);
        assert_int_equal(fit.features->train.target[2] == 7, scale == SCALE_NONE);
        fit_free(&fit);
    }
}

static struct fit fit_shifted(double offset, double unit)
{
    struct bytes text = {0};
    bytes_printf(&text, "x,y\n");
    for (size_t row = 0; row < 700; row++)
        bytes_printf(&text, "%.17g,%.17g\n", offset + unit * (double)(row * 37 % 100),
                     offset + unit * (double)(row * 11 % 100));
    struct fit fit = fit_start_built(&text, "y");
    fit_run(&fit);
    return fit;
}

static void offsets_and_extreme_magnitudes_give_the_same_samples(void **state)
{
    (void)state;
    static const double cases[][2] = {{1.7e9, 1}, {-1.7e15, 1}, {0, 1e300}, {0, 1e-300}};
    struct fit plain = fit_shifted(1, 1);
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_shifted(cases[i][0], cases[i][1]);
        for (size_t row = 0; row < 700; row++) {
            assert_within(fit.features->train.dense[row], plain.features->train.dense[row], 1e-6);
            assert_within(fit.features->train.target[row], plain.features->train.target[row], 1e-6);
        }
        fit_free(&fit);
    }
    fit_free(&plain);
}

static void levels_past_the_limit_are_pooled_and_cost_one_entry_a_row(void **state)
{
    (void)state;
    struct bytes text = {0};
    bytes_printf(&text, "c,y\n");
    for (size_t row = 0; row < 100000; row++)
        bytes_printf(&text, "v%zu,%zu\n", row % 50000, row % 3 % 2);
    bytes_printf(&text, "v49999,0\nv49999,0\nv777,1\n,1\n");
    struct fit fit = fit_start_built(&text, "y");
    fit.config.data.max_levels = 3;
    fit_run(&fit);
    const struct samples *train = &fit.features->train;
    assert_inputs(&fit, "c=v49999,c=v777,c=v0,c:other,c:missing");
    assert_has_phrase(fit_notice(&fit, "levels_pooled", "c")->message, "50000 levels");
    assert_int_equal(train->sparse_start[train->rows], train->rows);
    assert_null(train->sparse_value);
    assert_memory_equal(train->sparse_index, ((uint32_t[]){2, 3}), 2 * sizeof(uint32_t));
    assert_memory_equal(train->sparse_index + 100001, ((uint32_t[]){0, 1, 4}),
                        3 * sizeof(uint32_t));
    fit_free(&fit);
}

static void a_date_gives_the_calendar_inputs_that_its_rows_can_teach(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"d,y\n2024-03-04,0.5\n2024-03-05,1\n2024-03-06,3\n", "d:trend"},
        {"d,y\n2024-03-04,0.5\n2024-03-17,1\n,3\n", "d:trend,d:missing,d:monday,d:sunday"},
        {"d,y\n2024-03-04 03:00,0.5\n2024-03-04 23:00,1\n2024-03-05 14:00,3\n",
         "d:trend,d:day_sin,d:day_cos"},
        {"d,y\n1969-01-07,0.5\n1969-07-01,1\n1970-04-07,3\n", "d:trend,d:year_sin,d:year_cos"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_start(cases[i][0], "y");
        fit_run(&fit);
        assert_inputs(&fit, cases[i][1]);
        fit_free(&fit);
    }
}

static void a_linear_model_forecasts_trend_season_and_weekends(void **state)
{
    (void)state;
    struct bytes text = {0};
    bytes_printf(&text, "day,sales\n");
    for (int day = 0; day < 1200; day++) {
        char date[DATE_TEXT_SIZE];
        date_format(1577836800.0 + day * 86400.0, false, date); /* from a Wednesday */
        bool weekend = day % 7 == 3 || day % 7 == 4;
        bytes_printf(&text, "%s,%f\n", date,
                     0.02 * day + 10 * sin(day * 2 * M_PI / 365.25 + 1) + 8 * weekend);
    }
    struct fit fit = fit_start_built(&text, "sales");
    fit.config.data.validation_fraction = 0.2;
    fit.config.data.validation_time = strdup("day");
    fit.config.model = MODEL_LINEAR;
    fit.config.epochs = 600;
    assert_within(fit_train(&fit).values[METRIC_R2], 1, 0.01);
    fit_free(&fit);
}

static void libsvm_features_cost_by_their_entries(void **state)
{
    (void)state;
    struct fit fit =
        fit_start("1 2:10 7:-4 2000000000:1\n0 2:30 999:5\n1 2:10 7:2\n0 2:30\n", "label");
    fit_run(&fit);
    const struct samples *train = &fit.features->train;
    assert_inputs(&fit, "column_2,column_7,column_999,column_2000000000");
    assert_memory_equal(train->dense, ((float[]){-1, 1, -1, 1}), 4 * sizeof(float));
    assert_memory_equal(train->sparse_start, ((size_t[]){0, 2, 3, 4, 4}), 5 * sizeof(size_t));
    assert_memory_equal(train->sparse_index, ((uint32_t[]){0, 2, 1, 0}), 4 * sizeof(uint32_t));
    assert_memory_equal(train->sparse_value, ((float[]){-1, 1, 1, 0.5F}), 4 * sizeof(float));
    fit_free(&fit);
}

static void many_libsvm_features_are_numbered_by_index_whatever_their_order(void **state)
{
    (void)state;
    enum { ROWS = 40000, STRIDE = 7919 };
    struct bytes text = {0};
    for (size_t row = 0; row < ROWS; row++)
        bytes_printf(&text, "%zu %zu:%zu\n", row % 2, 3 * (row * STRIDE % ROWS), row + 1);
    struct fit fit = fit_start_built(&text, "label");
    fit_run(&fit);
    for (size_t row = 0; row < ROWS; row++) {
        assert_int_equal(fit.features->train.sparse_index[row], row * STRIDE % ROWS);
        assert_within(fit.features->train.sparse_value[row], 1, 1e-6);
    }
    fit_free(&fit);
}

static void levels_are_ordered_by_count_and_then_by_first_appearance(void **state)
{
    (void)state;
    static const int counts[] = {2, 300, 254, 255, 2, 400, 3, 300};
    struct bytes text = {0};
    bytes_printf(&text, "c,y\n");
    for (size_t level = 0; level < COUNT(counts); level++)
        for (int row = 0; row < counts[level]; row++)
            bytes_printf(&text, "k%zu,%d.5\n", level, row);
    struct fit fit = fit_start_built(&text, "y");
    fit_run(&fit);
    assert_inputs(&fit, "c=k5,c=k1,c=k7,c=k3,c=k2,c=k6,c=k0,c=k4");
    fit_free(&fit);
}

static void dense_libsvm_rows_give_the_samples_of_their_csv_twin(void **state)
{
    (void)state;
    struct fit sparse = fit_start("0.5 1:1700000001 2:4 3:1\n1.5 1:1700000009 3:1\n"
                                  "4 1:1700000002 2:8 3:7\n2 1:1700000004 2:4\n",
                                  "label");
    struct fit dense = fit_start(
        "y,a,b\n0.5,1700000001,4\n1.5,1700000009,0\n4,1700000002,8\n2,1700000004,4\n", "y");
    names_set(&sparse.config.data.ignore, "column_3", NULL);
    fit_run(&sparse);
    fit_run(&dense);
    assert_same_samples(&sparse.features->train, &dense.features->train);
    fit_free(&sparse);
    fit_free(&dense);
}

static void neither_threads_nor_slices_change_the_result(void **state)
{
    struct bytes text = {0};
    bytes_printf(&text, "a,b,c,w,y\n");
    for (size_t row = 0; row < 70000; row++)
        bytes_printf(&text, "%.6f,%s,k%d,%.2f,%.3f\n", noise_at(0, row), row % 9 ? "2.5" : "",
                     (int)(noise_at(1, row) * 40), noise_at(2, row), noise_at(3, row));
    struct fit fit = fit_start_built(&text, "y");
    fit.config.data.validation_fraction = 0.3;
    fit.config.data.weight = strdup("w");
    fit_run(&fit);

    struct team *team = *state;
    size_t slices;
    struct features *others[] = {fit_again(&fit, 0, NULL, &slices),
                                 fit_again(&fit, 1e-3, team, NULL)};
    assert_true(slices > 500);
    for (size_t i = 0; i < COUNT(others); i++) {
        assert_same_samples(&others[i]->train, &fit.features->train);
        assert_same_samples(&others[i]->validation, &fit.features->validation);
        features_release(others[i]);
    }
    fit_free(&fit);
}

/* A job may be cancelled after any slice; the sanitizers see what that leaves behind. */
static void a_fitter_can_be_freed_between_any_two_slices(void **state)
{
    (void)state;
    struct fit fit = fit_start("x,c,y\n1,a,no\n2,b,yes\n4,a,no\n,b,yes\n7,a,yes\n", "y");
    fit_run(&fit);
    size_t slices;
    features_release(fit_again(&fit, 0, NULL, &slices));
    for (size_t stop = 0; stop < slices; stop++) {
        struct fitter *fitter;
        struct features *features = NULL;
        assert_int_equal(fitter_create(&fit.config.data, &fit.source, 0, &fitter, &fit.err),
                         ERR_NONE);
        for (size_t i = 0; i < stop; i++)
            assert_int_equal(fitter_advance(fitter, 0, NULL, &features, &fit.err), ERR_NONE);
        assert_null(features);
        fitter_free(fitter);
    }
    fit_free(&fit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_standardised_into_rows_at_every_size),
        cmocka_unit_test(held_out_rows_leave_no_trace_in_the_encoding),
        cmocka_unit_test(a_missing_number_takes_the_mean_and_sets_an_indicator),
        cmocka_unit_test(offsets_and_extreme_magnitudes_give_the_same_samples),
        cmocka_unit_test(levels_past_the_limit_are_pooled_and_cost_one_entry_a_row),
        cmocka_unit_test(a_date_gives_the_calendar_inputs_that_its_rows_can_teach),
        cmocka_unit_test(a_linear_model_forecasts_trend_season_and_weekends),
        cmocka_unit_test(libsvm_features_cost_by_their_entries),
        cmocka_unit_test(many_libsvm_features_are_numbered_by_index_whatever_their_order),
        cmocka_unit_test(levels_are_ordered_by_count_and_then_by_first_appearance),
        cmocka_unit_test(dense_libsvm_rows_give_the_samples_of_their_csv_twin),
        cmocka_unit_test(neither_threads_nor_slices_change_the_result),
        cmocka_unit_test(a_fitter_can_be_freed_between_any_two_slices),
    };
    return cmocka_run_group_tests(tests, threads_start, threads_stop);
}
