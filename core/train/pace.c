#include "core/train/pace.h"

#include <math.h>

#define RUN_SECONDS 1e-3
#define WINDOW_SECONDS 8e-3
#define TRIAL_SECONDS 3e-3
#define MAX_SECONDS_BETWEEN_TRIALS 2.0
#define TRIAL_SHARE 0.005   /* of the time, at most, goes to trials that lose */
#define WORTH_A_THREAD 0.95 /* more threads must bring the cost down to this */

static unsigned settled_threads(const struct pace *pace, unsigned available)
{
    return pace->settled && pace->settled < available ? pace->settled : available;
}

unsigned pace_threads(struct pace *pace, unsigned available)
{
    if (pace->trial > available)
        *pace = (struct pace){.settled = pace->settled,
                              .most_rounds = pace->most_rounds,
                              .round_seconds = pace->round_seconds};
    return pace->trial ? pace->trial : settled_threads(pace, available);
}

size_t pace_rounds(const struct pace *pace)
{
    if (pace->round_seconds <= 0)
        return 1;
    double fitting = (pace->warming ? RUN_SECONDS / 4 : RUN_SECONDS) / pace->round_seconds;
    return (size_t)fmax(1, fmin(fitting, (double)pace->most_rounds));
}

static void start_trial(struct pace *pace, unsigned available)
{
    unsigned now = settled_threads(pace, available);
    pace->tried_more = now == 1 || (now < available && !pace->tried_more);
    unsigned more = 2 * now < available ? 2 * now : available;
    pace->trial = pace->tried_more ? more : (now + 1) / 2;
    /* The first run wakes threads and refills caches, so it is not counted. */
    pace->warming = true;
}

static void end_trial(struct pace *pace, double cost, double seconds)
{
    bool won = pace->tried_more ? cost < pace->settled_cost * WORTH_A_THREAD
                                : cost * WORTH_A_THREAD < pace->settled_cost;
    double lost_seconds = fmax(seconds * fabs(1 - pace->settled_cost / cost), seconds / 10);
    double affordable = fmin(lost_seconds / TRIAL_SHARE, MAX_SECONDS_BETWEEN_TRIALS);
    /* A short trial can be decided by luck, so only a run of losses makes trials rare. */
    pace->between_trials =
        fmax(won ? 0 : fmin(3 * pace->between_trials, affordable), 2 * WINDOW_SECONDS);
    pace->until_trial = pace->between_trials;
    pace->rival_cost = won ? pace->settled_cost : cost;
    if (won) {
        pace->settled = pace->trial;
        pace->settled_cost = pace->last_cost = cost;
        /* So that the next trial goes on the same way, if it can. */
        pace->tried_more = !pace->tried_more;
    }
    pace->trial = 0;
}

static void end_window(struct pace *pace, unsigned available, double cost, double seconds)
{
    /* One slow window is an interruption; two in a row are how things are. */
    double lasting = pace->last_cost > 0 ? fmin(cost, pace->last_cost) : cost;
    pace->last_cost = cost;
    pace->settled_cost = pace->settled_cost > 0 ? (pace->settled_cost + lasting) / 2 : lasting;
    pace->until_trial -= seconds;
    bool overtaken = pace->rival_cost > 0 && pace->settled_cost > 1.25 * pace->rival_cost;
    if (pace->until_trial <= 0 || overtaken)
        start_trial(pace, available);
}

void pace_record(struct pace *pace, unsigned available, size_t rounds, double seconds)
{
    /* A run cut short by the epoch's end says little about the pace, unless it is slower. */
    double round_seconds = seconds / (double)rounds;
    pace->round_seconds = fmax(round_seconds, pace->round_seconds / 2);
    pace->most_rounds = 4 * rounds > pace->most_rounds ? 4 * rounds : pace->most_rounds;
    if (available == 1 || pace->warming) {
        pace->warming = false;
        return;
    }
    pace->window_seconds += seconds;
    pace->window_rounds += (double)rounds;
    if (pace->window_seconds < (pace->trial ? TRIAL_SECONDS : WINDOW_SECONDS))
        return;
    double cost = pace->window_seconds / pace->window_rounds;
    if (pace->trial)
        end_trial(pace, cost, pace->window_seconds);
    else
        end_window(pace, available, cost, pace->window_seconds);
    pace->window_seconds = pace->window_rounds = 0;
}
