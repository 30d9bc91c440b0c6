/* Large work lets go: of its memory afterwards, and of the daemon when that stops. */
#include "tests/support/client_steps.h"

#include <unistd.h>

enum { SLACK_MEGABYTES = 16, NAP_MICROSECONDS = 10000, MAX_NAPS = 500 };

/* Short cells, so that the table is several times the size of its text. */
static const char *digit_table(size_t rows)
{
    struct bytes table = {0};
    bytes_printf(&table, "a,b,c,d,e,f,g,y\n");
    for (size_t row = 0; row < rows; row++)
        bytes_printf(&table, "%zu,%zu,%zu,%zu,%zu,%zu,%zu,%zu\n", row % 2, row % 3, row % 5,
                     row % 7, row % 11, row % 13, row % 17, row % 19);
    return keep_text(&table);
}

/* The last of it is freed just after the answer. */
static void assert_shrinks_to(size_t megabytes)
{
    for (int naps = 0; naps < MAX_NAPS && daemon_megabytes() > megabytes; naps++)
        usleep(NAP_MICROSECONDS);
    assert_in_range(daemon_megabytes(), 0, megabytes);
}

static void uploads_leave_no_memory_behind(void **state)
{
    (void)state;
    skip_if_sanitized();
    size_t idle = daemon_megabytes();
    for (size_t i = 0; i < 4; i++)
        upload(digit_table(500000 + i));
    assert_shrinks_to(idle + SLACK_MEGABYTES);
}

static void a_paused_job_gives_its_memory_back(void **state)
{
    (void)state;
    skip_if_sanitized();
    size_t idle = daemon_megabytes();
    const char *job =
        submit(upload(digit_table(500000)), "'target':'y','model':{'hidden':[1400,1400]}");
    while (daemon_megabytes() < idle + 4 * SLACK_MEGABYTES ||
           json_is_null(at(get("/v1/jobs/%s", job), "rows")))
        usleep(NAP_MICROSECONDS);
    control(job, "pause", 200);
    assert_shrinks_to(idle + SLACK_MEGABYTES);
}

/* It would take two million million operations, and then answer 200. */
static void a_stop_does_not_wait_for_a_long_evaluation(void **state)
{
    (void)state;
    enum { READING_MICROSECONDS = 500000 };
    const char *job =
        train(upload(digit_table(40)), "'target':'y','model':{'hidden':[1400,1400]},'epochs':0");
    const char *table = digit_table(500000);
    int connection = daemon_post(format("/v1/jobs/%s/evaluate", job), table, strlen(table));
    usleep(READING_MICROSECONDS);
    daemon_stop();
    /* On a slow machine the table is still being read, and the connection is just closed. */
    const char *answer = daemon_answer(connection);
    if (*answer)
        assert_contains(answer, "HTTP/1.1 503");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(uploads_leave_no_memory_behind),
        DAEMON_TEST(a_paused_job_gives_its_memory_back),
        DAEMON_TEST(a_stop_does_not_wait_for_a_long_evaluation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
