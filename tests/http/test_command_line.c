#include "tests/support/client_steps.h"

#include <glob.h>
#include <stdio.h>

/* It must exit with 0. */
static const char *output_of(const char *argument)
{
    /* NOLINTNEXTLINE(cert-env33-c): the command is fixed */
    FILE *output = popen(format("\"${DESCENTD_BINARY:-build/descentd}\" %s", argument), "re");
    assert_non_null(output);
    char text[16384] = "";
    assert_in_range(fread(text, 1, sizeof text - 1, output), 1, sizeof text - 2);
    assert_int_equal(pclose(output), 0);
    return format("%s", text);
}

static void the_version_is_the_one_that_the_daemon_reports(void **state)
{
    (void)state;
    assert_string_equal(output_of("--version"),
                        format("descentd %s\n", text_at(get("/healthz"), "version")));
}

static void the_manual_has_every_flag_and_variable_of_the_help(void **state)
{
    (void)state;
    glob_t pages;
    const char *manual = "", *help = output_of("--help");
    assert_int_equal(glob("docs/*.md", 0, NULL, &pages), 0);
    for (size_t i = 0; i < pages.gl_pathc; i++)
        manual = format("%s%s", manual, file_text(pages.gl_pathv[i]));
    globfree(&pages);

    assert_string_equal(output_of("-h"), help);
    assert_true(occurrences(help, "\n  --") > 10);
    while ((help = strstr(help, "\n  --"))) {
        char flag[64], variable[64];
        assert_int_equal(sscanf(help++, " %63s %*s (%63[^)]", flag, variable), 2);
        if (!strstr(manual, format("`%s ", flag)) || !strstr(manual, variable))
            fail_msg("the manual lacks %s or %s", flag, variable);
    }
}

static void a_mistake_is_explained_in_plain_text(void **state)
{
    (void)state;
    assert_string_equal(
        daemon_refusal(LIST("--retain", "30\x1b")),
        "descentd: --retain: expected a number with s, m, h or d, such as 30d, got \"30?\"\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(the_version_is_the_one_that_the_daemon_reports),
        cmocka_unit_test(the_manual_has_every_flag_and_variable_of_the_help),
        FLAGS_TEST(a_mistake_is_explained_in_plain_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
