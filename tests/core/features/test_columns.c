/* Which columns become inputs. */
#include "tests/support/fitting.h"

typedef void cell_writer(struct bytes *text, size_t row);

/* 100 rows of a noisy x and y, after the column under test. */
static struct fit fit_beside(const char *name, cell_writer *write_cell)
{
    struct bytes text = {0};
    bytes_printf(&text, "%s,x,y\n", name);
    for (size_t row = 0; row < 100; row++) {
        write_cell(&text, row);
        bytes_printf(&text, ",%.4f,%.4f\n", noise_at(0, row), noise_at(1, row));
    }
    return fit_start_built(&text, "y");
}

static void from_one(struct bytes *text, size_t row)
{
    bytes_printf(text, "%zu", row + 1);
}

static void down_to_zero(struct bytes *text, size_t row)
{
    bytes_printf(text, "%zu", 99 - row);
}

static void years(struct bytes *text, size_t row)
{
    bytes_printf(text, "%zu", 1920 + row);
}

static void scattered(struct bytes *text, size_t row)
{
    bytes_printf(text, "%zu", 5000 + row * 37 % 101 * 13);
}

static void few_numbers(struct bytes *text, size_t row)
{
    bytes_printf(text, "%zu", row % 7);
}

static void names(struct bytes *text, size_t row)
{
    bytes_printf(text, "person %c%c", (int)('a' + row % 97 / 26), (int)('a' + row % 97 % 26));
}

static void same_number(struct bytes *text, size_t row)
{
    bytes_printf(text, row % 2 ? "3" : "3.0");
}

static void same_text(struct bytes *text, size_t row)
{
    (void)row;
    bytes_printf(text, "Oslo");
}

static void nothing(struct bytes *text, size_t row)
{
    bytes_printf(text, row % 2 ? "NA" : " ");
}

static void one_remark(struct bytes *text, size_t row)
{
    bytes_printf(text, "%s", row == 3 ? "checked" : "");
}

static void identifiers_counters_and_constants_are_left_out_with_a_notice(void **state)
{
    (void)state;
    static const struct {
        const char *header, *name;
        cell_writer *cells;
    } cases[] = {
        {"instant", "instant", from_one},  {"n", "n", down_to_zero},
        {"\"\"", "column_1", scattered},   {"Unnamed: 0", "Unnamed: 0", scattered},
        {"id", "id", scattered},           {"CustomerId", "CustomerId", scattered},
        {"ID_USER", "ID_USER", scattered}, {"who", "who", names},
        {"k", "k", same_number},           {"city", "city", same_text},
        {"note", "note", nothing},         {"aside", "aside", one_remark},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_beside(cases[i].header, cases[i].cells);
        fit_run(&fit);
        assert_inputs(&fit, "x");
        assert_non_null(fit_notice(&fit, "column_ignored", cases[i].name));
        fit_free(&fit);
    }
}

static void measurements_stay_though_they_are_all_distinct(void **state)
{
    (void)state;
    static const struct {
        const char *name, *inputs;
        cell_writer *cells;
    } cases[] = {
        {"price", "price,x", scattered},         {"paid", "paid,x", scattered},
        {"idle", "idle,x", scattered},           {"built", "built,x", years},
        {"store_id", "store_id,x", few_numbers},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_beside(cases[i].name, cases[i].cells);
        fit_run(&fit);
        assert_inputs(&fit, cases[i].inputs);
        assert_null(fit_notice(&fit, "column_ignored", NULL));
        fit_free(&fit);
    }
}

static void a_counter_is_used_when_it_is_named_or_all_there_is(void **state)
{
    (void)state;
    struct fit named = fit_beside("t", from_one);
    names_set(&named.config.data.features, "T", "x");
    fit_run(&named);
    assert_inputs(&named, "t,x");
    assert_string_equal(named.config.data.features.items[0], "t");
    fit_free(&named);

    struct fit alone = fit_beside("t", from_one);
    names_set(&alone.config.data.ignore, "x", NULL);
    fit_run(&alone);
    assert_inputs(&alone, "t");
    fit_free(&alone);
}

