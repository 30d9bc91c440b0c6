/* Cells: numbers, dates and levels as people write them, and each column's type. */
#include "tests/support/reading.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* Reads quoted cells as the column "v" of a two-column table. They are separated by '|'. */
static struct table *read_column(const char *cells, const char *options)
{
    struct bytes text = {0};
    bytes_printf(&text, "v\tk\n\"");
    for (; *cells; cells++)
        bytes_printf(&text, "%s", *cells == '|' ? "\"\tk\n\"" : (char[]){*cells, '\0'});
    bytes_printf(&text, "\"\tk\n");
    char all[128];
    text_format(all, sizeof all, "header=true&skip=0&%s", options);
    struct table *table = reading_run(&(struct reading){.options = all}, text.data, text.size);
    bytes_free(&text);
    assert_non_null(table);
    return table;
}

static void assert_column(const char *cells, const char *options, char type, const char *values,
                          const char *notices)
{
    struct bytes expected = {0};
    bytes_printf(&expected, "v:%c|k:c / ", type);
    for (; *values; values++)
        bytes_printf(&expected, "%s", *values == '|' ? "|k / " : (char[]){*values, '\0'});
    bytes_printf(&expected, "|k");
    assert_table(read_column(cells, options), expected.data, notices);
    bytes_free(&expected);
}

static void numbers_are_read_however_they_are_spelled(void **state)
{
    (void)state;
    assert_column("15,887|1,200.50|1,23,456|1,234,567", "", 'n', "15887|1200.5|123456|1234567", "");
    assert_column("1 234,5|1.234,5|1\u00a0234|1\u202f234,5|1.234", "", 'n',
                  "1234.5|1234.5|1234|1234.5|1234", "");
    assert_column("1'234.5|(3.5)|\u22124|+5|2.50-|.5|5.|1e3|1.5E-2", "", 'n',
                  "1234.5|-3.5|-4|5|-2.5|0.5|5|1000|0.015", "");
    assert_column("\uff11\uff12|\u0663\u066b\u0665|\u096a|'7| 8 ", "", 'n', "12|3.5|4|7|8", "");
    assert_column("$1,200.50|-$3|($4)|5 \u20ac", "", 'n', "1200.5|-3|-4|5", "units_dropped");
    assert_column("12%|3.5 %", "", 'n', "12|3.5", "units_dropped");
    assert_column("12 kg|3.5 kg", "", 'n', "12|3.5", "units_dropped");
    assert_column("1700000000001|1700000000002", "", 'n', "1700000000001|1700000000002", "");
}

static void times_are_read_as_logs_write_them(void **state)
{
    (void)state;
    const char *const times[] = {"Sun Mar 31 14:05:00 2024", "Sun Mar 31 16:05:00 +0200 2024",
                                 "Mar 31 14:05:00 UTC 2024", "31/Mar/2024:15:05:00 +0100",
                                 "31MAR2024:14:05:00"};
    for (size_t i = 0; i < COUNT(times); i++)
        assert_column(times[i], "", 'd', "2024-03-31T14:05:00Z", "");
    assert_column("Mar 31 14:05:00", "", 'c', "Mar 31 14:05:00", "");
}

static void keys_too_long_for_a_double_get_a_notice(void **state)
{
    (void)state;
    struct table *table = read_column("1234567890123456789|1234567890123456790", "");
    assert_told(table, "types.v=category");
    table_release(table);
}

static void what_only_resembles_a_number_is_not_one(void **state)
{
    (void)state;
    const char *const words[] = {"12..5",   "1,23,4", "1.2.3", "0x1F",  "--5", "5+",
                                 "200011-", "1e",     "1e999", "12 34", "(3",  "$5%",
                                 "5m",      "1/2",    "1-5",   "3rd"};
    for (size_t i = 0; i < COUNT(words); i++)
        assert_column(words[i], "", 'c', words[i], "");
    assert_column("08123|10001", "", 'c', "08123|10001", "read_as_codes");
    assert_column("08123|10001", "types.v=number", 'n', "8123|10001", "");
    assert_column("01|02|12", "", 'n', "1|2|12", "");
    assert_column("12 kg|300 g", "", 'c', "12 kg|300 g", "mixed_units");
}

