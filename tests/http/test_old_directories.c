/* Every build opens the data directories of earlier versions, and answers as they did. */
#include "tests/support/client_steps.h"

#include <glob.h>
#include <math.h>
#include <uv.h>

/* Another processor rounds its own way. */
static const double TOLERANCE = 1e-4;

/* A later build may add members. */
static void assert_has(const json_t *ours, const json_t *recorded, const char *place)
{
    const char *key;
    json_t *member;
    if (!ours)
        fail_msg("%s is missing", place);
    if (json_is_object(recorded)) {
        json_object_foreach((json_t *)recorded, key, member)
            assert_has(json_object_get(ours, key), member, format("%s.%s", place, key));
    } else if (json_is_array(recorded) && json_array_size(ours) == json_array_size(recorded)) {
        for (size_t i = 0; i < json_array_size(recorded); i++)
            assert_has(json_array_get(ours, i), json_array_get(recorded, i),
                       format("%s.%zu", place, i));
    } else if (json_is_number(recorded) && json_is_number(ours)
                   ? !(fabs(json_number_value(ours) - json_number_value(recorded)) <=
                       TOLERANCE * fabs(json_number_value(recorded)))
                   : !json_equal(ours, recorded)) {
        fail_msg("%s is %s and was %s", place, dump(ours), dump(recorded));
    }
}

static void copy_file(const char *from, const char *to)
{
    uv_fs_t request;
    assert_int_equal(uv_fs_copyfile(NULL, &request, from, to, 0, NULL), 0);
    uv_fs_req_cleanup(&request);
}

static void start_on_a_copy(const char *folder)
{
    glob_t files;
    daemon_stop();
    copy_file(format("%s/data/descentd.db", folder), format("%s/descentd.db", daemon_directory()));
    assert_int_equal(glob(format("%s/data/files/*", folder), 0, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        copy_file(files.gl_pathv[i],
                  format("%s/files%s", daemon_directory(), strrchr(files.gl_pathv[i], '/')));
    globfree(&files);
    daemon_start(NULL);
}

static void assert_unfinished_work_goes_on(void)
{
    const char *job = text_at(get("/v1/jobs?status=paused"), "data.0.id");
    control(job, "resume", 200);
    await_new_epoch(job);
    double epochs = number_at(control(job, "cancel", 200), "progress.epoch");
    assert_int_equal(json_array_size(get("/v1/jobs/%s/events?types=epoch", job)), epochs);
    assert_null(strstr(daemon_log(), "replays from"));

    const json_t *next = CALL(.path = "/v1/train?wait=true", .expect = 200,
                              .parts = LIST("from=textbook", "epochs=1"))
                             ->json;
    assert_true(number_at(next, "initial_loss") <
                number_at(get("/v1/jobs/textbook"), "initial_loss") / 2);
}

static void it_answers_as_it_did_and_its_jobs_go_on(void **state)
{
    const char *folder = *state;
    start_on_a_copy(folder);
    const json_t *answers = parse(file_text(format("%s/answers.json", folder)));
    size_t predictions = 0;
    for (size_t i = 0; i < json_array_size(answers); i++) {
        const json_t *recorded = json_array_get(answers, i);
        const char *path = text_at(recorded, "path"),
                   *body = json_string_value(at(recorded, "body"));
        assert_has(CALL(.path = path, .body = body, .expect = 200)->json, at(recorded, "answer"),
                   path);
        predictions += body != NULL;
    }
    assert_true(predictions >= 4);
    assert_unfinished_work_goes_on();
}

#define VERSION(number)                                                            \
    {                                                                              \
        "version " #number, it_answers_as_it_did_and_its_jobs_go_on, daemon_setup, \
            daemon_teardown, "tests/fixtures/version-" #number                     \
    }

int main(void)
{
    const struct CMUnitTest tests[] = {VERSION(1)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
