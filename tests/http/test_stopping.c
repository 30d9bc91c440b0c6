#include "tests/support/client_steps.h"

#include <sqlite3.h>

/* The test holds the database's lock, so the last checkpoint cannot be stored. */
static void a_stop_that_cannot_store_in_time_costs_only_a_replay(void **state)
{
    (void)state;
    daemon_start(LIST("--stop-timeout", "1s"));
    const char *dataset = upload_penguins(),
               *job = submit(dataset, ENDLESS_MODEL ",'epochs':900000");
    await_new_epoch(job);
    sqlite3 *db;
    assert_int_equal(sqlite3_open(format("%s/descentd.db", daemon_directory()), &db), SQLITE_OK);
    sqlite3_busy_timeout(db, 10000);
    assert_int_equal(sqlite3_exec(db, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    daemon_stop();
    sqlite3_close(db);
    assert_contains(daemon_log(), "--stop-timeout has passed");

    daemon_start(NULL);
    await_new_epoch(job);
    size_t epochs = (size_t)number_at(control(job, "cancel", 200), "progress.epoch");
    const char *twin = train(dataset, format(ENDLESS_MODEL ",'epochs':%zu", epochs));
    assert_same_epochs(job, twin, epochs);
    assert_same_weights(job, twin);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FLAGS_TEST(a_stop_that_cannot_store_in_time_costs_only_a_replay),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
