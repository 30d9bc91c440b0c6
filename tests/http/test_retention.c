#include "tests/support/client_steps.h"

#include <sqlite3.h>
#include <unistd.h>

#define QUICK "'target':'species','optimizer':'adam','epochs':2"

/* As if the daemon had been off for so long. It comes back keeping a week. */
static void let_days_pass(int days)
{
    daemon_stop();
    sqlite3 *db;
    assert_int_equal(sqlite3_open(format("%s/descentd.db", daemon_directory()), &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db, format("UPDATE last_use SET at = at - %d * 86400", days),
                                  NULL, NULL, NULL),
                     SQLITE_OK);
    sqlite3_close(db);
    daemon_start(LIST("--retain", "7d"));
}

static void await_removal(const char *collection, const char *id)
{
    while (strstr(page_ids(get("/v1/%s?limit=1000", collection)), id))
        usleep(10000);
    CALL(.path = format("/v1/%s/%s", collection, id), .expect = 404);
}

static const char *another_dataset(const char *name)
{
    return text_at(CALL(.path = format("/v1/datasets?name=%s", name), .expect = 201,
                        .body = file_text(PENGUINS))
                       ->json,
                   "id");
}

static void old_work_goes_and_what_is_aliased_unfinished_recent_or_needed_stays(void **state)
{
    (void)state;
    const char *of_old = another_dataset("a"), *of_aliased = another_dataset("b");
    const char *of_paused = another_dataset("c"), *validation = another_dataset("d");
    const char *unused = another_dataset("e"), *sent_again = upload_penguins();
    const char *of_recent = another_dataset("f");
    const char *old = train(of_old, QUICK), *aliased = train(of_aliased, QUICK);
    CALL(.path = "/v1/aliases/kept", .method = "PUT", .expect = 200,
         .body = quoted("{'job':'%s'}", aliased));
    const char *paused =
        submit(of_paused, format(ENDLESS ",'validation':{'dataset':'%s'}", validation));
    const char *recent = submit(of_recent, ENDLESS);
    control(paused, "pause", 200);

    let_days_pass(6);
    control(recent, "cancel", 200);
    CALL(.path = "/v1/datasets", .expect = 200, .parts = LIST(format("data=@%s", PENGUINS)));
    get("/v1/jobs/%s", old);
    let_days_pass(2);
    await_removal("datasets", of_old);
    await_removal("datasets", unused);
    assert_string_equal(page_ids(get("/v1/jobs")), format("%s %s %s ", recent, paused, aliased));
    assert_string_equal(
        page_ids(get("/v1/datasets")),
        format("%s %s %s %s %s ", of_recent, sent_again, validation, of_paused, of_aliased));
}

static void a_backlog_of_many_batches_goes_at_once_and_leaves_no_file(void **state)
{
    (void)state;
    size_t files = daemon_files();
    const char *dataset = upload_penguins();
    for (int i = 0; i < 70; i++)
        train(dataset, "'target':'species','model':'linear','epochs':0");
    let_days_pass(8);
    await_removal("datasets", dataset);
    daemon_stop();
    assert_int_equal(daemon_files(), files);
}

static void a_job_expires_while_the_daemon_runs_and_predicts_no_more(void **state)
{
    (void)state;
    daemon_start(LIST("--retain", "1s"));
    const char *job = located_job(CALL(.path = "/v1/train", .expect = 200,
                                       .parts = LIST(format("data=@%s", PENGUINS), "target=species",
                                                     "optimizer=sgd", "epochs=1")));
    while (!strstr(daemon_log(), quoted("'event':'expired','job':'%s'", job)))
        usleep(50000);
    CALL(.path = format("/v1/jobs/%s/model", job), .expect = 404);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(old_work_goes_and_what_is_aliased_unfinished_recent_or_needed_stays),
        DAEMON_TEST(a_backlog_of_many_batches_goes_at_once_and_leaves_no_file),
        FLAGS_TEST(a_job_expires_while_the_daemon_runs_and_predicts_no_more),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
