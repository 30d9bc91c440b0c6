#include "tests/support/expect.h"
#include "tests/support/forms.h"

static void only_utf8_text_enters_a_form(void **state)
{
    (void)state;
    struct form form = {0};
    struct error err;
    assert_int_equal(form_add(&form, "a", "caf\xe9", 4, &err), ERR_INVALID);
    assert_int_equal(form_add(&form, "a", "x\0y", 3, &err), ERR_INVALID);
    assert_int_equal(form_add(&form, "\xff", "x", 1, &err), ERR_INVALID);
    assert_int_equal(form_add(&form, "a", NULL, 0, &err), ERR_NONE);
    assert_int_equal(form_add(&form, "a", "café and more", 5, &err), ERR_NONE);
    assert_string_equal(form_get(&form, "a"), "café");
    assert_null(form_get(&form, "b"));
    form_free(&form);
}

static void an_unknown_option_is_offered_the_nearest(void **state)
{
    (void)state;
    const char *const *known = LIST("limit", "after", "data.");
    struct error err;
    assert_int_equal(form_check_names(form_of(LIST("limit=1", "data.x=2")), known, &err), ERR_NONE);
    assert_int_equal(form_check_names(form_of(LIST("limits=1")), known, &err), ERR_UNKNOWN_FIELD);
    assert_string_equal(err.field, "limits");
    assert_contains(err.message, "mean \"limit\"");
    assert_int_equal(form_check_names(form_of(LIST("a=1")), known + 3, &err), ERR_UNKNOWN_FIELD);
    assert_contains(err.message, "takes none");
}

static void a_typed_option_is_read_or_refused_and_an_absent_one_left(void **state)
{
    (void)state;
    const struct form *form = form_of(LIST("n=1e2", "half=0.5", "word=x", "yes=True", "empty="));
    static const struct range unit = BETWEEN(0, 1);
    struct error err;
    uint64_t whole = 7;
    assert_int_equal(form_integer(form, "absent", 0, 100, &whole, &err), ERR_NONE);
    assert_int_equal(form_integer(form, "n", 0, 99, &whole, &err), ERR_OUT_OF_RANGE);
    assert_contains(err.message, "from 0 to 99");
    assert_int_equal(form_integer(form, "half", 0, 99, &whole, &err), ERR_WRONG_TYPE);
    assert_int_equal(form_integer(form, "empty", 0, 99, &whole, &err), ERR_INVALID);
    assert_int_equal(whole, 7);
    assert_int_equal(form_integer(form, "n", 0, UINT64_MAX, &whole, &err), ERR_NONE);
    assert_int_equal(whole, 100);

    double number = 0;
    assert_int_equal(form_number(form, "n", &unit, &number, &err), ERR_OUT_OF_RANGE);
    assert_int_equal(form_number(form, "word", &unit, &number, &err), ERR_WRONG_TYPE);
    assert_int_equal(form_number(form, "half", &unit, &number, &err), ERR_NONE);
    assert_true(number == 0.5);

    bool truth = false;
    assert_int_equal(form_boolean(form, "word", &truth, &err), ERR_WRONG_TYPE);
    assert_int_equal(form_boolean(form, "yes", &truth, &err), ERR_NONE);
    assert_true(truth);

    size_t choice = 0;
    assert_int_equal(form_choice(form, "yes", LIST("w", "x"), &choice, &err), ERR_UNKNOWN_NAME);
    assert_contains(err.message, "w, x");
    assert_int_equal(form_choice(form, "word", LIST("w", "x"), &choice, &err), ERR_NONE);
    assert_int_equal(choice, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_utf8_text_enters_a_form),
        cmocka_unit_test(an_unknown_option_is_offered_the_nearest),
        cmocka_unit_test(a_typed_option_is_read_or_refused_and_an_absent_one_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
