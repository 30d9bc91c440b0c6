/* Whatever interrupts a job, it ends as an undisturbed one would, with each epoch once. */
#include "server/jobs/job.h"
#include "tests/support/rig.h"

#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define SETTINGS "'batch_size':4,'model':{'name':'mlp','dropout':0.1}"
#define JOB_FIELDS "'epochs':900000," SETTINGS

/* It is run a little further and cancelled, so the test's length does not follow the machine's. */
static void assert_undisturbed(const char *job)
{
    rig_await_epoch(job, rig_epoch(job) + 2);
    json_t *ended = rig_json(service_cancel_job, job);
    json_t *events = rig_events(job), *losses = rig_losses(events);
    const char *twin = rig_job(format("'epochs':%zu," SETTINGS, json_array_size(losses)));
    assert_same_json(rig_losses(rig_events(twin)), losses);
    assert_int_equal(rig_model_sum(twin), rig_model_sum(job));
    assert_same_json(at(rig_json(service_get_job, twin), "notices"), at(ended, "notices"));
    assert_int_equal(disk_count_files(rig.directory, "files/*.model"), 2);
    assert_int_equal(disk_count_files(rig.directory, "files/*.checkpoint"), 2);
}

static void pauses_change_nothing(void **state)
{
    (void)state;
    const char *job = rig_job(JOB_FIELDS);
    for (int round = 0; round < 4; round++) {
        rig_json(service_pause_job, job);
        rig_json(service_resume_job, job);
        /* Every other pause comes before the job has found its feet again. */
        if (round % 2)
            rig_await_epoch(job, rig_epoch(job) + 1);
    }
    assert_undisturbed(job);
}

static void a_running_job_goes_on_from_its_checkpoint_on_other_threads(void **state)
{
    (void)state;
    const char *job = rig_job(JOB_FIELDS);
    rig_await_epoch(job, 3);
    rig_close();
    assert_int_equal(disk_count_files(rig.directory, "files/*.checkpoint"), 1);
    rig_open(1);
    assert_true(rig_epoch(job) >= 3);
    assert_undisturbed(job);
}

static void a_paused_job_stays_paused_across_a_restart(void **state)
{
    (void)state;
    uint8_t secret[SECRET_SIZE];
    memcpy(secret, service_secret(rig.service), sizeof secret);
    const char *job = rig_job(JOB_FIELDS);
    rig_await_epoch(job, 2);
    json_t *paused = rig_json(service_pause_job, job);
    uint64_t model = rig_model_sum(job);
    rig_restart(2);
    assert_false(uv_loop_alive(&rig.loop));
    assert_same_json(rig_json(service_get_job, job), paused);
    assert_int_equal(rig_model_sum(job), model);
    assert_memory_equal(service_secret(rig.service), secret, sizeof secret);
    rig_json(service_resume_job, job);
    assert_undisturbed(job);
}

/* One bit, near the start of the first file that matches. */
static void damage(const char *pattern)
{
    enum { PLACE = 300 };
    glob_t found;
    char byte;
    assert_int_equal(glob(format("%s/files/%s", rig.directory, pattern), 0, NULL, &found), 0);
    int file = open(found.gl_pathv[0], O_RDWR | O_CLOEXEC);
    assert_int_equal(pread(file, &byte, 1, PLACE), 1);
    byte ^= 1;
    assert_int_equal(pwrite(file, &byte, 1, PLACE), 1);
    close(file);
    globfree(&found);
}

static void a_damaged_checkpoint_falls_back_to_the_one_before(void **state)
{
    (void)state;
    const char *id = rig_job(JOB_FIELDS);
    const struct job *job = job_find(rig.service, id);
    for (int round = 0; round < 3; round++) {
        rig_json(service_resume_job, id);
        rig_await_epoch(id, rig_epoch(id) + 2);
        rig_json(service_pause_job, id);
    }
    assert_int_equal(disk_count_files(rig.directory, "files/*.checkpoint"), 2);
    struct file_name before = job->record.fallback.name;
    damage(job->record.checkpoint.name.text);
    rig_json(service_resume_job, id);
    rig_await_epoch(id, rig_epoch(id) + 1);
    rig_json(service_pause_job, id);
    assert_string_equal(job->engine.checkpoint_file.text, before.text);
    rig_json(service_resume_job, id);
    assert_undisturbed(id);
}

static void a_damaged_checkpoint_costs_only_time(void **state)
{
    (void)state;
    const char *job = rig_job(JOB_FIELDS);
    rig_await_epoch(job, 3);
    rig_json(service_pause_job, job);
    damage("*.checkpoint");
    rig_json(service_resume_job, job);
    assert_undisturbed(job);
}

