#include "server/jobs/job.h"
#include "tests/support/rig.h"

#define SETTINGS "'batch_size':4,'model':'mlp'"

static void assert_no_room(struct reply reply)
{
    assert_int_equal(reply.error.code, ERR_DISK_FULL);
}

static void a_job_fails_clearly_and_deleting_makes_room_to_go_on(void **state)
{
    (void)state;
    const char *old = rig_job("'epochs':1," SETTINGS), *other = rig_job("'epochs':2," SETTINGS);
    const char *job = rig_job("'epochs':900000," SETTINGS);
    rig_json(service_wait_job, old);
    const json_t *before = rig_json(service_wait_job, other);
    rig_await_epoch(job, 2);
    double saved = number_at(rig_json(service_pause_job, job), "best_epoch");
    uint64_t model = rig_model_sum(job);
    rig_json(service_resume_job, job);
    rig_await_epoch(job, rig_epoch(job) + 1);

    disk.full = disk.crowded = true;
    assert_no_room(rig_call(service_wait_job, job));
    assert_no_room(rig_call(service_pause_job, job));
    assert_contains(dump(at(rig_json(service_get_job, job), "notices")), "storage_failing");

    /* What the reserve held is free now, and nothing more. */
    assert_int_equal(disk_count_files(rig.directory, "*reserve"), 0);
    disk.full = false;
    json_t *events = rig_events(job);
    const json_t *failed = rig_json(service_get_job, job);
    assert_json(failed, "error.code", "'disk_full'");
    assert_int_equal(json_array_size(rig_losses(events)), number_at(failed, "progress.epoch"));
    assert_int_equal(number_at(failed, "best_epoch"), saved);
    assert_int_equal(rig_model_sum(job), model);
    assert_no_room(rig_submit(rig.penguins, "'target':'species'," SETTINGS, NULL));
    assert_no_room(rig_add(rig_upload("x,y\n1,2\n", "")));
    rig_json(service_delete_job, old);

    disk.crowded = false;
    const char *next = rig_job(format("'from':'%s','epochs':1," SETTINGS, job));
    assert_json(rig_json(service_wait_job, next), "status", "'succeeded'");
    assert_int_equal(disk_count_files(rig.directory, "*reserve"), 1);
    rig_restart(2);
    assert_same_json(rig_json(service_get_job, other), before);
    assert_same_json(rig_json(service_get_job, job), failed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_job_fails_clearly_and_deleting_makes_room_to_go_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
