/*
 * --memory. Older jobs have first call on it. A younger one may use what they leave, and gives that
 * back, by way of a checkpoint, as soon as doing so lets an older one run. So no job starves, and
 * none waits behind a larger one while there is room for it.
 */
#ifndef DESCENTD_JOBS_ADMISSION_H
#define DESCENTD_JOBS_ADMISSION_H

#include "server/jobs/service.h"

#include <sys/queue.h>

struct job;

/* A job's part. Starts as {0}. */
struct reservation {
    struct commons *commons; /* the features that it shares; NULL unless it asks for memory */
    TAILQ_ENTRY(reservation) link;
    bool due;  /* it fits beside the older jobs that are due */
    bool held; /* it has the memory */
    bool told; /* that it waits */
};

struct admission {
    uint64_t held; /* bytes */
    LIST_HEAD(all_commons, commons) commons;
    uv_timer_t review;
};

void admission_init(struct service *service);
/* Every job has left. The loop's next turn finishes it. */
void admission_close(struct service *service);

/* On any thread. Refuses a resolved job that could not run even alone. */
enum error_code admission_check(const struct service *service, const struct train_config *config,
                                struct error *err);

/* What a resolved job is reckoned to need, with its features or without. */
uint64_t admission_bytes(const struct train_config *config, bool with_features);
/* Whether it fits beside the jobs that hold memory now. */
bool admission_has_room(const struct job *job);

/* For a parked job that is to run: whether it may. If not, it is advanced when that changes. */
bool admission_enter(struct job *job);
/* Whether it is to park, for an older job's sake. */
bool admission_is_revoked(const struct job *job);
/* It is parked, and asks for no memory. */
void admission_leave(struct job *job);

#endif