static void a_table_without_a_usable_input_is_refused(void **state)
{
    (void)state;
    static const char *const tables[] = {"y\n1.5\n2.5\n", "k,y\n1,1.5\n1,2.5\n",
                                         "id,y\n1,1.5\n2,2.5\n3,3.5\n"};
    for (size_t i = 0; i < COUNT(tables); i++) {
        struct fit fit = fit_start(tables[i], "y");
        fit_expect_refusal(&fit, "features", "no usable input column");
    }
}

static void lists_that_contradict_or_misspell_are_refused(void **state)
{
    (void)state;
    static const struct {
        const char *feature, *ignored, *field, *phrase;
    } cases[] = {
        {"y", "weight", "features", "is the target"},
        {"weight", "weight", "features", "also under ignore"},
        {"wieght", "x", "features", "\"weight\""},
        {"x", "wieght", "ignore", "\"weight\""},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct fit fit = fit_beside("weight", scattered);
        names_set(&fit.config.data.features, cases[i].feature, NULL);
        names_set(&fit.config.data.ignore, cases[i].ignored, NULL);
        fit_expect_refusal(&fit, cases[i].field, cases[i].phrase);
    }
}

static void neither_column_order_nor_spelling_changes_the_samples(void **state)
{
    (void)state;
    struct fit plain = fit_start("a2,a10,B,kind,y\n1,5,0.5,red,no\n2,,1.5,blue,yes\n"
                                 "4,7,2.5,red,no\n8,9,0,,yes\n9,1,1,green,no\n",
                                 "y");
    struct fit moved = fit_start("Y,b,KIND,A10,a2\nNO,0.5,rot,5,1\nYES,1.5,zyan,,2\n"
                                 "NO,2.5,rot,7,4\nYES,0,,9,8\nNO,1,gelb,1,9\n",
                                 "y");
    fit_run(&plain);
    fit_run(&moved);
    assert_inputs(&plain, "a2,a10,a10:missing,B,kind=red,kind=blue,kind=green,kind:missing");
    assert_same_samples(&plain.features->train, &moved.features->train);
    fit_free(&plain);
    fit_free(&moved);
}

static void dates_of_unsettled_order_are_refused_only_when_used(void **state)
{
    (void)state;
    static const char table[] = "day,x,y\n01/02/2024,1,1.5\n07/03/2024,5,2.5\n02/11/2024,2,0.5\n";
    struct fit used = fit_start(table, "y");
    fit_expect_refusal(&used, "date_order", "date_order=dmy");

    struct fit ignored = fit_start(table, "y");
    names_set(&ignored.config.data.ignore, "day", NULL);
    fit_run(&ignored);
    assert_inputs(&ignored, "x");
    fit_free(&ignored);
}

static void notices_of_very_many_columns_end_in_a_count(void **state)
{
    (void)state;
    struct bytes text = {0};
    for (int row = 0; row < 3; row++) {
        for (int column = 0; column < 130; column++)
            bytes_printf(&text, "%s%d,", row ? "" : "c", column);
        bytes_printf(&text, "%s\n", (const char *[]){"x,y", "1.5,2", "2.5,7"}[row]);
    }
    struct fit fit = fit_start_built(&text, "y");
    fit.config.data.task = TASK_REGRESSION;
    fit_run(&fit);
    assert_int_equal(fit.notices.count, 101);
    assert_has_phrase(fit.notices.items[100].message, "30 more columns");
    fit_free(&fit);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(identifiers_counters_and_constants_are_left_out_with_a_notice),
        cmocka_unit_test(measurements_stay_though_they_are_all_distinct),
        cmocka_unit_test(a_counter_is_used_when_it_is_named_or_all_there_is),
        cmocka_unit_test(a_table_without_a_usable_input_is_refused),
        cmocka_unit_test(lists_that_contradict_or_misspell_are_refused),
        cmocka_unit_test(neither_column_order_nor_spelling_changes_the_samples),
        cmocka_unit_test(dates_of_unsettled_order_are_refused_only_when_used),
        cmocka_unit_test(notices_of_very_many_columns_end_in_a_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
