/* Permutation importance, against tables in which the cells were really swapped. */
#include "tests/support/fitting.h"
#include "tests/support/threads.h"

#include <malloc.h>

enum { ROWS = 12, MOST_COLUMNS = 8 };

struct finding {
    double loss;
    size_t rows, count;
    char names[MOST_COLUMNS][FEATURE_NAME_SIZE];
    struct column_importance columns[MOST_COLUMNS];
};

static struct finding evaluate(const struct fit *fit, const struct table *table, bool importance,
                               struct team *team)
{
    struct evaluator evaluator;
    struct error err;
    struct evaluation evaluation = {0.5, .importance = importance};
    assert_int_equal(evaluator_create(&evaluator, fit->model, table, evaluation, &err), ERR_NONE);
    while (!evaluator.done)
        assert_int_equal(evaluator_advance(&evaluator, team ? 0 : INFINITY, team, &err), ERR_NONE);
    struct finding finding = {.loss = evaluator.report.loss};
    if (importance) {
        finding.rows = evaluator.importances->rows;
        finding.count = evaluator.importances->count;
    }
    for (size_t i = 0; i < size_min(finding.count, MOST_COLUMNS); i++) {
        char room[FEATURE_NAME_SIZE];
        finding.columns[i] = evaluator.importances->columns[i];
        text_format(finding.names[i], sizeof finding.names[i], "%s",
                    encoding_column_name(fit->features->encoding, finding.columns[i].input, room));
        assert_true(i == 0 || finding.columns[i].rise <= finding.columns[i - 1].rise);
    }
    evaluator_free(&evaluator);
    return finding;
}

/* Writes a row in which `column` holds the cell of the row `donor`. */
typedef void row_writer(struct bytes *out, size_t row, const char *column, size_t donor);

static size_t row_for(const char *name, size_t row, const char *column, size_t donor)
{
    return strcmp(name, column) == 0 ? donor : row;
}

static void write_mixed(struct bytes *out, size_t row, const char *column, size_t donor)
{
    static const char *const colours[] = {"red", "green", "", "blue"};
    if (!out->size)
        bytes_printf(out, "colour,day,size,tone,w,y\n");
    size_t size = row_for("size", row, column, donor);
    bytes_printf(out, "%s,2024-01-%02zu,", colours[row_for("colour", row, column, donor) % 4],
                 1 + row_for("day", row, column, donor));
    if (size % 5)
        bytes_printf(out, "%.2f", noise_at(1, size));
    bytes_printf(out, ",%s,%zu,%s\n", row_for("tone", row, column, donor) < 5 ? "dark" : "light",
                 1 + row % 3, noise_at(2, row) < 0.5 ? "no" : "yes");
}

static void write_sparse(struct bytes *out, size_t row, const char *column, size_t donor)
{
    static const char *const names[] = {"column_1", "column_2", "column_3", "column_4"};
    bytes_printf(out, "%.2f", noise_at(0, row));
    for (size_t i = 0; i < COUNT(names); i++) {
        size_t from = row_for(names[i], row, column, donor);
        if (i == 1 || from % (i + 3) == i % 2)
            bytes_printf(out, " %zu:%.2f", i + 1, 1 + noise_at(i + 1, from));
    }
    bytes_printf(out, "\n");
}

/* In a small table each row meets every other, so one table can hold all the swaps. */
static void check_against_every_swap(row_writer *write, const char *target, const char *weight)
{
    struct bytes text = {0};
    for (size_t row = 0; row < ROWS; row++)
        write(&text, row, "", row);
    struct fit fit = fit_start_built(&text, target);
    fit.config.data.weight = weight ? strdup(weight) : NULL;
    fit.config.epochs = 30;
    fit_train(&fit);
    struct finding found = evaluate(&fit, fit.source.table, true, NULL);
    assert_int_equal(found.count, 4);
    for (size_t i = 0; i < found.count; i++) {
        for (size_t row = 0; row < ROWS; row++)
            for (size_t step = 1; step < ROWS; step++)
                write(&text, row, found.names[i], (row + step) % ROWS);
        struct table *swapped = table_of_text(text.data, NULL);
        double rise = evaluate(&fit, swapped, false, NULL).loss - found.loss;
        assert_true(fabs(rise) > 1e-3);
        assert_within(found.columns[i].rise, rise, 1e-6);
        table_release(swapped);
        bytes_free(&text);
    }
    fit_free(&fit);
}

