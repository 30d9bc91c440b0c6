/* The notice of columns that give the target away. */
#include "tests/support/fitting.h"

typedef void row_writer(struct bytes *text, size_t row);

/* `write_row` gives a, b and y; two columns of noise stand beside them. */
static void expect_leak(row_writer *write_row, const char *named, const char *also_named)
{
    struct bytes text = {0};
    bytes_printf(&text, "p,q,a,b,y\n");
    for (size_t row = 0; row < 5000; row++) {
        bytes_printf(&text, "%f,k%d,", noise_at(8, row), (int)(noise_at(9, row) * 300));
        write_row(&text, row);
        bytes_printf(&text, "\n");
    }
    struct fit fit = fit_start_built(&text, "y");
    fit_run(&fit);
    const struct notice *notice = fit_notice(&fit, "likely_leak", NULL);
    assert_int_equal(notice != NULL, named != NULL);
    if (notice) {
        assert_has_phrase(notice->message, named);
        assert_has_phrase(notice->message, also_named);
        assert_null(strstr(notice->message, "\"p\""));
    }
    fit_free(&fit);
}

static int count_at(uint64_t column, size_t row)
{
    return (int)(noise_at(column, row) * 500);
}

static void sum_with_blanks(struct bytes *text, size_t row)
{
    if (row % 10)
        bytes_printf(text, "%d", count_at(0, row));
    bytes_printf(text, ",%d,%d", count_at(1, row), count_at(0, row) + count_at(1, row));
}

static void small_difference(struct bytes *text, size_t row)
{
    int start = 100 * count_at(0, row);
    bytes_printf(text, "%d,%d,%d", start, start + count_at(1, row), count_at(1, row));
}

static void other_units(struct bytes *text, size_t row)
{
    bytes_printf(text, "%.1f,%d,%d", count_at(0, row) / 2.54, count_at(1, row), count_at(0, row));
}

static void noisy_sum(struct bytes *text, size_t row)
{
    bytes_printf(text, "%d,%d,%f", count_at(0, row), count_at(1, row),
                 count_at(0, row) + count_at(1, row) + 10 * noise_at(2, row));
}

static void exact_sums_and_copies_of_a_number_are_noticed(void **state)
{
    (void)state;
    expect_leak(sum_with_blanks, "\"a\"", "\"b\"");
    expect_leak(small_difference, "\"a\"", "\"b\"");
    expect_leak(other_units, "\"a\"", "alone");
    expect_leak(noisy_sum, NULL, NULL);
}

static void renamed_class(struct bytes *text, size_t row)
{
    int level = count_at(0, row) % 6;
    bytes_printf(text, "code%d,%d,%s", level, count_at(1, row), level < 2 ? "dead" : "alive");
}

static void refund_of_rare_fraud(struct bytes *text, size_t row)
{
    bool fraud = row % 300 == 7;
    bytes_printf(text, "%d,%d,%d", count_at(0, row), fraud ? 1 + count_at(1, row) : 0, fraud);
}

static void filled_in_afterwards(struct bytes *text, size_t row)
{
    if (row % 3 == 0)
        bytes_printf(text, "%d", count_at(0, row));
    bytes_printf(text, ",%d,%s", count_at(1, row), row % 3 ? "stayed" : "left");
}

static void strong_but_honest(struct bytes *text, size_t row)
{
    bool high = count_at(0, row) + count_at(2, row) / 10 > 275;
    bytes_printf(text, "%d,%s,%d", count_at(0, row), count_at(0, row) > 250 ? "up" : "down", high);
}

static void rare_by_chance(struct bytes *text, size_t row)
{
    bytes_printf(text, "%d,%d,%d", count_at(0, row), count_at(1, row), row % 1000 == 7);
}

static void a_column_that_settles_the_class_is_noticed(void **state)
{
    (void)state;
    expect_leak(renamed_class, "\"a\"", "alone");
    expect_leak(refund_of_rare_fraud, "\"b\"", "alone");
    expect_leak(filled_in_afterwards, "\"a\"", "alone");
    expect_leak(strong_but_honest, NULL, NULL);
    expect_leak(rare_by_chance, NULL, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_sums_and_copies_of_a_number_are_noticed),
        cmocka_unit_test(a_column_that_settles_the_class_is_noticed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
