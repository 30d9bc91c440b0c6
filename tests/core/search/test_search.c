/* The samplers and the pruner, on made-up losses. */
#include "core/base/random.h"
#include "core/descent.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { TRIALS = 64, CHOICES = 3, RUNGS = 3 };

static struct search search_of(enum sampler sampler, uint64_t seed)
{
    return (struct search){.sampler = sampler,
                           .seed = seed,
                           .trials = TRIALS,
                           .parallelism = 8,
                           .n_dimensions = 4,
                           .dimensions = {{.kind = DIMENSION_LIST, .count = CHOICES},
                                          {.kind = DIMENSION_LOG, .low = 1e-5, .high = 1},
                                          {.kind = DIMENSION_UNIFORM, .high = 1},
                                          {.kind = DIMENSION_UNIFORM, .high = 1}},
                           .n_rungs = RUNGS,
                           .rungs = {1, 3, 9}};
}

/* A bowl with its floor at 0. Early stages see it through noise, and one corner diverges. */
static double loss_at(const double *point, size_t stage)
{
    double distance = pow(point[1] - 0.7, 2) + pow(point[2] - 0.2, 2) + pow(point[3] - 0.4, 2);
    double noise = random_unit((uint64_t)(point[1] * 1e9), stage);
    if (point[1] > 0.93 && stage > 0)
        return INFINITY;
    return distance + (point[0] == 1 ? 0 : 0.1) + (double)(RUNGS - stage) * (1 + noise / 50);
}

/* Takes one trial a step on, unless it has to wait. */
static void take_turn(const struct search *search, struct trial *trials, size_t number)
{
    struct trial *trial = &trials[number];
    enum judgement judgement =
        trial->n_rungs ? search_judge(search, trials, number) : JUDGEMENT_KEEP;
    trial->ended = judgement == JUDGEMENT_PRUNE;
    if (judgement != JUDGEMENT_KEEP)
        return;
    trial->score = loss_at(trial->point, trial->n_rungs);
    if (trial->n_rungs == RUNGS || !isfinite(trial->score))
        trial->ended = true;
    else
        trial->at_rung[trial->n_rungs++] = trial->score;
}

/* `schedule` seeds who goes when; 0 runs the trials one after the other. Gives the best loss. */
static double run(const struct search *search, uint64_t schedule, struct trial *trials)
{
    size_t count = 0, ended = 0, order[TRIALS];
    memset(trials, 0, TRIALS * sizeof *trials);
    for (uint64_t turn = 0; ended < search->trials; turn++) {
        assert_true(turn < 1000000);
        size_t number = schedule ? random_at(schedule, turn) % (count + 1) : ended;
        if (number == count && count < search->trials) {
            trials[count].score = INFINITY;
            count += search_propose(search, trials, count, trials[count].point);
        } else if (number < count && !trials[number].ended) {
            take_turn(search, trials, number);
            ended += trials[number].ended;
        }
    }
    search_rank(trials, count, order);
    return trials[order[0]].score;
}

static void the_order_of_turns_decides_nothing(void **state)
{
    (void)state;
    struct trial in_turn[TRIALS], shuffled[TRIALS];
    for (uint64_t seed = 0; seed < 8; seed++) {
        struct search search = search_of(seed % 2 ? SAMPLER_TPE : SAMPLER_RANDOM, seed);
        search.is_race = seed % 4 >= 2;
        search.trials = TRIALS - 1;
        run(&search, 0, in_turn);
        for (uint64_t schedule = 1; schedule < 5; schedule++) {
            run(&search, schedule, shuffled);
            assert_memory_equal(in_turn, shuffled, sizeof in_turn);
        }
    }
}

static void tpe_comes_much_closer_than_random_search(void **state)
{
    (void)state;
    struct trial trials[TRIALS];
    double random = 0, tpe = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct search search = search_of(SAMPLER_RANDOM, seed);
        random += run(&search, 0, trials);
        search.sampler = SAMPLER_TPE;
        tpe += run(&search, 0, trials);
    }
    assert_true(tpe < random / 3);
}

static void a_proposal_needs_the_trials_up_to_its_parallelism_and_no_later_ones(void **state)
{
    (void)state;
    enum { NUMBER = 30 };
    struct search search = search_of(SAMPLER_TPE, 1);
    struct trial trials[TRIALS];
    double point[MAX_DIMENSIONS];
    run(&search, 0, trials);
    for (size_t i = NUMBER - search.parallelism + 1; i < NUMBER; i++) {
        trials[i].ended = false;
        trials[i].score = -1;
    }
    assert_true(search_propose(&search, trials, NUMBER, point));
    assert_memory_equal(point, trials[NUMBER].point, sizeof point);
    trials[NUMBER - search.parallelism].ended = false;
    assert_false(search_propose(&search, trials, NUMBER, point));
}

