#include "api/json.h"
#include "api/number.h"
#include "api/write.h"
#include "core/base/random.h"
#include "tests/support/expect.h"

#include <float.h>
#include <math.h>

static const char *written(void (*write)(struct bytes *, const char *), const char *text)
{
    struct bytes out = {0};
    write(&out, text);
    return keep_text(&out);
}

static void numbers_are_short_and_whole_ones_have_no_exponent(void **state)
{
    (void)state;
    static const double numbers[] = {0.1, 1e6, -3, 1e-8, 1700000000.25, 1e300, NAN, -INFINITY};
    struct bytes out = {0};
    for (size_t i = 0; i < COUNT(numbers); i++) {
        write_double(&out, numbers[i], "null");
        write_text(&out, " ");
    }
    write_float(&out, 0.1F, "");
    write_text(&out, " ");
    write_u64(&out, UINT64_MAX);
    assert_string_equal(keep_text(&out), "0.1 1000000 -3 1e-08 1700000000.25 1e+300 null null 0.1 "
                                         "18446744073709551615");
}

static void any_number_reads_back_the_same(void **state)
{
    (void)state;
    for (uint64_t i = 0; i < 100000; i++) {
        union {
            uint64_t bits;
            double wide;
            float narrow;
        } number = {random_at(1, i)};
        char text[NUMBER_SIZE];
        text[number_format(text, number.wide)] = '\0';
        assert_true(isnan(number.wide) || strtod(text, NULL) == number.wide);
        text[number_format_float(text, number.narrow)] = '\0';
        assert_true(isnan(number.narrow) || strtof(text, NULL) == number.narrow);
    }
}

/* jansson refuses an integer past 2^63, so a large double must not be written as one. */
static void large_numbers_are_json_that_any_reader_takes(void **state)
{
    (void)state;
    for (int exponent = 50; exponent < 90; exponent++) {
        double number = ldexp(1 + DBL_EPSILON, exponent);
        const json_t *json = keep_json(json_pack("[f]", number));
        assert_true(number_at(parse(dump(json)), "0") == number);
    }
}

static void a_documents_numbers_are_numbers_in_yaml_too(void **state)
{
    (void)state;
    assert_json(parse("[1e-5, 1.5e-9, 0.25, 3.0]"), "", "[1.0e-05,1.5e-09,0.25,3]");
}

static void any_text_survives_json(void **state)
{
    (void)state;
    const char *text = "\"quoted\" back\\slash\nline\x01\x1b[2J\x7f\xc2\x9b é 漢字";
    const char *json = format("[%s]", written(write_json_string, text));
    assert_string_equal(text_at(parse(json), "0"), text);
    assert_null(strpbrk(json, "\n\x1b\x7f\x9b"));
}

static void a_spreadsheet_takes_csv_text_as_text(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"plain", "plain"},
        {"a,b", "\"a,b\""},
        {"say \"hi\"", "\"say \"\"hi\"\"\""},
        {"two\nlines", "\"two\nlines\""},
        {"=1+1", "'=1+1"},
        {"@SUM(A1)", "'@SUM(A1)"},
        {"-2+3", "'-2+3"},
        {"=A1,B1", "\"'=A1,B1\""},
        {"-1", "-1"},
        {"+0.5", "+0.5"},
        {"-", "-"},
        {"a\x1b[2J\\\xc2\x9b", "a\\u001b[2J\\\\u009b"},
        {"", ""},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_string_equal(written(write_csv_text, cases[i][0]), cases[i][1]);
}

static void a_terminal_gets_no_control_characters(void **state)
{
    (void)state;
    assert_string_equal(written(write_printable, "a\x1b[2J\r\n\xc2\x9b é"), "a?[2J??? é");
}

static void bad_json_is_refused_with_its_line(void **state)
{
    (void)state;
    static const char *const texts[] = {"{\n\"a\": }", "{\"a\": 1,\n\"a\": 2}", "[\n\"\xff\"]"};
    json_t *json;
    struct error err;
    for (size_t i = 0; i < COUNT(texts); i++) {
        assert_int_equal(json_read(texts[i], strlen(texts[i]), &json, &err), ERR_UNREADABLE);
        assert_int_equal(err.line, 2);
        keep_json(json_string(err.message));
    }
    assert_int_equal(json_read(NULL, 0, &json, &err), ERR_UNREADABLE);
    assert_int_equal(json_read("\xef\xbb\xbf{}", 5, &json, &err), ERR_NONE);
    json_decref(json);
}

static void times_are_rfc_3339(void **state)
{
    (void)state;
    assert_json(keep_json(json_time(1711893900.0456)), "", "'2024-03-31T14:05:00.046Z'");
    assert_json(keep_json(json_time(1711893899.9999)), "", "'2024-03-31T14:05:00.000Z'");
    assert_json(json_time(0), "", "null");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_short_and_whole_ones_have_no_exponent),
        cmocka_unit_test(any_number_reads_back_the_same),
        cmocka_unit_test(large_numbers_are_json_that_any_reader_takes),
        cmocka_unit_test(a_documents_numbers_are_numbers_in_yaml_too),
        cmocka_unit_test(any_text_survives_json),
        cmocka_unit_test(a_spreadsheet_takes_csv_text_as_text),
        cmocka_unit_test(a_terminal_gets_no_control_characters),
        cmocka_unit_test(bad_json_is_refused_with_its_line),
        cmocka_unit_test(times_are_rfc_3339),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
