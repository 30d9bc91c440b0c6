/* A sweep as the database holds it: a row of its own, and what its trials' rows say. */
#ifndef DESCENTD_JOBS_SWEEP_RECORD_H
#define DESCENTD_JOBS_SWEEP_RECORD_H

#include "api/sweep.h"
#include "api/sweep_id.h"
#include "server/jobs/record.h"

struct sweep_record {
    struct sweep_id id;
    enum job_status status; /* JOB_RUNNING until it ends */
    struct sweep_request request;
    double created_at, finished_at;
    struct error error;

    /* With room for all that it plans. */
    struct trial *trials;
    struct trial_view *views;
    size_t count;
    bool cancelled; /* that was asked for, whether or not it has ended since */
};

#define SWEEP_SELECT "SELECT number, id, status, config, state FROM sweeps "
#define SWEEP_IS_UNFINISHED "status = 'running'"
/* A condition on jobs, for the sweep whose id is this parameter. */
#define IS_TRIAL_OF(parameter) "id BETWEEN " parameter " || '-000' AND " parameter " || '-999'"

/* For the trials of its request. */
bool sweep_record_make_room(struct sweep_record *record);
/* From a row of SWEEP_SELECT. Free the record also after a failure. */
void sweep_record_read(struct sweep_record *record, struct db *db, sqlite3_stmt *row);
void sweep_record_free(struct sweep_record *record);

void sweep_record_put_state(const struct sweep_record *record, struct bytes *out);

/* Takes in what a trial's record says. `status` is the one to show. */
void sweep_record_note(struct sweep_record *record, const struct record *trial,
                       enum job_status status);

struct sweep_view sweep_record_view(const struct sweep_record *record);

/* In a write that would delete this job or dataset. */
void sweep_refuse_if_needed(struct db *db, const char *id);
void refuse_unknown_sweep(struct db *db, const char *id);

#endif
