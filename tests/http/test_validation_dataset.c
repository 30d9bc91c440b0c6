/* A job reads its validation dataset again whenever it resumes, and may be stopped in the middle.
 */
#include "tests/support/client_steps.h"

static const char *long_table(void)
{
    struct bytes table = {0};
    bytes_printf(&table, "x,y\n");
    for (int row = 0; row < 100000; row++)
        bytes_printf(&table, "%d.5,$%d.25\n", row % 97, row % 89);
    return keep_text(&table);
}

static void a_job_that_is_stopped_while_it_reads_loses_nothing(void **state)
{
    (void)state;
    const char *dataset = upload("x,y\n1,2.5\n5,4\n2,9\n8,1\n");
    const char *job = submit(dataset, format("'target':'y','model':'linear','epochs':900000,"
                                             "'validation':{'dataset':'%s'}",
                                             upload(long_table())));
    await_new_epoch(job);
    for (int round = 0; round < 4; round++) {
        assert_string_equal(text_at(control(job, "pause", 200), "status"), "paused");
        control(job, "resume", 200);
    }
    await_new_epoch(job);
    control(job, "pause", 200);
    control(job, "resume", 200);
    const json_t *cancelled = control(job, "cancel", 200);
    assert_string_equal(text_at(cancelled, "status"), "cancelled");
    assert_int_equal(number_at(cancelled, "rows.validation"), 100000);
    CALL(.path = format("/v1/jobs/%s/predict", job), .body = "x\n1\n", .expect = 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(a_job_that_is_stopped_while_it_reads_loses_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