static void a_column_that_reads_both_ways_follows_the_rest_of_the_file(void **state)
{
    (void)state;
    assert_reads("a,b\n\"1,234\",5\n", NULL, "a:n|b:n / 1234|5", "decimal_assumed");
    assert_reads("a\n1,234\n950\n", NULL, "a:n / 1234 / 950", "decimal_assumed");
    assert_reads("a;b\n1,234;5\n", NULL, "a:n|b:n / 1.234|5", "decimal_assumed");
    assert_reads("a;b\n1,234;5.5\n", NULL, "a:n|b:n / 1234|5.5", "decimal_assumed");
    assert_reads("a;b\n1.234;5,5\n", NULL, "a:n|b:n / 1234|5.5", "decimal_assumed");
    assert_reads("a;b\n1.234;5.5\n", NULL, "a:n|b:n / 1.234|5.5", "");
    assert_reads("a,b\n1.234,5\n", NULL, "a:n|b:n / 1.234|5", "");
    assert_reads("a,b\n\"1,234\",5\n", "decimal=comma", "a:n|b:n / 1.234|5", "");
    assert_column("1.5|2,5", "", 'n', "1.5|2.5", "decimal_mixed");
}

static void markers_among_numbers_are_missing(void **state)
{
    (void)state;
    assert_column("1|| |NA|N/A|NaN|null|?|-|\\N|#N/A|#DIV/0!|inf|-Infinity|None", "", 'n',
                  "1|~|~|~|~|~|~|~|~|~|~|~|~|~|~", "");
}

static void markers_that_can_be_levels_stay_levels(void **state)
{
    (void)state;
    assert_column("male|NA|female|?|None", "", 'c', "male|~|female|~|None", "");
    assert_column("DE|NA|FR|", "", 'c', "DE|NA|FR|~", "marker_kept");
    assert_column("yes|NA|NO", "", 'c', "yes|~|NO", "");
    assert_column("+|-|+", "", 'c', "+|-|+", "");
}

static void spellings_of_a_level_are_one_level(void **state)
{
    (void)state;
    assert_column("Male|male |MALE|Male|Female", "", 'c', "Male|Male|Male|Male|Female",
                  "case_merged");
    assert_column("true|FALSE|True|false|true", "", 'c', "true|FALSE|true|FALSE|true",
                  "case_merged");
    assert_column("cafe\u0301|caf\u00e9", "", 'c', "caf\u00e9|caf\u00e9", "");
    assert_column("\u0414\u043e\u043c|\u0414\u041e\u041c", "", 'c',
                  "\u0414\u043e\u043c|\u0414\u043e\u043c", "case_merged");
    assert_column("New York|New\u00a0York", "", 'c', "New York|New York", "case_merged");
    assert_column("a|A|a|A|b", "", 'c', "a|A|a|A|b", "case_kept");
    assert_column("Y|Y|Y|Y|Y|Y|Y|Y|Y|Y|y", "", 'c', "Y|Y|Y|Y|Y|Y|Y|Y|Y|Y|Y", "case_merged");
    char *key = level_key(" CAFE\u0301\u00a0");
    assert_string_equal(key, "caf\u00e9");
    free(key);
}

static void dates_are_read_however_they_are_spelled(void **state)
{
    (void)state;
    const char *const days[] = {"2024-03-31",          "2024/3/31",
                                "31/03/2024",          "31.03.2024",
                                "31-03-2024",          "3/31/24",
                                "31 Mar 2024",         "31-MAR-2024",
                                "March 31st, 2024",    "Sun, 31 Mar 2024",
                                "31MAR2024",           "2024\u5e743\u670831\u65e5",
                                "2024-03-31 00:00:00", "2024-03-31T02:00+02:00",
                                "3/31/2024 12:00 AM"};
    for (size_t i = 0; i < COUNT(days); i++)
        assert_column(days[i], "", 'd', "2024-03-31", "");
    assert_column("2024-02-29T13:05:09.25Z|1/31/1969 1:05 pm", "", 'd',
                  "2024-02-29T13:05:09.250Z|1969-01-31T13:05:00Z", "");
    assert_column("2024-03|Apr 2024", "", 'd', "2024-03-01|2024-04-01", "");
    assert_column("20240331", "types.v=date", 'd', "2024-03-31", "");
    const char *const words[] = {"2023-02-29",       "2024-13-01", "31/31/2024", "1.2.10",
                                 "2024-03-31 25:00", "12:30",      "March"};
    for (size_t i = 0; i < COUNT(words); i++)
        assert_column(words[i], "", 'c', words[i], "");
}

