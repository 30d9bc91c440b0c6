/*
 * A sweep that has not ended, as the loop holds it. All that it has learned is in its trials'
 * records, and all that it decides follows from those, so after a crash it decides the same again.
 */
#ifndef DESCENTD_JOBS_SWEEP_H
#define DESCENTD_JOBS_SWEEP_H

#include "server/jobs/enrolment.h"
#include "server/jobs/sweep_record.h"

struct sweep {
    struct errand errand; /* it has one away at most */
    enum { SWEEP_IDLE, SWEEP_ENROLLING, SWEEP_ENDING, SWEEP_STALLED } phase;
    struct service *service;
    TAILQ_ENTRY(sweep) link;
    struct sweep_record record;

    struct job **jobs; /* by trial; NULL for one that is yet to come or has left memory */
    size_t n_jobs;
    struct claim_group claims;

    /* Held from one trial to the next. */
    struct job_request sample; /* a trial's job, for its datasets */
    struct inputs inputs;
    struct sharer sharer; /* of the features that the last trial to end had */
    struct job_request shared_for;
    struct features *last_features; /* once it has ended, until they are released */

    struct enrolment *batch; /* the trials from `record.count` on, on their way to the disk */
    size_t n_batch;
    enum job_status outcome; /* while it is ending */
    struct bytes state;
    unsigned failures; /* of writes, since one went through */

    uint64_t events_after; /* a seq before all of its own */
    double here_since;
    size_t ended_before;
    bool restored; /* and none of its trials has got any further since */

    struct orders orders; /* answered when it ends, which is soon */
    struct orders waits;
    struct listeners listeners;
};

/* sweep.c: the life cycle. */

/* Takes `record`, also if there is no room, which gives NULL. */
struct sweep *sweep_create(struct service *service, struct sweep_record *record);
/* None of its errands is away. Best done off the loop. */
void sweep_free(struct sweep *sweep);
/* Lets its id find it. */
void sweep_register(struct sweep *sweep);
struct sweep *sweep_find(const struct service *service, const char *id);
struct sweep_view sweep_view(struct sweep *sweep);

/* Sets `sample` and opens `inputs`, whose errand gets any error. */
void sweep_open(struct sweep *sweep, errand_done *done, void *context);
/* Judges the trials that are held, and then starts more or ends. */
void sweep_advance(struct sweep *sweep);
/* Its write has failed, and is tried again later. */
void sweep_stall(struct sweep *sweep);

/* After the jobs are restored and before any is advanced. */
void sweeps_restore(struct service *service, struct db *db);
/* Also those that are stalled. Once the service is stopping, it ends their waits. */
void sweeps_advance(struct service *service);
void sweeps_free(struct service *service);

/* sweep_batch.c */

/* Starts every trial that can be proposed and has a place, if there is one. */
void sweep_enrol_trials(struct sweep *sweep);

/* sweep_calls.c */

/* Answers these with the sweep, or refuses a cancel that came too late. */
void sweep_answer_orders(struct sweep *sweep, struct orders *orders);
void sweep_refuse_waits(struct sweep *sweep);
void answer_sweep(struct caller caller, struct sweep *sweep);
/* In a write, as job_remove. Afterwards, on the loop, forget its models. */
void sweep_remove(struct db *db, const char *id);
void sweep_forget_models(struct service *service, const char *id);

/* trial.c: a sweep's dealings with a job. */

void trial_join(struct job *job, struct sweep *sweep);
/* Lets one that is held go on, prunes it, or leaves it to wait. */
void trial_judge(struct job *job);
/* Ends it as cancelled, unless it is ending already. */
void trial_stop(struct job *job, enum trial_fate fate);

#endif