/* Rivals are 'b'etter, 'w'orse, '?' yet to arrive, or 'x' ended before the rung. */
static enum judgement judge_against(const char *rivals, bool is_race)
{
    struct search search = search_of(SAMPLER_RANDOM, 0);
    struct trial trials[TRIALS];
    size_t count = strlen(rivals);
    search.is_race = is_race;
    for (size_t i = 0; i < count; i++)
        trials[i] = (struct trial){.n_rungs = rivals[i] == 'b' || rivals[i] == 'w',
                                   .at_rung = {rivals[i] == 'b' ? 1 : 3},
                                   .ended = rivals[i] == 'x'};
    trials[count] = (struct trial){.n_rungs = 1, .at_rung = {2}};
    return search_judge(&search, trials, count);
}

static void the_best_third_goes_on_and_a_trial_waits_only_if_that_could_matter(void **state)
{
    (void)state;
    static const char *const cases[][5] = {
        [JUDGEMENT_KEEP] = {"", "ww", "xx", "bwwww", "bwwwwww?"},
        [JUDGEMENT_PRUNE] = {"b", "bwww", "b???", "bbwww?", "bwxxx"},
        [JUDGEMENT_WAIT] = {"?", "w?", "bwww?", "bwwww?", "?????"},
    };
    for (size_t judgement = 0; judgement < COUNT(cases); judgement++)
        for (size_t i = 0; i < COUNT(cases[0]); i++)
            assert_int_equal(judge_against(cases[judgement][i], false), judgement);
    assert_int_equal(judge_against("wb?wb?", true), JUDGEMENT_KEEP);
    assert_int_equal(judge_against("bwwwww", true), JUDGEMENT_PRUNE);
}

static void a_scout_is_judged_at_the_last_rung_only(void **state)
{
    (void)state;
    struct search search = search_of(SAMPLER_TPE, 0);
    struct trial trials[] = {{.n_rungs = RUNGS, .at_rung = {1, 1, 1}}, {.at_rung = {2, 2, 2}}};
    for (size_t reached = 1; reached <= RUNGS; reached++) {
        trials[1].n_rungs = reached;
        for (search.n_scouts = 1; search.n_scouts <= 2; search.n_scouts++) {
            bool spared = search.n_scouts == 2 && reached < RUNGS;
            assert_int_equal(search_judge(&search, trials, 1),
                             spared ? JUDGEMENT_KEEP : JUDGEMENT_PRUNE);
        }
    }
}

static void a_grid_visits_each_point_once_and_a_range_from_its_middle(void **state)
{
    (void)state;
    struct search search = {
        .n_dimensions = 2,
        .dimensions = {{.kind = DIMENSION_LIST, .count = 2},
                       {.kind = DIMENSION_LOG, .count = 3, .low = 1e-5, .high = 10}}};
    static const double rates[] = {0.01, 1, 0.0001};
    assert_int_equal(search_grid_size(&search), 6);
    for (size_t number = 0; number < 12; number++) {
        double point[MAX_DIMENSIONS];
        size_t i = number % 6;
        search.is_race = number >= 6;
        assert_true(search_propose(&search, NULL, i, point));
        assert_int_equal(point[0], search.is_race ? i % 2 : i / 3);
        assert_true(dimension_value(&search.dimensions[1], point[1]) ==
                    rates[search.is_race ? i / 2 : i % 3]);
    }
}

static void values_stay_in_their_range_and_whole_ones_are_equally_likely(void **state)
{
    (void)state;
    const struct dimension whole = {.low = 1, .high = 4, .whole = true};
    const struct dimension narrow = {.low = 0.9999, .high = 0.99999};
    size_t counts[5] = {0};
    double previous = 0;
    for (int i = 0; i < 400; i++) {
        double coordinate = (i + 0.5) / 400, value = dimension_value(&narrow, coordinate);
        counts[(size_t)dimension_value(&whole, coordinate)]++;
        assert_true(value > previous && value >= narrow.low && value <= narrow.high);
        previous = value;
    }
    assert_memory_equal(counts, ((size_t[]){0, 100, 100, 100, 100}), sizeof counts);
}

static void rungs_are_thirds_of_the_epochs(void **state)
{
    (void)state;
    static const uint64_t cases[][4] = {{81, 3, 9, 27}, {100, 4, 11, 33}, {10, 1, 3}, {2, 1}, {1}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct search search = {0};
        search_place_rungs(&search, cases[i][0]);
        assert_memory_equal(search.rungs, &cases[i][1], 3 * sizeof *search.rungs);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_order_of_turns_decides_nothing),
        cmocka_unit_test(tpe_comes_much_closer_than_random_search),
        cmocka_unit_test(a_proposal_needs_the_trials_up_to_its_parallelism_and_no_later_ones),
        cmocka_unit_test(the_best_third_goes_on_and_a_trial_waits_only_if_that_could_matter),
        cmocka_unit_test(a_scout_is_judged_at_the_last_rung_only),
        cmocka_unit_test(a_grid_visits_each_point_once_and_a_range_from_its_middle),
        cmocka_unit_test(values_stay_in_their_range_and_whole_ones_are_equally_likely),
        cmocka_unit_test(rungs_are_thirds_of_the_epochs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
