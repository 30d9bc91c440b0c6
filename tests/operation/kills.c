/* Ten epochs, against five, kill -9 and a restart, for every optimizer and schedule. */
#include "api/quantity.h"
#include "tests/support/client_steps.h"

enum { EPOCHS = 10, FIRST_WIDTH = 128, MAX_WIDTH = 2048 };

static void await_epochs(const char *job, size_t count)
{
    struct reply *stream =
        OPEN_CALL(.path = format("/v1/jobs/%s/events?types=epoch", job), .expect = 200);
    client_await(stream, count - 1, "epoch");
    client_hang_up(stream);
}

/* The stop leaves a checkpoint for the second restart to load. NULL if the job outran the kill. */
static const char *train_through_a_kill(const char *dataset, const char *fields)
{
    const char *job = submit(dataset, fields);
    await_epochs(job, 1);
    daemon_stop();
    daemon_start(NULL);
    await_epochs(job, EPOCHS / 2);
    daemon_kill();
    struct quantity killed_at = time_text(unix_now());
    daemon_start(NULL);
    const char *finished_at = text_at(get("/v1/jobs/%s?wait=true", job), "finished_at");
    return strcmp(finished_at, killed_at.text) > 0 ? job : NULL;
}

static const char *name_in_turn(const json_t *variants, size_t turn)
{
    return text_at(json_array_get(variants, turn % json_array_size(variants)), "name");
}

static void a_kill_changes_no_event_and_no_weight(void **state)
{
    (void)state;
    const char *dataset = upload_penguins();
    const json_t *optimizers = at(get("/v1/optimizers"), "data");
    const json_t *schedules = at(get("/v1/schedules"), "data");
    for (size_t i = 0; i < size_max(json_array_size(optimizers), json_array_size(schedules)); i++) {
        const char *fields = NULL, *job = NULL;
        for (int width = FIRST_WIDTH; !job; width *= 2) {
            assert_true(width <= MAX_WIDTH);
            fields = format("'target':'species','optimizer':'%s','schedule':'%s','epochs':%d,"
                            "'batch_size':2,'keep':'last','model':{'hidden':[%d,%d],'dropout':0.1}",
                            name_in_turn(optimizers, i), name_in_turn(schedules, i), EPOCHS, width,
                            width);
            job = train_through_a_kill(dataset, fields);
        }
        const char *twin = train(dataset, fields);
        assert_int_equal(json_array_size(get("/v1/jobs/%s/events?types=epoch", job)), EPOCHS);
        assert_same_epochs(job, twin, EPOCHS);
        assert_same_weights(job, twin);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(a_kill_changes_no_event_and_no_weight),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
