#include "server/jobs/scheduler.h"

#include "core/descent.h"

/* So a long job's first slices put it behind one that has a second left. */
enum { LIFE_OVER_AGE = 50 };
/* A plan is brief beside one that is this many times as long. */
enum { LONG_OVER_BRIEF = 10 };

void scheduler_init(struct scheduler *scheduler, unsigned threads)
{
    *scheduler = (struct scheduler){.threads = threads, .idle = threads};
    TAILQ_INIT(&scheduler->waiting);
    TAILQ_INIT(&scheduler->running);
}

void claim_group_init(struct claim_group *group)
{
    *group = (struct claim_group){.whole.group = group};
    TAILQ_INIT(&group->waiting);
}

static bool contends(const struct claim *claim)
{
    return claim->waiting || claim->granted;
}

/* A contender is out of its list while it changes, and comes back at the end of one. */
static void withdraw(struct scheduler *scheduler, struct claim *contender)
{
    if (!contends(contender))
        return;
    TAILQ_REMOVE(contender->waiting ? &scheduler->waiting : &scheduler->running, contender, link);
    scheduler->contenders--;
}

static void enter(struct scheduler *scheduler, struct claim *contender)
{
    if (!contends(contender))
        return;
    TAILQ_INSERT_TAIL(contender->waiting ? &scheduler->waiting : &scheduler->running, contender,
                      link);
    scheduler->contenders++;
}

static void join_group(struct scheduler *scheduler, struct claim *claim)
{
    struct claim_group *group = claim->group;
    struct claim *before = TAILQ_LAST(&group->waiting, claims);
    while (before && before->rank > claim->rank)
        before = TAILQ_PREV(before, claims, link);
    if (before)
        TAILQ_INSERT_AFTER(&group->waiting, before, claim, link);
    else
        TAILQ_INSERT_HEAD(&group->waiting, claim, link);
    if (group->whole.waiting)
        return;
    withdraw(scheduler, &group->whole);
    group->whole.waiting = true;
    group->whole.wanted = scheduler->threads;
    enter(scheduler, &group->whole);
}

/* The group keeps its place in line unless a turn has ended or none of it waits any more. */
static void leave_group(struct scheduler *scheduler, struct claim *claim)
{
    struct claim_group *group = claim->group;
    if (claim->waiting)
        TAILQ_REMOVE(&group->waiting, claim, link);
    if (claim->waiting && !TAILQ_EMPTY(&group->waiting))
        return;
    withdraw(scheduler, &group->whole);
    group->whole.served += claim->served - claim->charged;
    claim->charged = claim->served;
    group->whole.granted -= claim->granted;
    group->whole.waiting = !TAILQ_EMPTY(&group->waiting);
    group->whole.wanted = group->whole.waiting ? scheduler->threads : group->whole.granted;
    enter(scheduler, &group->whole);
}

void scheduler_add(struct scheduler *scheduler, struct claim *claim)
{
    if (claim->waiting)
        return;
    claim->waiting = true;
    if (claim->group)
        join_group(scheduler, claim);
    else
        enter(scheduler, claim);
}

void scheduler_remove(struct scheduler *scheduler, struct claim *claim)
{
    if (!contends(claim))
        return;
    if (claim->group)
        leave_group(scheduler, claim);
    else
        withdraw(scheduler, claim);
    scheduler->idle += claim->granted;
    claim->waiting = false;
    claim->granted = 0;
}

static size_t equal_share(const struct scheduler *scheduler)
{
    return size_max(scheduler->threads / scheduler->contenders, 1);
}

/*
 * How long a claim may yet take. Its plan tells a short job from long ones that are just as new.
 * But a job may stop far short of its plan, so one that has had little is given the benefit too.
 */
static double outlook(const struct claim *claim)
{
    double by_age = LIFE_OVER_AGE * claim->served;
    return claim->remaining > 0 && claim->remaining < by_age ? claim->remaining : by_age;
}

/*
 * The best outlook lets a short job pass long ones; the oldest in line keeps those moving. A group
 * that holds its share already comes after everyone else.
 */
static struct claim *choose(struct scheduler *scheduler)
{
    struct claim *first = TAILQ_FIRST(&scheduler->waiting), *chosen = NULL;
    scheduler->shortest_next = !scheduler->shortest_next;
    for (struct claim *claim = first; claim; claim = TAILQ_NEXT(claim, link)) {
        if (claim->granted < equal_share(scheduler) &&
            (!chosen || outlook(claim) < outlook(chosen)))
            chosen = claim;
        if (chosen && !scheduler->shortest_next)
            break;
    }
    return chosen ? chosen : first;
}