/* The loop stands still, so the model is located before the deletion and read after it. */
static void a_job_deleted_while_its_model_loads_is_not_found(void **state)
{
    (void)state;
    enum { LOCATING_MICROSECONDS = 50000, NAP_MICROSECONDS = 1000 };
    const char *job = rig_job("'epochs':1");
    rig_json(service_wait_job, job);
    rig_restart(1);
    struct reply model = {0}, deletion = {0};
    service_get_model(rig.service, job, rig_caller(&model));
    usleep(LOCATING_MICROSECONDS);
    service_delete_job(rig.service, job, rig_caller(&deletion));
    while (disk_count_files(rig.directory, "files/*.model"))
        usleep(NAP_MICROSECONDS);
    assert_int_equal(rig_await(&deletion).error.code, ERR_NONE);
    assert_int_equal(rig_await(&model).error.code, ERR_NOT_FOUND);
}

static void a_damaged_model_or_table_is_reported_and_never_used(void **state)
{
    (void)state;
    const char *ended = rig_job("'epochs':1"), *running = rig_job(JOB_FIELDS);
    rig_json(service_wait_job, ended);
    rig_close();
    damage("*.table");
    rig_open(2);
    assert_json(rig_json(service_wait_job, running), "error.code", "'damaged'");
    rig_json(service_delete_job, running);
    damage("*.model");
    assert_int_equal(rig_call(service_get_model, ended).error.code, ERR_DAMAGED);
}

static void a_damaged_upload_is_never_read_again(void **state)
{
    (void)state;
    damage("*.source");
    assert_int_equal(rig_call(service_reread_dataset, rig.penguins).error.code, ERR_DAMAGED);
    const char *fields = format("'target':'species','validation':{'dataset':'%s'}", rig.penguins);
    assert_int_equal(rig_submit(rig.penguins, fields, NULL).error.code, ERR_DAMAGED);
}

static void spoil(const char *job, const char *column)
{
    sqlite3 *db;
    assert_int_equal(sqlite3_open(format("%s/descentd.db", rig.directory), &db), SQLITE_OK);
    assert_int_equal(sqlite3_exec(db,
                                  format("UPDATE jobs SET %s = substr(%s, 1, 40) WHERE id = '%s'",
                                         column, column, job),
                                  NULL, NULL, NULL),
                     SQLITE_OK);
    sqlite3_close(db);
}

static void a_damaged_record_fails_its_own_job_and_no_other(void **state)
{
    (void)state;
    const char *spoilt[] = {rig_job(JOB_FIELDS), rig_job(JOB_FIELDS),
                            rig_job("'epochs':1," SETTINGS)};
    const char *sound = rig_job(JOB_FIELDS);
    rig_json(service_wait_job, spoilt[2]);
    rig_await_epoch(spoilt[0], 1);
    rig_close();
    spoil(spoilt[0], "state");
    spoil(spoilt[1], "config");
    spoil(spoilt[2], "state");
    rig_open(2);
    struct reply page;
    service_list_jobs(rig.service, &(struct form){0}, rig_caller(&page));
    assert_int_equal(occurrences(dump(rig_await(&page).json), "\"code\":\"damaged\""), 3);
    for (size_t i = 0; i < COUNT(spoilt); i++) {
        assert_json(rig_json(service_wait_job, spoilt[i]), "status", "'failed'");
        assert_int_equal(occurrences(dump(rig_events(spoilt[i])), "\"done\""), 1);
        rig_json(service_delete_job, spoilt[i]);
    }
    assert_undisturbed(sound);
}

static void a_job_that_goes_on_with_other_kernels_says_so(void **state)
{
    (void)state;
    const char *job = rig_job(JOB_FIELDS);
    rig_await_epoch(job, 2);
    rig_close();
    setenv("DESCENTD_ISA", "portable16", true);
    rig_open(2);
    rig_await_epoch(job, rig_epoch(job) + 1);
    json_t *ended = rig_json(service_cancel_job, job), *events = rig_events(job);
    unsetenv("DESCENTD_ISA");
    assert_contains(dump(at(ended, "notices")), "portable16");
    assert_int_equal(occurrences(dump(events), "platform_changed"), 1);
    assert_int_equal(json_array_size(rig_losses(events)), number_at(ended, "progress.epoch"));
}

/*
 * A process of its own. It is killed in its first slice, with or without a stop that has not had
 * the time to park it, or once it is well past a checkpoint.
 */
