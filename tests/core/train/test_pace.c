/* The choice of threads, on a simulated machine. */
#include "core/train/pace.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>

#include <cmocka.h>

/* Rounds done in five simulated seconds, as a share of what the best choice would do. */
static double efficiency(struct pace *pace, unsigned available, const double *round_seconds)
{
    double seconds = 0, rounds_done = 0, best = round_seconds[1];
    for (unsigned threads = 2; threads <= available; threads++)
        best = round_seconds[threads] < best ? round_seconds[threads] : best;
    while (seconds < 5) {
        unsigned threads = pace_threads(pace, available);
        assert_in_range(threads, 1, available);
        size_t rounds = pace_rounds(pace);
        pace_record(pace, available, rounds, (double)rounds * round_seconds[threads]);
        seconds += (double)rounds * round_seconds[threads];
        rounds_done += (double)rounds;
    }
    return rounds_done * best / seconds;
}

static void it_finds_the_best_number_of_threads(void **state)
{
    (void)state;
    const double scales[] = {0, 80e-6, 41e-6, 28e-6, 22e-6};
    const double peaks[] = {0, 20e-6, 13e-6, 15e-6, 19e-6};
    const double never_gains[] = {0, 10e-6, 16e-6, 20e-6, 30e-6};
    assert_true(efficiency(&(struct pace){0}, 4, scales) > 0.98);
    assert_true(efficiency(&(struct pace){0}, 4, peaks) > 0.98);
    assert_true(efficiency(&(struct pace){0}, 4, never_gains) > 0.98);
}

static void it_backs_off_when_the_machine_gets_busy_and_comes_back(void **state)
{
    (void)state;
    const double idle[] = {0, 100e-6, 55e-6}, busy[] = {0, 100e-6, 900e-6};
    struct pace pace = {0};
    assert_true(efficiency(&pace, 2, idle) > 0.98);
    assert_true(efficiency(&pace, 2, busy) > 0.97);
    assert_true(efficiency(&pace, 1, idle) > 0.99);
    assert_true(efficiency(&pace, 2, idle) > 0.8);
    assert_true(efficiency(&pace, 2, idle) > 0.98);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_finds_the_best_number_of_threads),
        cmocka_unit_test(it_backs_off_when_the_machine_gets_busy_and_comes_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
