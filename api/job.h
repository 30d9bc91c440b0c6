/* The job resource. */
#ifndef DESCENT_API_JOB_H
#define DESCENT_API_JOB_H

#include "api/job_request.h"

enum job_status {
    JOB_QUEUED,
    JOB_RUNNING,
    JOB_PAUSED,
    JOB_SUCCEEDED,
    JOB_FAILED,
    JOB_CANCELLED,
    JOB_STATUS_COUNT,
};

/* Ends with NULL. */
extern const char *const job_status_names[JOB_STATUS_COUNT + 1];

static inline bool job_status_is_final(enum job_status status)
{
    return status >= JOB_SUCCEEDED;
}

#define JOB_REASON_PRUNED "pruned"

/* What is shown of a job. All of it is borrowed. */
struct job_view {
    const char *id;
    enum job_status status;
    const struct job_request *request; /* resolved */
    const struct train_status *train;  /* NULL before the first slice */
    const struct notices *notices;     /* may be NULL */
    const struct report *report;       /* NULL unless it succeeded */
    const struct error *error;         /* NULL unless it failed */
    bool pruned;                       /* it is a trial, and was cancelled for that */
    const char *worker;                /* that has it or ended it; may be NULL */
    uint64_t attempt;                  /* how often workers have claimed it */
    uint64_t bytes;
    double created_at, started_at, finished_at; /* Unix seconds; 0 until it happens */
};

/* For a job that the clock stopped, `config` has the step it reached in place of `max_seconds`. */
json_t *job_json(const struct job_view *job);

/* {"epoch", "epochs", "fraction", "eta_seconds"} */
json_t *job_progress_json(const struct job_view *job);
/* {"best_epoch", "metrics", "error", "reason"}, each null until there is one. */
json_t *job_outcome_json(const struct job_view *job);

#endif
