#include "core/base/random.h"
#include "server/jobs/scheduler.h"
#include "tests/support/expect.h"

#include <limits.h>

static struct scheduler scheduler;

static void requeue(struct claim *claim)
{
    claim->served += claim->granted;
    scheduler_remove(&scheduler, claim);
    scheduler_add(&scheduler, claim);
}

static void start_all(void)
{
    while (scheduler_next(&scheduler)) {
    }
}

static void a_lone_job_takes_every_thread_that_it_can_use(void **state)
{
    (void)state;
    struct claim job = {.wanted = UINT_MAX};
    scheduler_init(&scheduler, 8);
    scheduler_add(&scheduler, &job);
    start_all();
    assert_int_equal(job.granted, 8);
    job.wanted = 3;
    requeue(&job);
    start_all();
    assert_int_equal(job.granted, 3);
}

static void a_newcomer_gets_its_half_at_the_next_slice(void **state)
{
    (void)state;
    for (unsigned threads = 2; threads <= 8; threads += 2) {
        struct claim first = {.wanted = UINT_MAX}, second = {.wanted = UINT_MAX};
        scheduler_init(&scheduler, threads);
        scheduler_add(&scheduler, &first);
        start_all();
        scheduler_add(&scheduler, &second);
        assert_null(scheduler_next(&scheduler));
        requeue(&first);
        start_all();
        assert_int_equal(first.granted, threads / 2);
        assert_int_equal(second.granted, threads / 2);
    }
}

/* Their slices end at different times, so neither ever finds all the threads idle. */
static void threads_that_one_job_spares_go_to_another_until_it_wants_them(void **state)
{
    (void)state;
    struct claim small = {.wanted = 1}, large = {.wanted = UINT_MAX};
    scheduler_init(&scheduler, 4);
    scheduler_add(&scheduler, &small);
    scheduler_add(&scheduler, &large);
    start_all();
    assert_int_equal(large.granted, 3);
    small.wanted = UINT_MAX;
    for (int turn = 0; turn < 3; turn++) {
        requeue(turn % 2 ? &large : &small);
        start_all();
    }
    assert_int_equal(small.granted, 2);
    assert_int_equal(large.granted, 2);
}

static void a_short_job_has_every_other_turn_and_no_long_one_starves(void **state)
{
    (void)state;
    enum { LONG_JOBS = 20, SERVED = 1000 };
    struct claim jobs[LONG_JOBS + 1];
    scheduler_init(&scheduler, 1);
    for (size_t i = 0; i < COUNT(jobs); i++) {
        jobs[i] = (struct claim){.wanted = 1, .served = i < LONG_JOBS ? SERVED : 0};
        scheduler_add(&scheduler, &jobs[i]);
    }
    for (int turn = 0; turn < 2 * LONG_JOBS; turn++)
        requeue(scheduler_next(&scheduler));
    assert_int_equal(jobs[LONG_JOBS].served, LONG_JOBS);
    for (size_t i = 0; i < LONG_JOBS; i++)
        assert_int_equal(jobs[i].served, SERVED + 1);
}

static void running_slices_never_hold_more_threads_than_there_are(void **state)
{
    (void)state;
    struct claim jobs[7] = {0};
    scheduler_init(&scheduler, 5);
    for (uint64_t turn = 0; turn < 10000; turn++) {
        uint64_t bits = random_at(1, turn);
        struct claim *job = &jobs[bits % COUNT(jobs)];
        scheduler_remove(&scheduler, job);
        job->wanted = 1 + (bits >> 8) % 6;
        if (bits >> 63)
            scheduler_add(&scheduler, job);
        start_all();
        unsigned held = 0, waiting = 0;
        for (size_t i = 0; i < COUNT(jobs); i++) {
            held += jobs[i].granted;
            waiting += jobs[i].waiting;
            assert_true(jobs[i].granted <= jobs[i].wanted);
        }
        assert_in_range(held, waiting ? 5 : 0, 5);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lone_job_takes_every_thread_that_it_can_use),
        cmocka_unit_test(a_newcomer_gets_its_half_at_the_next_slice),
        cmocka_unit_test(threads_that_one_job_spares_go_to_another_until_it_wants_them),
        cmocka_unit_test(a_short_job_has_every_other_turn_and_no_long_one_starves),
        cmocka_unit_test(running_slices_never_hold_more_threads_than_there_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
