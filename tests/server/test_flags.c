#include "server/allowance.h"
#include "server/flags.h"

#include <stdlib.h>
#include <string.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static struct flags flags;
static struct error err;

#define PARSE(...) flags_parse(&flags, (char *const[]){__VA_ARGS__, NULL}, &err)
#define PARSE_NOTHING() flags_parse(&flags, (char *const[]){NULL}, &err)

static int only_home(void **state)
{
    (void)state;
    return clearenv() || setenv("HOME", "/home/ada", true);
}

static void the_defaults_listen_on_loopback_without_a_token(void **state)
{
    (void)state;
    assert_int_equal(PARSE_NOTHING(), ERR_NONE);
    assert_int_equal(flags.command, COMMAND_SERVE);
    assert_string_equal(flags.host, "127.0.0.1");
    assert_int_equal(flags.port, 8080);
    assert_string_equal(flags.data_dir, "/home/ada/.local/share/descentd");
    assert_int_equal(flags.threads, allowance_of_process().cores);
    assert_int_equal(flags.memory, allowance_of_process().memory / 4 * 3);
    assert_int_equal(flags.min_free, 1 << 30);
    assert_int_equal(flags.retain, 0);
    assert_int_equal(flags.max_upload, 16ULL << 30);
    assert_null(flags.token);
    assert_null(flags.token_file);
    assert_int_equal(flags.n_cors_origins, 0);
}

static void the_data_directory_follows_an_absolute_xdg_data_home(void **state)
{
    (void)state;
    setenv("XDG_DATA_HOME", "/srv", true);
    assert_int_equal(PARSE_NOTHING(), ERR_NONE);
    assert_string_equal(flags.data_dir, "/srv/descentd");
    setenv("XDG_DATA_HOME", "relative", true);
    unsetenv("HOME");
    assert_int_equal(PARSE_NOTHING(), ERR_MISSING_FIELD);
    assert_string_equal(err.field, "--data-dir");
}

static void a_flag_overrides_its_variable_and_an_empty_variable_is_unset(void **state)
{
    (void)state;
    setenv("DESCENTD_THREADS", "3", true);
    setenv("DESCENTD_LISTEN", "nonsense", true);
    setenv("DESCENTD_MAX_UPLOAD", "", true);
    setenv("DESCENTD_TOKEN_FILE", "/run/token", true);
    assert_int_equal(PARSE("--listen=[::1]:0", "--token", "secret"), ERR_NONE);
    assert_int_equal(flags.threads, 3);
    assert_string_equal(flags.host, "::1");
    assert_int_equal(flags.port, 0);
    assert_int_equal(flags.max_upload, 16ULL << 30);
    assert_string_equal(flags.token, "secret");
    assert_null(flags.token_file);

    assert_int_equal(PARSE_NOTHING(), ERR_INVALID);
    assert_string_equal(err.field, "DESCENTD_LISTEN");
}

static void sizes_take_binary_units(void **state)
{
    (void)state;
    static const struct {
        char *text;
        uint64_t bytes;
    } sizes[] = {{"1000", 1000},      {"2k", 2048},         {"500M", 500 << 20},
                 {"3GB", 3ULL << 30}, {"1TiB", 1ULL << 40}, {"7B", 7}};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        assert_int_equal(PARSE("--max-upload", sizes[i].text), ERR_NONE);
        assert_int_equal(flags.max_upload, sizes[i].bytes);
    }
}

static void origins_are_repeated_or_listed(void **state)
{
    (void)state;
    assert_int_equal(PARSE("--cors-origin", "https://a.example/", "--cors-origin",
                           "http://b.example:3000, https://c.example"),
                     ERR_NONE);
    assert_int_equal(flags.n_cors_origins, 3);
    assert_string_equal(flags.cors_origins[0], "https://a.example");
    assert_string_equal(flags.cors_origins[1], "http://b.example:3000");
    assert_string_equal(flags.cors_origins[2], "https://c.example");
}

static void a_bad_value_is_refused_under_its_flag(void **state)
{
    (void)state;
    static char *const bad[][2] = {
        {"--listen", "8080"},
        {"--listen", ":8080"},
        {"--listen", "host:65536"},
        {"--listen", "::1:80"},
        {"--listen", "host:-1"},
        {"--threads", "0"},
        {"--lease", "0"},
        {"--nats", ""},
        {"--server", "http://a-flag-of-workers"},
        {"--threads", "2x"},
        {"--threads", "99999999999999999999"},
        {"--max-upload", "1.5G"},
        {"--max-upload", "0"},
        {"--max-upload", "9999999T"},
        {"--token", ""},
        {"--data-dir", ""},
        {"--cors-origin", "*"},
        {"--cors-origin", "a.com"},
        {"--cors-origin", "https://a.example/app"},
        {"--cors-origin", "null"},
        {"--cors-origin", ""},
        {"--memory", "0"},
        {"--min-free", "-1"},
        {"--retain", "30"},
        {"--retain", "0d"},
        {"--retain", "1y"},
        {"--max-queued", "0"},
        {"--max-connections", "1k"},
        {"--client-timeout", "2d"},
        {"--log-level", "loud"},
    };
    for (size_t i = 0; i < COUNT(bad); i++) {
        assert_int_equal(PARSE(bad[i][0], bad[i][1]), ERR_INVALID);
        assert_string_equal(err.field, bad[i][0]);
    }
    assert_int_equal(PARSE("--token", "a", "--token-file", "b"), ERR_INVALID);
    assert_int_equal(PARSE("--tls-cert", "a"), ERR_MISSING_FIELD);
}

/* `--token $UNSET --listen …` must not start a daemon whose token is "--listen". */
static void a_flag_is_never_taken_for_a_value(void **state)
{
    (void)state;
    assert_int_equal(PARSE("--token", "--listen=0.0.0.0:80"), ERR_MISSING_FIELD);
    assert_int_equal(PARSE("--token"), ERR_MISSING_FIELD);
}

static void an_unknown_argument_gets_the_nearest(void **state)
{
    (void)state;
    assert_int_equal(PARSE("--thread=2"), ERR_UNKNOWN_FIELD);
    assert_non_null(strstr(err.message, "\"--threads\""));
    assert_int_equal(PARSE("tokn"), ERR_UNKNOWN_FIELD);
    assert_non_null(strstr(err.message, "\"token\""));
}

static void commands_are_found_among_flags(void **state)
{
    (void)state;
    assert_int_equal(PARSE("--data-dir", "/data", "token"), ERR_NONE);
    assert_int_equal(flags.command, COMMAND_TOKEN);
    assert_string_equal(flags.data_dir, "/data");
    setenv("DESCENTD_THREADS", "many", true);
    assert_int_equal(PARSE("--help"), ERR_NONE);
    assert_int_equal(flags.command, COMMAND_HELP);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_defaults_listen_on_loopback_without_a_token, only_home),
        cmocka_unit_test_setup(the_data_directory_follows_an_absolute_xdg_data_home, only_home),
        cmocka_unit_test_setup(a_flag_overrides_its_variable_and_an_empty_variable_is_unset,
                               only_home),
        cmocka_unit_test_setup(sizes_take_binary_units, only_home),
        cmocka_unit_test_setup(origins_are_repeated_or_listed, only_home),
        cmocka_unit_test_setup(a_bad_value_is_refused_under_its_flag, only_home),
        cmocka_unit_test_setup(a_flag_is_never_taken_for_a_value, only_home),
        cmocka_unit_test_setup(an_unknown_argument_gets_the_nearest, only_home),
        cmocka_unit_test_setup(commands_are_found_among_flags, only_home),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
