/* The dashboard's files. tests/browser has what they do. */
#include "tests/support/client_steps.h"

#include <glob.h>

static void every_file_is_served_as_it_is_without_the_token(void **state)
{
    (void)state;
    daemon_start(LIST("--token", "a-token-for-these-tests"));
    glob_t found;
    assert_int_equal(
        glob("{server/dashboard/*.{html,css,js,svg}," PENGUINS "}", GLOB_BRACE, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        const char *path = format("/dashboard%s", strrchr(found.gl_pathv[i], '/'));
        assert_string_equal(CALL(.path = path, .expect = 200)->text, file_text(found.gl_pathv[i]));
    }
    globfree(&found);
    assert_contains(CALL(.path = "/dashboard/chart.min.js", .expect = 200)->text, "Chart.js v3");
}

static void the_page_may_run_only_its_own_scripts(void **state)
{
    (void)state;
    const struct reply *page = CALL(.path = "/", .expect = 200);
    assert_string_equal(page->text, file_text("server/dashboard/index.html"));
    const char *policy = reply_header(page, "Content-Security-Policy");
    assert_contains(policy, "default-src 'none'; script-src 'self';");
    assert_contains(policy, "frame-ancestors 'none'");
    assert_null(strstr(policy, "unsafe"));
    assert_string_equal(reply_header(page, "X-Content-Type-Options"), "nosniff");
}

static void nothing_else_is_served(void **state)
{
    (void)state;
    CALL(.path = "/dashboard/dashboard.mk", .expect = 404);
    CALL(.path = "/dashboard/main", .expect = 404);
    CALL(.path = "/dashboard/..%2Ftoken", .expect = 404);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLAGS_TEST(every_file_is_served_as_it_is_without_the_token),
        DAEMON_TEST(the_page_may_run_only_its_own_scripts),
        DAEMON_TEST(nothing_else_is_served),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
