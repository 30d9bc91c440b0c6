/* What the files of the daemon's side share. It belongs to the loop's thread. */
#ifndef DESCENTD_CLUSTER_STATE_H
#define DESCENTD_CLUSTER_STATE_H

#include "server/cluster/cluster.h"
#include "server/cluster/relay.h"
#include "server/cluster/shelf.h"
#include "server/jobs/job.h"

enum { MAX_LOST_WORKERS = 3 };

/* A worker that JetStream knows of, or that has just claimed a job. */
struct member {
    TAILQ_ENTRY(member) link;
    struct worker_info info;
    double joined_at;  /* Unix seconds */
    double trusted_to; /* a survey that began before this need not have it */
    LIST_HEAD(claimed_postings, posting) postings; /* that it has claimed */
    unsigned load; /* its jobs that want a thread, as placement last counted them */
};

enum posting_state {
    POSTING_RESTING,  /* the job is parked, or about to be */
    POSTING_WAITING,  /* for placement */
    POSTING_HOME,     /* on the daemon's own threads */
    POSTING_OFFERED,  /* in the queue */
    POSTING_GRANTING, /* claimed, and the claim is still to be answered */
    POSTING_LEASED,
    POSTING_RETURNED, /* its worker has sent it back */
};

/* Where a job is. Times are on clock_seconds. */
struct posting {
    struct cluster *cluster;
    struct job *job;
    TAILQ_ENTRY(posting) link;
    enum posting_state state;
    double since; /* that it has been in this state */
    bool told_of_memory;
    char blamed[MAX_LOST_WORKERS][WORKER_ID_SIZE]; /* workers that it is thought to have killed */

    /* Its latest attempt. */
    struct directive directive; /* as it was last told */
    struct member *member;
    LIST_ENTRY(posting) member_link;
    uint64_t deliveries, applied;
    struct caller claimant;
    TAILQ_HEAD(bulletins, bulletin) inbox; /* by number */
    double gap_since, recalled_at;         /* 0 unless a bulletin is missing, or it is recalled */
};

struct cluster {
    struct elsewhere elsewhere; /* first, so that either address gives the other */
    struct service *service;
    struct relay *relay;
    struct shelf shelf;
    struct welcome welcome;
    uv_timer_t timer;

    TAILQ_HEAD(postings, posting) postings; /* the oldest first */
    TAILQ_HEAD(roster, member) members;
    bool connected;

    struct {
        uint64_t claims, lost, fenced, by_nats, by_http;
    } counts;
};

static inline bool posting_is_claimed(const struct posting *posting)
{
    return posting->state == POSTING_GRANTING || posting->state == POSTING_LEASED;
}

static inline bool posting_is_queued(const struct posting *posting)
{
    return posting->state == POSTING_WAITING || posting->state == POSTING_OFFERED;
}

/* attempt.c: a job on a worker. */

void posting_set_state(struct posting *posting, enum posting_state state);
void attempt_offer(struct posting *posting);
/* These two are the job's `collect` and `steer`. */
void attempt_collect(struct job *job);
bool attempt_steer(struct job *job, bool resting);
/* Asks its worker to send the job back. One that has told of nothing yet is just taken back. */
void attempt_recall(struct posting *posting);
/* Its worker is gone. The caller advances the job. */
void attempt_lose(struct posting *posting);
/* Ends it if it has waited too long for its worker. */
void attempt_check_time(struct posting *posting, double now);
/* The worker is alive, so no job has killed it. */
void attempts_pardon(struct cluster *cluster, const char *worker);
void attempt_hear(void *context, struct bulletin *bulletin);
void attempt_fail(struct service *service, const struct fence *fence, const struct error *error);
void attempt_clear(struct posting *posting);

/* placement.c: which job goes where. */

void placement_soon(struct cluster *cluster);

/* roster.c: the workers. */

/* NULL if there is no room. */
struct member *roster_admit(struct cluster *cluster, const struct worker_info *info);
/* Whether the job fits in the worker's memory, beside those that it has. */
bool roster_has_memory(const struct member *member, const struct posting *posting);
void roster_update(void *context, const struct survey *survey);
void roster_clear(struct cluster *cluster);

#endif
