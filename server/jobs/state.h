/* All that the service holds in memory. It belongs to the loop's thread. */
#ifndef DESCENTD_JOBS_STATE_H
#define DESCENTD_JOBS_STATE_H

#include "server/jobs/admission.h"
#include "server/jobs/aliases.h"
#include "server/jobs/cache.h"
#include "server/jobs/event_log.h"
#include "server/jobs/listeners.h"
#include "server/jobs/retention.h"
#include "server/jobs/scheduler.h"
#include "server/jobs/share.h"
#include "server/store/store.h"

TAILQ_HEAD(jobs, job);

struct service {
    uv_loop_t *loop;
    struct store *store;
    const struct directory *directory;
    struct crew *crew;
    uint8_t secret[SECRET_SIZE];
    struct service_limits limits;
    struct platform platform;
    bool stopping;

    /* The jobs that have not ended, oldest first and in a search tree by id. */
    struct jobs jobs;
    void *jobs_by_id;
    size_t n_jobs, n_submissions;       /* the second are on their way to the first */
    uint64_t changes[JOB_STATUS_COUNT]; /* to each status, since the start */
    TAILQ_HEAD(sweeps, sweep) sweeps;   /* likewise, oldest first */
    struct scheduler scheduler;
    struct admission admission;
    struct shares shares;
    uv_timer_t retry; /* of writes that failed */

    struct tail tail;
    struct listeners listeners; /* those who follow every job */
    struct cache tables, models;
    struct aliases aliases;
    struct retention retention;
};

#endif
