/* ROUNDS of kill -9 at random moments, under a mixed load. SEED repeats the delays. */
#include "core/base/random.h"
#include "tests/support/load.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

enum { LONGEST_LIFE_MICROSECONDS = 300000, LONGEST_START_MICROSECONDS = 20000, ONE_IN = 5 };

static uint64_t seed;

static unsigned below(unsigned limit)
{
    static uint64_t drawn;
    return (unsigned)(random_at(seed, drawn++) % limit);
}

struct killer {
    pid_t victim;
    unsigned delay;
    atomic_bool struck;
};

static void *strike(void *context)
{
    struct killer *killer = context;
    usleep(killer->delay);
    killer->struck = true;
    kill(killer->victim, SIGKILL);
    return NULL;
}

static void run_until_killed(struct load *load)
{
    static struct killer killer;
    killer = (struct killer){daemon_pid(), below(LONGEST_LIFE_MICROSECONDS), false};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, strike, &killer), 0);
    while (load_turn(load))
        continue;
    bool struck = killer.struck;
    pthread_join(thread, NULL);
    if (!struck)
        fail_msg("a call got no answer before the daemon was killed:\n%s", daemon_log());
    daemon_kill();
}

static void kill_while_it_starts(void)
{
    int output = daemon_spawn(NULL, -1);
    usleep(below(LONGEST_START_MICROSECONDS));
    daemon_kill();
    close(output);
}

static void nothing_acknowledged_is_lost_and_every_result_is_exact(void **state)
{
    (void)state;
    unsigned long rounds = setting("ROUNDS", 200), early = 0;
    seed = setting("SEED", (unsigned long)time(NULL));
    printf("SEED=%lu\n", (unsigned long)seed);
    daemon_start(NULL);
    struct load *load = load_create();
    for (unsigned long round = 0; round < rounds; round++) {
        run_until_killed(load);
        for (; !below(ONE_IN); early++)
            kill_while_it_starts();
        daemon_start(NULL);
        load_audit(load);
    }
    load_drain(load);
    assert_daemon_is_empty();
    assert_null(strstr(daemon_log(), "replays from"));
    struct load_counts counts = load_counts(load);
    printf("%lu kills under load and %lu during a start: %zu changes acknowledged, %zu exact "
           "results, %zu cancelled jobs, %zu paused in a crash loop\n",
           rounds, early, counts.acknowledged, counts.exact, counts.cancelled, counts.crash_loops);
    assert_true(counts.exact > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(nothing_acknowledged_is_lost_and_every_result_is_exact,
                                  daemon_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
