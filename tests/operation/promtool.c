/* /metrics, as Prometheus's own checker and the manual see it. */
#include "tests/support/client_steps.h"

#include <stdio.h>

static int check(const char *metrics)
{
    assert_non_null(getenv("PROMTOOL_BINARY"));
    /* NOLINTNEXTLINE(cert-env33-c): the command is fixed */
    FILE *promtool = popen("\"$PROMTOOL_BINARY\" check metrics", "we");
    assert_true(promtool && fputs(metrics, promtool) >= 0);
    return pclose(promtool);
}

static const char *scrape(void)
{
    return CALL(.path = "/metrics", .expect = 200)->text;
}

static void promtool_passes_a_new_daemon_and_a_busy_one(void **state)
{
    (void)state;
    assert_int_equal(check(scrape()), 0);
    const char *dataset = upload_penguins();
    train(dataset, "'target':'species','model':'linear','epochs':2");
    await_new_epoch(submit(dataset, ENDLESS));
    post_job(dataset, "'target':'nothing'", 422);
    CALL(.path = "/%22%5C%0A", .expect = 404);
    assert_int_equal(check(scrape()), 0);
    assert_int_not_equal(check(format("%smeant_to_be_refused 1\n", scrape())), 0);
}

static void the_manual_explains_every_metric(void **state)
{
    (void)state;
    const char *manual = file_text("docs/operating.md"), *text = scrape();
    assert_true(occurrences(text, "# TYPE ") > 10);
    while ((text = strstr(text, "# TYPE "))) {
        text += strlen("# TYPE ");
        assert_contains(manual, format("`%.*s`", (int)strcspn(text, " "), text));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(promtool_passes_a_new_daemon_and_a_busy_one),
        DAEMON_TEST(the_manual_explains_every_metric),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
