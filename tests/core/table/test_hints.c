/* A model's input, read as its training table was. */
#include "tests/support/reading.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static const struct column_hint columns[] = {
    {"size", COLUMN_NUMBER, {.decimal = ','}},
    {"Code", COLUMN_CATEGORY, {.keeps_markers = 1}},
    {"day", COLUMN_DATE, {.date_order = DATE_ORDER_MDY}},
};
static const struct read_hints hints = {columns, COUNT(columns), NULL, 0, false};

static struct table *read_with(const struct read_hints *given, const char *text)
{
    struct reading reading = {.hints = given};
    struct table *table = reading_run(&reading, text, strlen(text));
    if (!table)
        fail_msg("%s", reading.err.message);
    return table;
}

static void columns_take_their_trained_names_types_and_styles(void **state)
{
    (void)state;
    assert_table(read_with(&hints, "DAY; code ;size;other\n01/02/2024;7;1.234;x\n;NA;;y\n"),
                 "day:d|Code:c|size:n|other:n / 2024-01-02|7|1234|~ / ~|NA|~|~", "");
    assert_table(read_with(&hints, "{\"size\": 1.234, \"code\": 7, \"day\": \"2024-03-31\"}"),
                 "size:n|Code:c|day:d / 1.234|7|2024-03-31", "");
    assert_table(read_with(&hints, "Code\nword\nWORD\nword\n"), "Code:c / word / WORD / word", "");
}

static void the_input_overrules_the_trained_decimal_mark_where_it_shows_its_own(void **state)
{
    (void)state;
    assert_table(read_with(&hints, "size\n1.234\n2.5\n"), "size:n / 1.234 / 2.5", "");
    assert_table(read_with(&hints, "size,Code\n1.234,a\n"), "size:n|Code:c / 1.234|a",
                 "decimal_assumed");
}

static void unreadable_cells_are_counted_for_the_model_to_report(void **state)
{
    (void)state;
    struct table *table = read_with(&hints, "size,day\n1,31/01/2024\nbig,\nhuge,\n");
    assert_int_equal(table_column(table, 0)->unreadable, 2);
    assert_int_equal(table_column(table, 0)->unreadable_line, 3);
    assert_int_equal(table_column(table, 1)->unreadable, 1);
    assert_table(table, "size:n|day:d / 1|~ / ~|~ / ~|~", "");
}

static void one_column_never_serves_two_hints(void **state)
{
    (void)state;
    const struct column_hint twins[] = {{"A", COLUMN_NUMBER, {0}}, {"a", COLUMN_NUMBER, {0}}};
    struct table *table = read_with(&(struct read_hints){twins, 2, NULL, 0, false}, "{\"a\": 1}");
    struct error err;
    size_t column;
    assert_int_equal(table_find_column(table, "a", NULL, &column, &err), ERR_NONE);
    assert_int_equal(table_find_column(table, "A", NULL, &column, &err), ERR_UNKNOWN_COLUMN);
    table_release(table);
}

static void kept_columns_come_back_as_they_came(void **state)
{
    (void)state;
    const char *const keep[] = {"ID", "size", "id"};
    struct read_hints keeping = {columns, COUNT(columns), keep, COUNT(keep), false};
    const char *const inputs[] = {
        "id,size\n007,1.50\n\" a,\"\"b\",\n",
        "[{\"id\": \"007\", \"size\": 1.50}, {\"id\": \" a,\\\"b\", \"size\": null}]"};
    for (size_t i = 0; i < COUNT(inputs); i++) {
        struct table *table = read_with(&keeping, inputs[i]);
        assert_string_equal(table_kept_text(table, 0, 0), "007");
        assert_string_equal(table_kept_text(table, 1, 0), "1.50");
        assert_string_equal(table_kept_text(table, 2, 1), " a,\"b");
        assert_string_equal(table_kept_text(table, 1, 1), "");
        assert_table(table, "id:n|size:n / ~|1.5 / ~|~", "");
    }
    struct reading reading = {.hints = &keeping};
    assert_null(reading_run(&reading, "{\"ids\": 1, \"size\": 2}", 21));
    assert_error(&reading.err, ERR_UNKNOWN_COLUMN, 0, "did you mean \"ids\"");
}

static void a_table_gives_the_hints_for_its_validation_table(void **state)
{
    (void)state;
    const char *training = "a;13/01/2024;1,5\nb;14/01/2024;2\n";
    struct table *table = reading_run(&(struct reading){0}, training, strlen(training));
    struct column_hint *given = table_hints(table);
    const struct read_hints trained = {given, table_columns(table), NULL, 0, false};
    assert_table(read_with(&trained, "7\t01/02/2024\t1,250"),
                 "column_1:c|column_2:d|column_3:n / 7|2024-02-01|1.25", "no_header");
    free(given);
    table_release(table);
}

static void a_row_with_a_list_of_objects_is_still_a_row(void **state)
{
    (void)state;
    assert_table(read_with(&hints, "{\"size\": 1, \"parts\": [{\"size\": 2}]}"),
                 "size:n|parts:n / 1|~", "");
    assert_table(read_with(&hints, "{\"instances\": [{\"size\": 2}]}"), "size:n / 2", "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_take_their_trained_names_types_and_styles),
        cmocka_unit_test(the_input_overrules_the_trained_decimal_mark_where_it_shows_its_own),
        cmocka_unit_test(unreadable_cells_are_counted_for_the_model_to_report),
        cmocka_unit_test(one_column_never_serves_two_hints),
        cmocka_unit_test(kept_columns_come_back_as_they_came),
        cmocka_unit_test(a_table_gives_the_hints_for_its_validation_table),
        cmocka_unit_test(a_row_with_a_list_of_objects_is_still_a_row),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
