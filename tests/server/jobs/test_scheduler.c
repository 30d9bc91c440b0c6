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

static void a_short_plan_passes_long_jobs_that_have_had_less_than_it(void **state)
{
    (void)state;
    enum { LONG_JOBS = 20, TURNS = 10 };
    struct claim jobs[LONG_JOBS + 1];
    scheduler_init(&scheduler, 1);
    for (size_t i = 0; i < COUNT(jobs); i++) {
        bool is_long = i < LONG_JOBS;
        jobs[i] = (struct claim){
            .wanted = 1, .served = is_long ? 1 : 2, .remaining = is_long ? 1e6 : TURNS};
        scheduler_add(&scheduler, &jobs[i]);
    }
    for (int turn = 0; turn < 2 * TURNS; turn++)
        requeue(scheduler_next(&scheduler));
    assert_int_equal(jobs[LONG_JOBS].served, 2 + TURNS);
}

/* Each slice ends once, and the next are started after each. */
static void play_round(struct claim *claims, size_t count)
{
    struct claim *ending[32];
    size_t n_ending = 0;
    for (size_t i = 0; i < count; i++)
        if (claims[i].granted)
            ending[n_ending++] = &claims[i];
    for (size_t i = 0; i < n_ending; i++) {
        requeue(ending[i]);
        start_all();
    }
}

static void
a_brief_job_among_long_ones_keeps_half_the_threads_and_among_its_like_does_not(void **state)
{
    (void)state;
    enum { OTHERS = 20, ROUNDS = 100, BRIEF = 1000 };
    for (unsigned threads = 2; threads <= 16; threads *= 2) {
        for (int others_are_long = 0; others_are_long <= 1; others_are_long++) {
            struct claim jobs[OTHERS + 1];
            scheduler_init(&scheduler, threads);
            for (size_t i = 0; i < COUNT(jobs); i++) {
                double remaining = i == OTHERS ? BRIEF : others_are_long ? 1e6 : 2 * BRIEF;
                jobs[i] = (struct claim){.wanted = UINT_MAX, .remaining = remaining};
                scheduler_add(&scheduler, &jobs[i]);
                start_all();
            }
            for (int round = 0; round < ROUNDS; round++)
                play_round(jobs, COUNT(jobs));
            if (others_are_long)
                assert_in_range(jobs[OTHERS].served, (ROUNDS - 2) * threads / 2,
                                ROUNDS * threads / 2);
            else
                assert_true(jobs[OTHERS].served <= ROUNDS);
            assert_int_equal(scheduler.idle, 0);
            for (size_t i = 0; i < OTHERS; i++)
                assert_true(jobs[i].served > 1);
        }
    }
}

static void add_members(struct claim_group *group, struct claim *members, size_t count)
{
    claim_group_init(group);
    for (size_t i = count; i-- > 0;) {
        members[i] = (struct claim){.wanted = UINT_MAX, .group = group, .rank = i};
        scheduler_add(&scheduler, &members[i]);
    }
}

static void a_group_runs_its_lowest_ranks_side_by_side_and_the_last_one_on_all(void **state)
{
    (void)state;
    struct claim_group group;
    struct claim trials[6];
    scheduler_init(&scheduler, 4);
    add_members(&group, trials, COUNT(trials));
    start_all();
    requeue(&trials[1]);
    start_all();
    for (size_t i = 0; i < COUNT(trials); i++)
        assert_int_equal(trials[i].granted, i < 4);
    for (size_t i = 1; i < COUNT(trials); i++)
        scheduler_remove(&scheduler, &trials[i]);
    requeue(&trials[0]);
    start_all();
    assert_int_equal(trials[0].granted, 4);
}

static void a_group_is_served_as_much_as_one_job(void **state)
{
    (void)state;
    enum { TRIALS = 8, ROUNDS = 600 };
    static const struct {
        unsigned threads, jobs;
    } cases[] = {{1, 1}, {2, 1}, {2, 3}, {8, 1}, {8, 3}};
    for (size_t c = 0; c < COUNT(cases); c++) {
        struct claim_group group;
        struct claim claims[TRIALS + 3];
        scheduler_init(&scheduler, cases[c].threads);
        add_members(&group, claims, TRIALS);
        for (size_t i = TRIALS; i < TRIALS + cases[c].jobs; i++) {
            claims[i] = (struct claim){.wanted = UINT_MAX};
            scheduler_add(&scheduler, &claims[i]);
        }
        start_all();
        for (int round = 0; round < ROUNDS; round++)
            play_round(claims, TRIALS + cases[c].jobs);
        size_t fair = ROUNDS * cases[c].threads / (cases[c].jobs + 1);
        assert_in_range(group.whole.served, fair * 9 / 10, fair * 11 / 10);
    }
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
        cmocka_unit_test(a_group_runs_its_lowest_ranks_side_by_side_and_the_last_one_on_all),
        cmocka_unit_test(a_group_is_served_as_much_as_one_job),
        cmocka_unit_test(a_short_plan_passes_long_jobs_that_have_had_less_than_it),
        cmocka_unit_test(
            a_brief_job_among_long_ones_keeps_half_the_threads_and_among_its_like_does_not),
        cmocka_unit_test(running_slices_never_hold_more_threads_than_there_are),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
