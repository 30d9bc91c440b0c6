/*
 * A thread stays with a learner, whose weights are in its cache, unless one that waits has so much
 * left that it would end last. Five learners on two threads then take the time of two and a half.
 */
#include "core/train/abreast.h"

#include "core/base/clock.h"

struct turns {
    const struct learners *learners;
    const struct learner_task *task;
    double deadline;
    atomic_size_t left[MAX_MEMBERS];
    atomic_bool taken[MAX_MEMBERS];
};

#define NONE SIZE_MAX

static size_t work_left(const struct learner_task *task, const struct learner *learner)
{
    return learner->error.code ? 0 : task->left(learner);
}

/* The waiting learner with the most left. A thread's usual ones count for a little more. */
static size_t neediest(struct turns *turns, unsigned thread, unsigned threads)
{
    size_t best = NONE, most = 0;
    for (size_t k = 0; k < turns->learners->count; k++) {
        size_t left = atomic_load(&turns->taken[k]) ? 0 : atomic_load(&turns->left[k]);
        size_t need = left * (k % threads == thread ? 9 : 8);
        if (need > most) {
            most = need;
            best = k;
        }
    }
    return best;
}

static bool must_yield(struct turns *turns, size_t own, unsigned thread, unsigned threads)
{
    size_t other = neediest(turns, thread, threads), total = 0;
    if (other == NONE)
        return false;
    for (size_t k = 0; k < turns->learners->count; k++)
        total += atomic_load(&turns->left[k]);
    size_t waiting = atomic_load(&turns->left[other]);
    return waiting * threads >= total && waiting > atomic_load(&turns->left[own]);
}

static void take_turns(void *context, unsigned thread, unsigned threads)
{
    struct turns *turns = context;
    bool in_time = true;
    for (size_t k; in_time && (k = neediest(turns, thread, threads)) != NONE;) {
        if (atomic_exchange(&turns->taken[k], true))
            continue;
        struct learner *learner = &turns->learners->items[k];
        for (size_t left = work_left(turns->task, learner); left;) {
            turns->task->work(learner, NULL, true);
            left = work_left(turns->task, learner);
            atomic_store(&turns->left[k], left);
            in_time = clock_seconds() < turns->deadline;
            if (!in_time || must_yield(turns, k, thread, threads))
                break;
        }
        atomic_store(&turns->taken[k], false);
    }
}

enum error_code abreast_work(const struct learners *learners, const struct learner_task *task,
                             struct team *team, double deadline, bool *done, struct error *err)
{
    if (learners->count > 1) {
        struct turns turns = {.learners = learners, .task = task, .deadline = deadline};
        for (size_t k = 0; k < learners->count; k++)
            atomic_init(&turns.left[k], work_left(task, &learners->items[k]));
        team_run(team, (unsigned)size_min(team_size(team), learners->count), take_turns, &turns);
    } else if (work_left(task, learners->items)) {
        task->work(learners->items, team, false);
    }
    *done = true;
    for (const struct learner *learner = learners->items;
         learner < learners->items + learners->count; learner++) {
        if (learner->error.code) {
            *err = learner->error;
            return err->code;
        }
        *done &= task->left(learner) == 0;
    }
    return ERR_NONE;
}