static double plan_of(const struct claim *claim)
{
    return claim->served + (claim->remaining > 0 ? claim->remaining : 0);
}

/*
 * The claim that is nearest its end, if it is brief beside most of the others. It keeps up to half
 * the threads, so that the time that it takes does not grow with their number.
 */
static struct claim *find_brief(const struct scheduler *scheduler)
{
    const struct claims *lists[] = {&scheduler->waiting, &scheduler->running};
    if (scheduler->threads < 2 || scheduler->contenders <= 2)
        return NULL;
    struct claim *nearest = NULL;
    for (size_t i = 0; i < COUNT(lists); i++)
        for (struct claim *claim = TAILQ_FIRST(lists[i]); claim; claim = TAILQ_NEXT(claim, link))
            if (claim->remaining > 0 && (!nearest || claim->remaining < nearest->remaining))
                nearest = claim;
    size_t longer = 0;
    for (size_t i = 0; nearest && i < COUNT(lists); i++)
        for (struct claim *claim = TAILQ_FIRST(lists[i]); claim; claim = TAILQ_NEXT(claim, link))
            longer += plan_of(claim) > LONG_OVER_BRIEF * plan_of(nearest);
    return 2 * longer > scheduler->contenders ? nearest : NULL;
}

/* The threads by which these claims fall short of an equal share, or of what they want. */
static size_t owed(const struct claims *claims, size_t share, const struct claim *except)
{
    size_t total = 0;
    for (const struct claim *claim = TAILQ_FIRST(claims); claim; claim = TAILQ_NEXT(claim, link)) {
        size_t due = claim == except ? 0 : size_min(claim->wanted, share);
        total += due - size_min(claim->granted, due);
    }
    return total;
}

/* Every idle thread that is not owed to another. */
static size_t allowance(const struct scheduler *scheduler, const struct claim *contender)
{
    if (scheduler->contenders >= scheduler->threads)
        return 1;
    size_t share = equal_share(scheduler);
    size_t kept_back =
        owed(&scheduler->waiting, share, contender) + owed(&scheduler->running, share, contender);
    size_t spare = scheduler->idle - size_min(kept_back, scheduler->idle);
    size_t due = share - size_min(contender->granted, share);
    return size_max(spare, size_min(due, scheduler->idle));
}

/* Members run side by side before any has a second thread, which gains less. */
static struct claim *start_member(struct claim_group *group, size_t threads)
{
    struct claim *member = TAILQ_FIRST(&group->waiting);
    size_t sharers = 0;
    for (struct claim *each = member; each && sharers < threads; each = TAILQ_NEXT(each, link))
        sharers++;
    TAILQ_REMOVE(&group->waiting, member, link);
    member->waiting = false;
    member->granted = (unsigned)size_min(member->wanted, threads / sharers);
    group->whole.granted += member->granted;
    group->whole.waiting = !TAILQ_EMPTY(&group->waiting);
    if (!group->whole.waiting)
        group->whole.wanted = group->whole.granted;
    return member;
}

struct claim *scheduler_next(struct scheduler *scheduler)
{
    if (!scheduler->idle || TAILQ_EMPTY(&scheduler->waiting))
        return NULL;
    struct claim *brief = find_brief(scheduler);
    /* Until its turn ends, the threads that it lacks are kept idle for its next. */
    size_t due = brief ? size_min(brief->wanted, scheduler->threads / 2) : 0;
    size_t kept = brief ? size_min(due - size_min(brief->granted, due), scheduler->idle) : 0;
    if (brief && !brief->waiting && kept == scheduler->idle)
        return NULL;
    bool is_brief = brief && brief->waiting;
    struct claim *contender = is_brief ? brief : choose(scheduler);
    struct claim *claim = contender;
    size_t threads = allowance(scheduler, contender);
    threads = is_brief ? size_max(threads, kept) : size_min(threads, scheduler->idle - kept);
    if (!threads)
        return NULL;
    withdraw(scheduler, contender);
    if (contender->group) {
        claim = start_member(contender->group, threads);
    } else {
        claim->waiting = false;
        claim->granted = (unsigned)size_min(claim->wanted, threads);
    }
    enter(scheduler, contender);
    scheduler->idle -= claim->granted;
    return claim;
}
