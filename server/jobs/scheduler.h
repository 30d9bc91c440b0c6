/* Decides, between slices, which job runs next and on how many threads. */
#ifndef DESCENTD_JOBS_SCHEDULER_H
#define DESCENTD_JOBS_SCHEDULER_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/queue.h>

/* A job's claim to the threads. Its owner sets the first three between turns. */
struct claim {
    double served;             /* thread-seconds so far */
    double remaining;          /* seconds that its plan has left; 0 or NaN if unknown */
    unsigned wanted;           /* threads that the next turn could use; at least 1 */
    struct claim_group *group; /* or NULL; set, like `rank`, before the claim is first added */
    size_t rank;               /* in its group, the lowest goes first */

    unsigned granted; /* 0 unless it is having its turn */
    bool waiting;
    double charged; /* the part of `served` that its group has counted */
    TAILQ_ENTRY(claim) link;
};

TAILQ_HEAD(claims, claim);

/* Claims that contend as one, as a sweep's trials do. */
struct claim_group {
    struct claim whole; /* the sum of its members; it waits while any of them does */
    struct claims waiting;
};

void claim_group_init(struct claim_group *group);

struct scheduler {
    unsigned threads, idle;
    struct claims waiting, running; /* a group is in one of them, in place of its members */
    size_t contenders;              /* in both lists */
    bool shortest_next;
};

void scheduler_init(struct scheduler *scheduler, unsigned threads);

/* Puts a claim at the back of the queue, unless it is in it already. */
void scheduler_add(struct scheduler *scheduler, struct claim *claim);
/* Takes it out of the queue, or ends its turn, or does nothing. */
void scheduler_remove(struct scheduler *scheduler, struct claim *claim);
/* Starts the next turn. NULL if no claim waits or no thread is free for one. */
struct claim *scheduler_next(struct scheduler *scheduler);

#endif
