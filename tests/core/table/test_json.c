/* JSON and JSON Lines. */
#include "tests/support/reading.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define CLEAN "x:n|kind:c / 1.5|red / 2|green"
#define FIRST "{\"x\": 1.5, \"kind\": \"red\"}"
#define SECOND "{\"kind\":\"green\",\"x\":2}"

static void every_arrangement_of_objects_gives_the_same_table(void **state)
{
    (void)state;
    const char *const spellings[] = {
        "[" FIRST "," SECOND "]",
        "\xef\xbb\xbf [\r\n" FIRST " ,\r\n" SECOND ",\r\n]\r\n",
        FIRST "\n" SECOND "\n",
        FIRST "\r\n\r\n" SECOND,
        FIRST ",\n" SECOND,
        "{\"data\": [" FIRST "," SECOND "]}",
        "[{\"x\": \"1,5\", \"kind\": \" red\"}, {\"X \": 2e0, \"k\\u0069nd\": \"green\"}]",
    };
    for (size_t i = 0; i < COUNT(spellings); i++)
        assert_reads(spellings[i], NULL, CLEAN, "");
    assert_reads("{\"n\": 2, \"links\": [{}], \"data\": [" FIRST "," SECOND "], \"end\": {}}", NULL,
                 CLEAN, "rows_found");
    assert_reads("```json\n[" FIRST "," SECOND "]\n```\n", NULL, CLEAN, "line_skipped");
    assert_reads(FIRST "\n// checked\n" SECOND "\n", NULL, CLEAN, "line_skipped");
    assert_reads(FIRST, NULL, "x:n|kind:c / 1.5|red", "");
    assert_reads("[id],[x]\n1,2\n", NULL, "[id]:n|[x]:n / 1|2", "");
}

static void values_of_every_kind_are_read(void **state)
{
    (void)state;
    assert_reads("[{\"a\": null, \"b\": \"\\ud83d\\ude00\\n\\\"\"}, {\"a\": NaN}, {\"a\": "
                 "-Infinity}, {\"a\": 1.234}, {}]",
                 NULL, "a:n|b:c / ~|\U0001f600\n\" / ~|~ / ~|~ / 1.234|~ / ~|~", "");
    assert_reads(
        "{\"id\": 1, \"at\": {\"x\": 2, \"on\": {\"day\": \"2024-03-31\"}}, \"tags\": [1, 2]}",
        NULL, "id:n|at.x:n|at.on.day:d|tags:c / 1|2|2024-03-31|[1, 2]", "");
    assert_reads("[{\"a\": 1}, {\"a\": 2, \"A\": 3}]", NULL, "a:n|A:n / 1|~ / 2|3", "");
}

static void a_column_remembers_the_json_type_of_its_values(void **state)
{
    (void)state;
    const char *text =
        "[{\"n\": 1, \"s\": \"1\", \"b\": true, \"t\": \"true\"}, {\"b\": false}, {}]";
    struct table *table = reading_run(&(struct reading){0}, text, strlen(text));
    const enum value_form forms[] = {FORM_NUMBER, FORM_TEXT, FORM_BOOLEAN, FORM_TEXT};
    for (size_t i = 0; i < COUNT(forms); i++)
        assert_int_equal(table_column(table, i)->form, forms[i]);
    assert_table(table, "n:n|s:n|b:c|t:c / 1|1|true|true / ~|~|false|~ / ~|~|~|~", "");
}

static void a_key_that_first_comes_late_is_a_column(void **state)
{
    (void)state;
    struct bytes text = {0};
    put_repeated(&text, "{\"a\": 1}\n", 50000);
    bytes_printf(&text, "{\"a\": 2, \"b\": \"late\", \"c\": 5}\n");
    struct reading reading = {.options = "types.c=category"};
    struct table *table = reading_run(&reading, text.data, text.size);
    assert_non_null(table);
    assert_int_equal(table_column(table, 1)->missing, 50000);
    assert_string_equal(table_level_name(table, 1, 0), "late");
    assert_string_equal(table_level_name(table, 2, 0), "5");
    table_release(table);
    reading.options = "types.cc=category";
    assert_null(reading_run(&reading, text.data, text.size));
    assert_error(&reading.err, ERR_UNKNOWN_COLUMN, 0, "did you mean \"c\"");
    bytes_free(&text);
}

static void faulty_json_is_refused_with_its_line(void **state)
{
    (void)state;
    assert_refused("[" FIRST ",\n{\"x\" 1}]", ERR_UNREADABLE, 2, "a colon");
    assert_refused("[" FIRST "\n" SECOND "]", ERR_UNREADABLE, 2, "a comma or ]");
    assert_refused("[" FIRST ",\n{\"x\": tru}]", ERR_UNREADABLE, 2, "a value");
    assert_refused("{'x': 1}", ERR_UNREADABLE, 1, "double quotes");
    assert_refused("{\"x\": \"\\ud83d\"}", ERR_UNREADABLE, 1, "an escape");
    assert_refused("[" FIRST "]\n[" SECOND "]", ERR_UNREADABLE, 2, "the end of the file");
    assert_refused(FIRST "\n{\"x\": 1, \"x\": 2}", ERR_BAD_TABLE, 2, "twice");
    assert_refused(FIRST "\n{\"x\": \"caf\xe9\"}", ERR_BAD_TABLE, 2, "encoding=");
}

static void json_that_is_cut_anywhere_is_refused(void **state)
{
    (void)state;
    const char *text = "{\"data\": [" FIRST ",{\"x\": -1.5e+3, \"b\": false, \"n\": null}]}";
    for (size_t size = 1; size < strlen(text); size++) {
        struct reading reading = {0};
        assert_null(reading_run(&reading, text, size));
        assert_true(reading.err.code == ERR_UNREADABLE || reading.err.code == ERR_BAD_TABLE);
    }
    assert_refused("[" FIRST ",\n" SECOND, ERR_UNREADABLE, 2, "ends before");
}

static void json_that_is_not_rows_is_refused(void **state)
{
    (void)state;
    assert_refused("[]", ERR_BAD_TABLE, 0, "no rows");
    assert_refused("[{}]", ERR_BAD_TABLE, 0, "no columns");
    assert_refused("[[1, 2], [3, 4]]", ERR_UNREADABLE, 1, "a row as an object");
    assert_refused("[1, 2]", ERR_UNREADABLE, 1, "a row as an object");
    assert_refused("{\"x\": [1, 2], \"y\": [3, 4]}", ERR_BAD_TABLE, 0, "orient=\"records\"");
    assert_refused("{\"x\": {\"0\": 1}, \"y\": {\"0\": 3}}", ERR_BAD_TABLE, 0,
                   "orient=\"records\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_arrangement_of_objects_gives_the_same_table),
        cmocka_unit_test(values_of_every_kind_are_read),
        cmocka_unit_test(a_column_remembers_the_json_type_of_its_values),
        cmocka_unit_test(a_key_that_first_comes_late_is_a_column),
        cmocka_unit_test(faulty_json_is_refused_with_its_line),
        cmocka_unit_test(json_that_is_cut_anywhere_is_refused),
        cmocka_unit_test(json_that_is_not_rows_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