static void all_the_inputs_of_a_number_a_date_or_a_category_move_together(void **state)
{
    (void)state;
    check_against_every_swap(write_mixed, "y", "w");
}

static void sparse_and_dense_libsvm_features_move_one_by_one(void **state)
{
    (void)state;
    check_against_every_swap(write_sparse, "label", NULL);
}

static void a_long_table_sorted_by_its_target_is_sampled_throughout(void **state)
{
    enum { LONG = 30000 };
    struct bytes text = {0};
    bytes_printf(&text, "signal,useless,y\n");
    for (size_t row = 0; row < LONG; row++) {
        bytes_printf(&text, "%zu.5,%.3f,", row, noise_at(0, row));
        bytes_printf(&text, row % 7 ? "%zu.5\n" : "\n", row);
    }
    struct fit fit = fit_start_built(&text, "y");
    names_set(&fit.config.data.features, "signal", "useless");
    fit_set_linear(&fit, (float[]){1, 0}, (float[]){0});
    struct finding found = evaluate(&fit, fit.source.table, true, NULL);
    assert_int_equal(found.rows, 10000);
    /* Two independent values of variance 1 differ by 2 in the mean square. */
    assert_string_equal(found.names[0], "signal");
    assert_within(found.columns[0].standard_error, 0.024, 0.004);
    assert_within(found.columns[0].rise, 2, 3 * found.columns[0].standard_error);
    assert_within(found.columns[1].rise, 0, 0);
    struct finding sliced = evaluate(&fit, fit.source.table, true, *state);
    assert_memory_equal(sliced.columns, found.columns, sizeof found.columns);
    fit_free(&fit);
}

static void a_wide_model_takes_a_smaller_sample_and_a_vast_one_is_refused(void **state)
{
    (void)state;
    static const size_t widths[] = {1500, 40000};
    for (size_t k = 0; k < COUNT(widths); k++) {
        const size_t rows = k ? 3 : 200;
        struct bytes text = {0};
        for (size_t row = 0; row < rows; row++) {
            bytes_printf(&text, "%.2f", noise_at(0, row));
            for (size_t i = 1; i <= widths[k]; i++)
                bytes_printf(&text, " %zu:%d", i, 1 + (row == 0));
            bytes_printf(&text, "\n");
        }
        struct fit fit = fit_start_built(&text, "label");
        fit.config.epochs = 0;
        fit.config.hidden[0] = k ? 64 : 256;
        fit_train(&fit);
        struct evaluator evaluator;
        enum error_code code =
            evaluator_create(&evaluator, fit.model, fit.source.table,
                             (struct evaluation){0.5, .importance = true}, &fit.err);
        evaluator_free(&evaluator);
        assert_int_equal(code, k ? ERR_TOO_LARGE : ERR_NONE);
        if (!k) {
            struct finding found = evaluate(&fit, fit.source.table, true, NULL);
            assert_in_range(found.rows, 64, 199);
            assert_int_equal(found.count, widths[k]);
        }
        fit_free(&fit);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_the_inputs_of_a_number_a_date_or_a_category_move_together),
        cmocka_unit_test(sparse_and_dense_libsvm_features_move_one_by_one),
        cmocka_unit_test(a_long_table_sorted_by_its_target_is_sampled_throughout),
        cmocka_unit_test(a_wide_model_takes_a_smaller_sample_and_a_vast_one_is_refused),
    };
    /* Fresh memory is then all NaN, which shows if a short block's spare rows are ever used. */
    (void)mallopt(M_PERTURB, 0x100);
    return cmocka_run_group_tests(tests, threads_start, threads_stop);
}
