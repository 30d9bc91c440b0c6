/* The sweep resource. */
#ifndef DESCENT_API_SWEEP_H
#define DESCENT_API_SWEEP_H

#include "api/job.h"
#include "api/sweep_request.h"

/* What a sweep shows of a trial. */
struct trial_view {
    bool exists; /* false once it is deleted */
    enum job_status status;
    bool pruned;
    enum error_code error_code;
    json_t *params;         /* NULL to have them worked out */
    double val_loss, loss;  /* at the epoch that is its score; NaN if there is none */
    struct metrics metrics; /* of its kept model */
    uint64_t epochs, bytes;
    double fraction, seconds, started_at;
};

/* All of it is borrowed. */
struct sweep_view {
    const char *id;
    enum job_status status;
    const struct sweep_request *request; /* resolved */
    const struct trial *trials;
    const struct trial_view *views;
    size_t count;              /* of both */
    const struct error *error; /* NULL unless it failed */
    double created_at, finished_at;

    /* For its pace: how long this daemon has run it, and the trials that had ended before. */
    double seconds_here;
    size_t ended_before;
};

/* A `brief` one, for a list, has no history and only the top of its leaderboard. */
json_t *sweep_json(const struct sweep_view *sweep, bool brief);
/* What a list shows of one whose record cannot be read. */
json_t *sweep_damaged_json(const char *id, const struct error *error);
/* {"sweep", "status", "best", "leaderboard", "error"}: what ends its stream. */
json_t *sweep_outcome_json(const struct sweep_view *sweep);

/* An outcome as a sentence and a table, with no last line break. */
void sweep_write_text(struct bytes *out, const json_t *outcome);

#endif