static void the_whole_column_settles_the_date_order(void **state)
{
    (void)state;
    assert_column("01/02/2024|13/02/2024", "", 'd', "2024-02-01|2024-02-13", "");
    assert_column("01/02/2024|02/13/2024", "", 'd', "2024-01-02|2024-02-13", "");
    assert_column("01/02/2024", "date_order=mdy", 'd', "2024-01-02", "");
    assert_column("24-03-31", "date_order=ymd", 'd', "2024-03-31", "");
    assert_column("24-03-31", "", 'd', "2031-03-24", "date_order_assumed");
    const char *const unsettled[] = {"01/02/2024|03/04/2024", "13/02/2024|02/13/2024"};
    for (size_t i = 0; i < COUNT(unsettled); i++) {
        struct table *table = read_column(unsettled[i], "");
        assert_true(table_column(table, 0)->unsettled);
        assert_told(table, "date_order=");
        table_release(table);
    }
}

static struct table *read_runs(const char *first, size_t times, const char *then, size_t more)
{
    struct bytes text = {0};
    bytes_printf(&text, "v;k\n");
    put_repeated(&text, first, times);
    put_repeated(&text, then, more);
    put_repeated(&text, first, 1);
    struct table *table = reading_run(&(struct reading){0}, text.data, text.size);
    bytes_free(&text);
    assert_non_null(table);
    return table;
}

static void one_slip_among_numbers_is_missing_and_its_line_is_named(void **state)
{
    (void)state;
    for (size_t before = 0; before < 100000; before = before * 9 + 3) {
        struct table *table = read_runs("12.5;1\n", before + 2, "12..5;1\n", 1);
        const struct column *column = table_column(table, 0);
        char line[32];
        text_format(line, sizeof line, "line %zu: \"12..5\"", before + 4);
        assert_int_equal(column->type, COLUMN_NUMBER);
        assert_int_equal(column->missing, 1);
        assert_int_equal(column->unreadable_line, before + 4);
        assert_told(table, line);
        table_release(table);
    }
    assert_column("1.5|lost|2.5|lost|3.5", "", 'n', "1.5|~|2.5|~|3.5", "unreadable_cells");
    assert_column("1|2|3+|3+", "", 'c', "1|2|3+|3+", "mixed_types");
}

static double first_number(struct table *table)
{
    double number;
    table_numbers(table, 0, 0, 1, &number);
    table_release(table);
    return number;
}

static void late_rows_overturn_what_early_rows_suggested(void **state)
{
    (void)state;
    struct table *table = read_runs("7;1\n", 100000, "word;1\n", 200000);
    assert_int_equal(table_column(table, 0)->type, COLUMN_CATEGORY);
    assert_string_equal(table_level_name(table, 0, 0), "7");
    assert_told(table, "100001 of its 300001 cells are numbers");
    table_release(table);

    table = read_runs("word;1\n", 10000, "7;1\n", 200000);
    assert_int_equal(table_column(table, 0)->type, COLUMN_NUMBER);
    assert_int_equal(table_column(table, 0)->unreadable, 10001);
    table_release(table);

    assert_true(first_number(read_runs("1,234;1\n", 50000, "1,234.5;1\n", 1)) == 1234);
    assert_true(first_number(read_runs("01/02/1970;1\n", 50000, "01/13/1970;1\n", 1)) == 86400);
}

static void columns_are_summed_up(void **state)
{
    (void)state;
    const char *text =
        "n,big,c,day\n2,1e308,a,2024-01-01\n,1.5e308,b,2024-01-03 12:00\n5,1e308,,\n2,1.5e308,a,\n";
    struct table *table = reading_run(&(struct reading){0}, text, strlen(text));
    const struct column *n = table_column(table, 0);
    assert_true(n->min == 2 && n->max == 5 && n->mean == 3 && n->whole);
    assert_int_equal(n->missing, 1);
    assert_int_equal(n->distinct, 2);
    assert_true(table_column(table, 1)->mean == 1.25e308);
    assert_int_equal(table_column(table, 2)->distinct, 2);
    assert_int_equal(table_column(table, 2)->missing, 1);
    assert_false(table_column(table, 3)->whole);
    table_release(table);
}

static void distinct_numbers_are_counted_up_to_the_cap(void **state)
{
    (void)state;
    double numbers[2 * DISTINCT_CAP];
    for (size_t i = 0; i < COUNT(numbers); i++)
        numbers[i] = (double)i / 4;
    for (size_t rows = 1; rows <= COUNT(numbers); rows++) {
        struct table *table;
        struct error err;
        const struct array_column column = {"x", COLUMN_NUMBER, numbers, NULL};
        assert_int_equal(table_from_arrays(&column, 1, rows, &table, &err), ERR_NONE);
        assert_int_equal(table_column(table, 0)->distinct, size_min(rows, DISTINCT_CAP + 1));
        assert_int_equal(table_column(table, 0)->whole, rows == 1);
        table_release(table);
    }
}

