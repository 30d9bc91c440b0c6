#include "server/jobs/scheduler.h"

#include "core/descent.h"

void scheduler_init(struct scheduler *scheduler, unsigned threads)
{
    *scheduler = (struct scheduler){.threads = threads, .idle = threads};
    TAILQ_INIT(&scheduler->waiting);
    TAILQ_INIT(&scheduler->running);
}

void scheduler_add(struct scheduler *scheduler, struct claim *claim)
{
    if (claim->waiting)
        return;
    claim->waiting = true;
    scheduler->contenders++;
    TAILQ_INSERT_TAIL(&scheduler->waiting, claim, link);
}

void scheduler_remove(struct scheduler *scheduler, struct claim *claim)
{
    if (!claim->waiting && !claim->granted)
        return;
    TAILQ_REMOVE(claim->waiting ? &scheduler->waiting : &scheduler->running, claim, link);
    scheduler->contenders--;
    scheduler->idle += claim->granted;
    claim->waiting = false;
    claim->granted = 0;
}

/* The least served lets a short job pass long ones; the oldest in line keeps those moving. */
static struct claim *choose(struct scheduler *scheduler)
{
    struct claim *chosen = TAILQ_FIRST(&scheduler->waiting);
    scheduler->least_served_next = !scheduler->least_served_next;
    if (scheduler->least_served_next)
        for (struct claim *claim = chosen; claim; claim = TAILQ_NEXT(claim, link))
            if (claim->served < chosen->served)
                chosen = claim;
    return chosen;
}

/* The threads by which these claims fall short of an equal share, or of what they want. */
static size_t owed(const struct claims *claims, size_t share)
{
    size_t total = 0;
    for (const struct claim *claim = TAILQ_FIRST(claims); claim; claim = TAILQ_NEXT(claim, link)) {
        size_t due = size_min(claim->wanted, share);
        total += due - size_min(claim->granted, due);
    }
    return total;
}

/* Every idle thread that it can use and that is not owed to another. */
static unsigned grant(const struct scheduler *scheduler, const struct claim *claim)
{
    if (scheduler->contenders >= scheduler->threads)
        return 1;
    size_t share = scheduler->threads / scheduler->contenders;
    size_t kept_back = owed(&scheduler->waiting, share) + owed(&scheduler->running, share);
    size_t spare = scheduler->idle - size_min(kept_back, scheduler->idle);
    return (unsigned)size_min(claim->wanted, size_max(spare, size_min(share, scheduler->idle)));
}

struct claim *scheduler_next(struct scheduler *scheduler)
{
    if (!scheduler->idle || TAILQ_EMPTY(&scheduler->waiting))
        return NULL;
    struct claim *claim = choose(scheduler);
    TAILQ_REMOVE(&scheduler->waiting, claim, link);
    claim->waiting = false;
    claim->granted = grant(scheduler, claim);
    scheduler->idle -= claim->granted;
    TAILQ_INSERT_TAIL(&scheduler->running, claim, link);
    return claim;
}
