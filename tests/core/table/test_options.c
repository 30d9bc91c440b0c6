/* Read options, set from text. */
#include "tests/support/reading.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

static char *canonical(const char *text)
{
    struct read_options options = {0};
    struct bytes out = {0};
    struct error err;
    assert_int_equal(read_options_parse(&options, text, &err), ERR_NONE);
    read_options_print(&options, &out);
    read_options_free(&options);
    return out.data;
}

static void assert_same(const char *a, const char *b, bool same)
{
    char *first = canonical(a);
    char *second = canonical(b);
    char *again = canonical(first);
    assert_int_equal(strcmp(first, second) == 0, same);
    assert_string_equal(again, first);
    free(first);
    free(second);
    free(again);
}

static void options_that_mean_the_same_print_the_same(void **state)
{
    (void)state;
    assert_same("delimiter=semicolon&decimal=,&types.b=date&types.a=number",
                "types.a=date&types.a=number&types.b=date&decimal=comma&delimiter=;", true);
    assert_same("encoding=UTF-8&format=auto", "", true);
    assert_same("encoding=Latin1&header=1&delimiter=tab",
                "delimiter=%09&header=true&encoding=latin-1", true);
    assert_same("skip=0", "", false);
    assert_same("date_order=dmy", "date_order=mdy", false);
    assert_same("format=npy", "format=csv", false);
    assert_same("types.a%3Ddate%26types.b=date", "types.a=date&types.b=date", false);
}

static void assert_option_refused(const char *key, const char *value, enum error_code code,
                                  const char *words)
{
    struct read_options options = {0};
    struct error err = {0};
    read_options_set(&options, key, value, "data.it", &err);
    assert_error(&err, code, 0, words);
    assert_string_equal(err.field, "data.it");
    read_options_free(&options);
}

static void a_wrong_option_offers_the_nearest_right_one(void **state)
{
    (void)state;
    assert_option_refused("delimeter", ",", ERR_UNKNOWN_FIELD, "\"delimiter\"");
    assert_option_refused("delimiter", "semicolom", ERR_UNKNOWN_NAME, "\"semicolon\"");
    assert_option_refused("types.x", "categorical", ERR_UNKNOWN_NAME, "\"category\"");
    assert_option_refused("skip", "-1", ERR_WRONG_TYPE, "number of lines");
    assert_option_refused("encoding", "klingon", ERR_UNKNOWN_NAME, "windows-1252");
    assert_option_refused("encoding", "ascii//IGNORE", ERR_UNKNOWN_NAME, "unknown encoding");
    for (size_t i = 0; read_option_at(i); i++)
        assert_option_refused(read_option_at(i)->name, "", ERR_INVALID, "--form-string");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_that_mean_the_same_print_the_same),
        cmocka_unit_test(a_wrong_option_offers_the_nearest_right_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
