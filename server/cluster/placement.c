/*
 * Which job goes where. The daemon's idle threads come first. Other jobs go in the queue, and which
 * worker gets one is JetStream's affair.
 */
#include "server/cluster/state.h"

#include "api/sweep_id.h"

#include <search.h>
#include <string.h>

enum { TICK_MILLISECONDS = 50 };

/*
 * A move costs a checkpoint and the fitting of features, so a job that has just come stays. A trial
 * does not: it would stand still behind an older one, and soon the whole sweep would wait for it.
 */
static const double SETTLED_SECONDS = 1;

struct census {
    size_t home, offered; /* jobs that want a thread here, and those in the queue */
    size_t room;          /* idle threads of the workers */
    bool moving;
    void *sweeps; /* a search tree of those with a trial that is at work or offered */
};

static int compare_sweeps(const void *a, const void *b)
{
    return strncmp(a, b, SWEEP_ID_LENGTH);
}

static void leave_alone(void *id)
{
    (void)id;
}

static void note_sweep(struct census *census, const struct job *job)
{
    if (id_is_trial(job->record.id))
        (void)tsearch(job->record.id, &census->sweeps, compare_sweeps);
}

static bool is_at_work(const struct posting *posting)
{
    const struct job *job = posting->job;
    return (posting->state == POSTING_HOME || posting_is_claimed(posting)) && !job->held &&
           !job_status_is_final(job->outcome);
}

static void count(struct posting *posting, struct census *census)
{
    const struct job *job = posting->job;
    bool is_parked_at_home = posting->state == POSTING_HOME && job->phase == JOB_PARKED;
    if (is_parked_at_home && job->record.status == JOB_PAUSED)
        posting->state = POSTING_RESTING;
    if (!job_status_is_final(job->outcome))
        census->moving |= posting->recalled_at > 0 || job->phase == JOB_PARKING;
    if (posting->state == POSTING_OFFERED)
        census->offered++;
    else if (!is_at_work(posting))
        return;
    else if (posting->member)
        posting->member->load += posting->directive.alone ? posting->member->info.threads : 1;
    else
        census->home++;
    note_sweep(census, posting->job);
}

static struct census take_census(struct cluster *cluster)
{
    struct census census = {0};
    for (struct member *member = TAILQ_FIRST(&cluster->members); member;
         member = TAILQ_NEXT(member, link))
        member->load = 0;
    for (struct posting *posting = TAILQ_FIRST(&cluster->postings); posting;
         posting = TAILQ_NEXT(posting, link))
        count(posting, &census);
    for (struct member *member = TAILQ_FIRST(&cluster->members); member;
         member = TAILQ_NEXT(member, link))
        census.room += member->info.threads - size_min(member->load, member->info.threads);
    return census;
}

static bool home_has_room(const struct job *job, const struct census *census)
{
    return census->home < job->service->scheduler.threads && admission_has_room(job);
}

/* With no worker to be had, the daemon is what it is without NATS. */
static bool belongs_home(const struct posting *posting, const struct census *census)
{
    const struct cluster *cluster = posting->cluster;
    unsigned threads = cluster->service->scheduler.threads;
    if (!cluster->connected || TAILQ_EMPTY(&cluster->members))
        return threads > 0;
    return home_has_room(posting->job, census) && !posting->job->record.workers_lost;
}

/* A sweep takes what is idle, but beyond that it contends as one job. */
static bool deserves_offer(const struct job *job, const struct census *census)
{
    return !id_is_trial(job->record.id) || census->offered < census->room ||
           !tfind(job->record.id, &census->sweeps, compare_sweeps);
}

static void place(struct posting *posting, struct census *census)
{
    struct job *job = posting->job;
    if (belongs_home(posting, census)) {
        census->offered -= posting->state == POSTING_OFFERED;
        census->home++;
        note_sweep(census, job);
        posting_set_state(posting, POSTING_HOME);
        job->phase = JOB_PARKED;
        job_advance(job);
    } else if (posting->state == POSTING_WAITING && deserves_offer(job, census)) {
        census->offered++;
        note_sweep(census, job);
        attempt_offer(posting);
    }
}

static bool is_crowded(const struct posting *posting, const struct census *census)
{
    const struct member *member = posting->member;
    if (member)
        return posting->state == POSTING_LEASED && member->load > member->info.threads;
    const struct job *job = posting->job;
    if (job->phase == JOB_PARKED)
        return !admission_has_room(job);
    return census->home > job->service->scheduler.threads && job->phase == JOB_BETWEEN &&
           !job->saving;
}

static bool may_move(const struct posting *posting, double now)
{
    const struct record *record = &posting->job->record;
    return is_at_work(posting) && !record->workers_lost &&
           (id_is_trial(record->id) || now - posting->since >= SETTLED_SECONDS);
}

static bool has_better_place(const struct posting *posting, const struct census *census)
{
    const struct cluster *cluster = posting->cluster;
    if (home_has_room(posting->job, census))
        return true;
    const struct member *member =
        cluster->connected && census->room ? TAILQ_FIRST(&cluster->members) : NULL;
    while (member && !(member->load < member->info.threads && roster_has_memory(member, posting)))
        member = TAILQ_NEXT(member, link);
    return member;
}

/*
 * While a thread is idle and the queue is empty, jobs that share one or that wait for the daemon's
 * memory move, the youngest first.
 */
static void balance(struct cluster *cluster, const struct census *census, double now)
{
    if (census->offered || census->moving)
        return;
    struct posting *posting = TAILQ_LAST(&cluster->postings, postings);
    while (posting && !(may_move(posting, now) && is_crowded(posting, census) &&
                        has_better_place(posting, census)))
        posting = TAILQ_PREV(posting, postings, link);
    if (!posting)
        return;
    if (posting->member) {
        attempt_recall(posting);
        job_advance(posting->job);
    } else if (posting->job->phase == JOB_PARKED) {
        posting_set_state(posting, POSTING_RESTING);
        job_advance(posting->job);
    } else {
        posting_set_state(posting, POSTING_RESTING);
        scheduler_remove(&cluster->service->scheduler, &posting->job->claim);
        training_park(posting->job, false);
    }
}

static void arrange(uv_timer_t *timer)
{
    struct cluster *cluster = timer->data;
    if (TAILQ_EMPTY(&cluster->postings) || cluster->service->stopping)
        return;
    (void)uv_timer_start(timer, arrange, TICK_MILLISECONDS, 0);
    double now = clock_seconds();
    for (struct posting *posting = TAILQ_FIRST(&cluster->postings); posting;
         posting = TAILQ_NEXT(posting, link))
        attempt_check_time(posting, now);
    struct census census = take_census(cluster);
    for (struct posting *posting = TAILQ_FIRST(&cluster->postings); posting;
         posting = TAILQ_NEXT(posting, link))
        if (posting_is_queued(posting) && !posting->job->held)
            place(posting, &census);
    balance(cluster, &census, now);
    tdestroy(census.sweeps, leave_alone);
}

void placement_soon(struct cluster *cluster)
{
    (void)uv_timer_start(&cluster->timer, arrange, 0, 0);
}
