#include "server/jobs/crew.h"

#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

struct relay {
    struct team *team;
    unsigned laps[4];
    bool out_of_step[4];
};

static void keep_step(void *context, unsigned member, unsigned members)
{
    struct relay *relay = context;
    for (unsigned lap = 1; lap <= 20; lap++) {
        /* Long enough for the others to stop spinning and fall asleep. */
        if (lap == 10 + member)
            usleep(500);
        relay->laps[member] = lap;
        relay->team->barrier(relay->team, member);
        for (unsigned other = 0; other < members; other++)
            relay->out_of_step[member] |= relay->laps[other] != lap;
        relay->team->barrier(relay->team, member);
    }
}

static void no_member_passes_a_barrier_before_all_have_reached_it(void **state)
{
    (void)state;
    struct error err;
    struct crew *crew;
    assert_int_equal(crew_create(3, &crew, &err), ERR_NONE);
    for (unsigned turn = 0; turn < 30; turn++) {
        struct relay relay = {.team = crew_borrow(crew, 4)};
        unsigned members = 2 + turn * 2 % 3;
        team_run(relay.team, members, keep_step, &relay);
        for (unsigned member = 0; member < 4; member++) {
            assert_int_equal(relay.laps[member], member < members ? 20 : 0);
            assert_false(relay.out_of_step[member]);
        }
        crew_return(relay.team);
    }
    crew_free(crew);
}

static void a_helper_serves_one_team_at_a_time(void **state)
{
    (void)state;
    struct error err;
    struct crew *crew;
    assert_int_equal(crew_create(3, &crew, &err), ERR_NONE);
    assert_null(crew_borrow(crew, 1));
    struct team *first = crew_borrow(crew, 3), *second = crew_borrow(crew, 3);
    assert_int_equal(team_size(first), 3);
    assert_int_equal(team_size(second), 2);
    assert_null(crew_borrow(crew, 2));
    crew_return(first);
    crew_return(second);
    first = crew_borrow(crew, 9);
    assert_int_equal(team_size(first), 4);
    crew_return(first);
    crew_free(crew);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_member_passes_a_barrier_before_all_have_reached_it),
        cmocka_unit_test(a_helper_serves_one_team_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
