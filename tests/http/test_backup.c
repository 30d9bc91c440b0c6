#include "tests/support/client_steps.h"
#include "tests/support/disk.h"
#include "tests/support/load.h"

#include <glob.h>
#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *beside(const char *name)
{
    return format("%s.%s", daemon_directory(), name);
}

static int exit_status(pid_t command)
{
    int status;
    assert_int_equal(waitpid(command, &status, 0), command);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

static int back_up(const char *to)
{
    return exit_status(daemon_command(LIST("backup", to)));
}

static void restore(const char *backup)
{
    assert_int_equal(rename(daemon_directory(), beside("lost")), 0);
    assert_int_equal(rename(backup, daemon_directory()), 0);
    daemon_start(NULL);
}

static void assert_has_every_named_file(const char *backup)
{
    sqlite3 *db;
    sqlite3_stmt *names;
    size_t count = 0;
    assert_int_equal(sqlite3_open(format("%s/descentd.db", backup), &db), SQLITE_OK);
    assert_int_equal(sqlite3_prepare_v2(db, "SELECT name FROM files", -1, &names, NULL), SQLITE_OK);
    for (; sqlite3_step(names) == SQLITE_ROW; count++)
        assert_int_equal(access(format("%s/files/%s", backup, sqlite3_column_text(names, 0)), R_OK),
                         0);
    sqlite3_finalize(names);
    sqlite3_close(db);
    assert_true(count > 0);
    assert_int_equal(disk_count_files(backup, "files/*"), count);
}

static void take_turns(struct load *load, int turns)
{
    while (turns--)
        assert_true(load_turn(load));
}

/* One set of clients stands still with its jobs running, while another goes on at full tilt. */
static void a_backup_taken_under_load_restores_and_its_jobs_end_exactly(void **state)
{
    (void)state;
    struct load *waiting = load_create(), *busy = load_create();
    take_turns(busy, 24);
    take_turns(waiting, 16);
    pid_t command = daemon_command(LIST("backup", beside("copy")));
    int status;
    while (!waitpid(command, &status, WNOHANG))
        take_turns(busy, 1);
    assert_int_equal(status, 0);
    daemon_kill();

    assert_has_every_named_file(beside("copy"));
    restore(beside("copy"));
    load_audit(waiting);
    load_drain(waiting);
    assert_true(load_counts(waiting).exact >= 4);
    assert_null(strstr(daemon_log(), "replays from"));
}

static void a_stopped_daemon_is_backed_up_privately_with_its_token(void **state)
{
    (void)state;
    const char *job = train(upload_penguins(), "'target':'species','epochs':2,'model':'linear'");
    const json_t *before = get("/v1/jobs/%s", job), *events = get("/v1/jobs/%s/events", job);
    daemon_kill();
    disk_write_file(format("%s/token", daemon_directory()), "s3cret\n");
    assert_int_equal(back_up(beside("copy")), 0);
    assert_contains(daemon_log(), "datasets 1, jobs 1");

    struct stat status;
    assert_int_equal(stat(beside("copy"), &status), 0);
    assert_int_equal(status.st_mode & 0077, 0);
    assert_string_equal(file_text(beside("copy/token")), "s3cret\n");
    restore(beside("copy"));
    assert_same_json(get("/v1/jobs/%s", job), before);
    assert_same_json(get("/v1/jobs/%s/events", job), events);

    const char *next = train(text_at(before, "config.dataset"), "'target':'sex','epochs':1");
    assert_true(number_at(get("/v1/jobs/%s/events", next), "0.seq") >
                number_at(last_of(events), "seq"));
}

static void a_backup_overwrites_nothing(void **state)
{
    (void)state;
    upload_penguins();
    assert_int_equal(back_up(daemon_directory()), 1);
    assert_int_equal(mkdir(beside("used"), 0755), 0);
    disk_write_file(beside("used/thesis.txt"), "only copy");
    assert_int_equal(back_up(beside("used")), 1);
    assert_int_equal(occurrences(daemon_log(), "is not empty"), 2);
    assert_int_equal(disk_count_files(beside("used"), "*"), 1);
    assert_int_equal(daemon_files(), 2);

    assert_int_equal(back_up(format("%s/spool", daemon_directory())), 1);
    assert_contains(daemon_log(), "is the daemon's own folder");

    pid_t astray = daemon_command(LIST("backup", beside("copy"), "--data-dir", beside("used")));
    assert_int_equal(exit_status(astray), 1);
    assert_contains(daemon_log(), "is not a data directory");
    assert_int_not_equal(access(beside("copy"), F_OK), 0);
}

static void a_lost_file_is_named_and_the_rest_is_saved(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    glob_t found;
    assert_int_equal(glob(format("%s/files/*.source", daemon_directory()), 0, NULL, &found), 0);
    assert_int_equal(unlink(found.gl_pathv[0]), 0);
    globfree(&found);
    assert_int_equal(back_up(beside("copy")), 1);
    assert_contains(daemon_log(), ".source is missing");
    daemon_stop();
    restore(beside("copy"));
    train(dataset, "'target':'species','epochs':1");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(a_backup_taken_under_load_restores_and_its_jobs_end_exactly),
        DAEMON_TEST(a_stopped_daemon_is_backed_up_privately_with_its_token),
        DAEMON_TEST(a_backup_overwrites_nothing),
        DAEMON_TEST(a_lost_file_is_named_and_the_rest_is_saved),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