static int run_until_killed(const char *directory, const char *id, const char *when)
{
    rig.directory = directory;
    rig_open(2);
    struct job *job = job_find(rig.service, id);
    while (job->phase != JOB_SLICING)
        rig_turn();
    if (strcmp(when, "while stopping") == 0) {
        service_stop(rig.service);
        store_close(rig.service->store);
    }
    if (strcmp(when, "later") != 0)
        return raise(SIGKILL);
    rig_await_epoch(id, rig_epoch(id) + 1);
    struct file_name old = job->record.checkpoint.name;
    job->tempo.next_checkpoint = 0;
    while (strcmp(job->record.checkpoint.name.text, old.text) == 0)
        rig_turn();
    job->tempo.next_checkpoint = INFINITY;
    rig_run_for(0.06);
    rig_await_epoch(id, rig_epoch(id) + 2);
    for (uint64_t stored = rig.service->tail.head; rig.service->tail.head == stored;)
        rig_turn();
    return raise(SIGKILL);
}

static void crash(const char *job, const char *when, int times)
{
    while (times--) {
        char *arguments[] = {"test_recovery", (char *)rig.directory, (char *)job, (char *)when,
                             NULL};
        pid_t child;
        int status;
        assert_int_equal(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ), 0);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    }
}

static void a_killed_job_replays_from_its_last_checkpoint(void **state)
{
    (void)state;
    const char *job = rig_job(JOB_FIELDS);
    rig_close();
    crash(job, "later", 2);
    rig_open(2);
    assert_int_equal(disk_count_files(rig.directory, "files/*.checkpoint"), 2);
    assert_undisturbed(job);
}

static void a_cancel_just_after_a_crash_keeps_the_model_of_the_stream(void **state)
{
    (void)state;
    const char *job = rig_job(JOB_FIELDS ",'keep':'last'");
    rig_close();
    crash(job, "later", 1);
    rig_open(2);
    const json_t *restored = rig_json(service_get_job, job);
    assert_true(number_at(restored, "best_epoch") < number_at(restored, "progress.epoch"));
    const json_t *ended = rig_json(service_cancel_job, job);
    size_t epochs = json_array_size(rig_losses(rig_events(job)));
    assert_int_equal(number_at(ended, "best_epoch"), epochs);
    const char *twin = rig_job(format("'epochs':%zu,'keep':'last'," SETTINGS, epochs));
    assert_same_json(at(rig_json(service_wait_job, twin), "notices"), at(ended, "notices"));
    assert_int_equal(rig_model_sum(twin), rig_model_sum(job));
}

static void five_deaths_without_progress_pause_a_job(void **state)
{
    (void)state;
    const char *job = rig_job(JOB_FIELDS);
    rig_close();
    crash(job, "at once", 4);
    crash(job, "later", 1);
    crash(job, "at once", 3);
    rig_open(2);
    rig_await_epoch(job, rig_epoch(job) + 1);
    rig_close();

    crash(job, "at once", 5);
    rig_open(2);
    while (uv_loop_alive(&rig.loop))
        rig_turn();
    rig_restart(2);
    const json_t *paused = rig_json(service_get_job, job);
    assert_json(paused, "status", "'paused'");
    assert_contains(dump(at(paused, "notices")), "crash_loop");
    rig_json(service_resume_job, job);
    rig_await_epoch(job, rig_epoch(job) + 1);
    rig_json(service_cancel_job, job);
    assert_int_equal(occurrences(dump(rig_events(job)), "crash_loop"), 1);
}

static void stops_that_run_out_of_time_do_not_add_up_to_a_crash_loop(void **state)
{
    (void)state;
    const char *job = rig_job(JOB_FIELDS);
    rig_await_epoch(job, 1);
    rig_close();
    crash(job, "while stopping", 5);
    rig_open(2);
    assert_undisturbed(job);
}

int main(int argc, char **argv)
{
    if (argc == 4)
        return run_until_killed(argv[1], argv[2], argv[3]);
    const struct CMUnitTest tests[] = {
        RIG_TEST(pauses_change_nothing),
        RIG_TEST(a_running_job_goes_on_from_its_checkpoint_on_other_threads),
        RIG_TEST(a_paused_job_stays_paused_across_a_restart),
        RIG_TEST(a_damaged_checkpoint_falls_back_to_the_one_before),
        RIG_TEST(a_damaged_checkpoint_costs_only_time),
        RIG_TEST(a_job_deleted_while_its_model_loads_is_not_found),
        RIG_TEST(a_damaged_model_or_table_is_reported_and_never_used),
        RIG_TEST(a_damaged_upload_is_never_read_again),
        RIG_TEST(a_damaged_record_fails_its_own_job_and_no_other),
        RIG_TEST(a_job_that_goes_on_with_other_kernels_says_so),
        RIG_TEST(a_killed_job_replays_from_its_last_checkpoint),
        RIG_TEST(a_cancel_just_after_a_crash_keeps_the_model_of_the_stream),
        RIG_TEST(five_deaths_without_progress_pause_a_job),
        RIG_TEST(stops_that_run_out_of_time_do_not_add_up_to_a_crash_loop),
    };
    return rig_run_tests(tests);
}
