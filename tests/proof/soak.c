/*
 * SOAK_SECONDS of a mixed load and of clients that misbehave, in laps. After each lap the daemon is
 * empty again, and must have the descriptors and about the memory that it had before.
 */
#include "tests/support/client_steps.h"
#include "tests/support/disk.h"
#include "tests/support/load.h"

#include <stdio.h>
#include <unistd.h>

enum { MAX_LAPS = 4096, TURNS_A_LAP = 100, PATIENCE_SECONDS = 120, SLACK_MEGABYTES = 3 };
enum { NAP_MICROSECONDS = 20000, MAX_NAPS = 2000 };

static size_t descriptors(void)
{
    return disk_count_files(format("/proc/%d", daemon_pid()), "fd/*");
}

static void delete_resource(const char *kind, const char *id)
{
    CALL(.method = "DELETE", .path = format("/v1/%s/%s", kind, id), .expect = 204);
}

static void use_and_abuse_a_model(void)
{
    const char *table = file_text(PENGUINS), *dataset = upload(table);
    const char *endless = submit(dataset, ENDLESS);
    client_hang_up(OPEN_CALL(.path = format("/v1/jobs/%s/events", endless), .expect = 200));
    close(daemon_send(
        format("GET /v1/jobs/%s?wait=true HTTP/1.1\r\nHost: localhost\r\n\r\n", endless)));
    close(daemon_post("/v1/datasets", table, 2 * strlen(table)));
    close(daemon_send("GET /heal"));
    post_job(dataset, "'target':'Speceis'", 422);
    CALL(.path = "/v1/datasets", .body = "a,b\n1,\"2\n", .expect = 422);

    const char *job = train(dataset, "'target':'species','model':'linear','epochs':5");
    for (const char *const *route = LIST("predict", "predict?format=csv", "evaluate"); *route;
         route++)
        assert_non_null(TRY_FOR(200, .path = format("/v1/jobs/%s/%s", job, *route), .body = table));
    assert_non_null(TRY_FOR(200, .path = "/metrics"));
    control(endless, "cancel", 200);
    delete_resource("jobs", endless);
    delete_resource("jobs", job);
    delete_resource("datasets", dataset);
}

/* It fills what is bounded but starts empty: the newest events and the database's cache. */
static void warm_up(void)
{
    const char *dataset = upload("x,y\n1,2.5\n2,4.5\n3,6.5\n");
    const char *job = train(dataset, "'target':'y','task':'regression','model':'linear',"
                                     "'validation':0,'epochs':100000");
    assert_non_null(TRY_FOR(200, .path = format("/v1/jobs/%s/events?every=1000", job)));
    delete_resource("jobs", job);
    delete_resource("datasets", dataset);
}

static void run_lap(struct load *load)
{
    alarm(PATIENCE_SECONDS);
    use_and_abuse_a_model();
    for (int turn = 0; turn < TURNS_A_LAP; turn++)
        assert_true(load_turn(load));
    load_drain(load);
    assert_daemon_is_empty();
}

static int compare_sizes(const void *a, const void *b)
{
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

static size_t median(size_t *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_sizes);
    return values[count / 2];
}

static void memory_and_descriptors_stay_flat(void **state)
{
    (void)state;
    static size_t megabytes[MAX_LAPS];
    double seconds = (double)setting("SOAK_SECONDS", 600), start = clock_seconds();
    useconds_t rest = (useconds_t)setting("SOAK_REST_MILLISECONDS", 0) * 1000;
    /* Only the timeout finds a client whose hang-up came together with the last of its bytes. */
    daemon_start(LIST("--client-timeout", "10s", "--log-level", "error"));
    warm_up();
    struct load *load = load_create();
    /* Some descriptors are opened on first use, and then stay. */
    run_lap(load);
    size_t open = descriptors(), laps = 0;
    for (; laps < MAX_LAPS && (laps < 4 || clock_seconds() - start < seconds); laps++) {
        run_lap(load);
        usleep(rest);
        for (int naps = 0; naps < MAX_NAPS && descriptors() > open; naps++)
            usleep(NAP_MICROSECONDS);
        assert_in_range(descriptors(), 0, open);
        megabytes[laps] = daemon_megabytes();
    }
    size_t quarter = laps / 4;
    size_t early = median(megabytes + quarter, quarter);
    size_t late = median(megabytes + laps - quarter, quarter);
    printf("%zu laps and %zu exact results in %.0f s: %zu descriptors; %zu MB in the second "
           "quarter and %zu MB in the last\n",
           laps, load_counts(load).exact, clock_seconds() - start, open, early, late);
    assert_in_range(late, 0, early + SLACK_MEGABYTES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FLAGS_TEST(memory_and_descriptors_stay_flat)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