static void two_digits_on_both_sides_of_a_month_are_not_taken_in_silence(void **state)
{
    (void)state;
    const char *text = "d\n24-Mar-31\n24-Apr-02\n";
    assert_reads(text, NULL, "d:d / 2031-03-24 / 2002-04-24", "date_order_assumed");
    assert_reads(text, "date_order=ymd", "d:d / 2024-03-31 / 2024-04-02", "");
    assert_reads(text, "date_order=mdy", "d:d / 2031-03-24 / 2002-04-24", "");
    assert_reads("d\n24-Mar-31\n99-Apr-02\n", NULL, "d:d / 2024-03-31 / 1999-04-02", "");
    assert_reads("d\n24-Mar-31\n02-Apr-99\n", NULL, "d:d / 2031-03-24 / 1999-04-02", "");

    struct bytes slip = {0};
    bytes_printf(&slip, "d\n31-Feb-05\n");
    put_repeated(&slip, "14-Jan-05\n", 20);
    struct table *table = reading_run(&(struct reading){0}, slip.data, slip.size);
    assert_told(table, "year first");
    table_release(table);
    bytes_free(&slip);
}

static void numbers_are_dates_where_the_column_is_said_to_hold_dates(void **state)
{
    (void)state;
    const char *text = "d\n45382\n45382.75\n1711843200\n1711843200000\n20240331\n";
    assert_reads(text, "types.d=date",
                 "d:d / 2024-03-31T00:00:00Z / 2024-03-31T18:00:00Z / 2024-03-31T00:00:00Z / "
                 "2024-03-31T00:00:00Z / 2024-03-31T00:00:00Z",
                 "numbers_as_dates");
    assert_reads("d\n2024-03-31\n2024\n2024033114\n", "types.d=date", "d:d / 2024-03-31 / ~ / ~",
                 "unreadable_cells");
    assert_reads("d\n45382\n45383\n", NULL, "d:n / 45382 / 45383", "");
    assert_reads("OrderDate\n45382\n45383\n", NULL, "OrderDate:n / 45382 / 45383", "may_be_dates");
    assert_reads("updates\n45382\n45383\n", NULL, "updates:n / 45382 / 45383", "");
}

static void a_slip_of_a_missing_marker_counts_as_missing(void **state)
{
    (void)state;
    static const char text[] = "x,k\n1,N/A\n2,N/A.\n3,N/A\n4,red\n5,blue\n";
    const struct read_request request = {&(struct read_options){0}, .max_bytes = sizeof text};
    struct table *table;
    struct error err;
    assert_int_equal(table_read_memory(&request, text, strlen(text), NULL, &table, &err), ERR_NONE);
    assert_int_equal(table_column(table, 1)->n_levels, 2);
    assert_int_equal(table_column(table, 1)->missing, 3);
    table_release(table);
}

static void a_last_full_stop_makes_no_new_level(void **state)
{
    (void)state;
    assert_reads("x,k\n1,>50K\n2,>50K.\n3,>50K\n4,so..\n5,so.\n", NULL,
                 "x:n|k:c / 1|>50K / 2|>50K / 3|>50K / 4|so.. / 5|so.", "case_merged");
    char *key = level_key("Low. ");
    assert_string_equal(key, "low");
    free(key);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_however_they_are_spelled),
        cmocka_unit_test(times_are_read_as_logs_write_them),
        cmocka_unit_test(keys_too_long_for_a_double_get_a_notice),
        cmocka_unit_test(what_only_resembles_a_number_is_not_one),
        cmocka_unit_test(a_column_that_reads_both_ways_follows_the_rest_of_the_file),
        cmocka_unit_test(markers_among_numbers_are_missing),
        cmocka_unit_test(markers_that_can_be_levels_stay_levels),
        cmocka_unit_test(spellings_of_a_level_are_one_level),
        cmocka_unit_test(dates_are_read_however_they_are_spelled),
        cmocka_unit_test(the_whole_column_settles_the_date_order),
        cmocka_unit_test(one_slip_among_numbers_is_missing_and_its_line_is_named),
        cmocka_unit_test(late_rows_overturn_what_early_rows_suggested),
        cmocka_unit_test(columns_are_summed_up),
        cmocka_unit_test(distinct_numbers_are_counted_up_to_the_cap),
        cmocka_unit_test(two_digits_on_both_sides_of_a_month_are_not_taken_in_silence),
        cmocka_unit_test(numbers_are_dates_where_the_column_is_said_to_hold_dates),
        cmocka_unit_test(a_slip_of_a_missing_marker_counts_as_missing),
        cmocka_unit_test(a_last_full_stop_makes_no_new_level),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
