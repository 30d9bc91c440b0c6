/* Whatever interrupts a job, it ends as an undisturbed one would, with each epoch once. */
#include "server/jobs/job.h"
#include "tests/support/rig.h"

#include <glob.h>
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

static void damage(const char *pattern)
{
    glob_t found;
    assert_int_equal(glob(format("%s/files/%s", rig.directory, pattern), 0, NULL, &found), 0);
    assert_int_equal(truncate(found.gl_pathv[0], 100), 0);
    globfree(&found);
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

/* A process of its own, that checkpoints, trains on past that, and is killed. */
static int run_until_killed(const char *directory, const char *id)
{
    rig.directory = directory;
    rig_open(2);
    struct job *job = job_find(rig.service, id);
    struct file_name old = job->record.checkpoint.name;
    job->tempo.next_checkpoint = 0.01;
    while (strcmp(job->record.checkpoint.name.text, old.text) == 0)
        rig_turn();
    rig_run_for(0.06);
    return raise(SIGKILL);
}

static void a_killed_job_replays_from_its_last_checkpoint(void **state)
{
    (void)state;
    const char *job = rig_job(JOB_FIELDS);
    rig_close();
    for (int round = 0; round < 2; round++) {
        char *arguments[] = {"test_recovery", (char *)rig.directory, (char *)job, NULL};
        pid_t child;
        int status;
        assert_int_equal(posix_spawn(&child, "/proc/self/exe", NULL, NULL, arguments, environ), 0);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    }
    rig_open(2);
    assert_int_equal(disk_count_files(rig.directory, "files/*.checkpoint"), 2);
    assert_undisturbed(job);
}

int main(int argc, char **argv)
{
    if (argc == 3)
        return run_until_killed(argv[1], argv[2]);
    const struct CMUnitTest tests[] = {
        RIG_TEST(pauses_change_nothing),
        RIG_TEST(a_running_job_goes_on_from_its_checkpoint_on_other_threads),
        RIG_TEST(a_paused_job_stays_paused_across_a_restart),
        RIG_TEST(a_damaged_checkpoint_costs_only_time),
        RIG_TEST(a_job_deleted_while_its_model_loads_is_not_found),
        RIG_TEST(a_damaged_model_or_table_is_reported_and_never_used),
        RIG_TEST(a_killed_job_replays_from_its_last_checkpoint),
    };
    return rig_run_tests(tests);
}
