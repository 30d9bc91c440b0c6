/* A job as the database holds it. */
#ifndef DESCENTD_JOBS_RECORD_H
#define DESCENTD_JOBS_RECORD_H

#include "api/job.h"
#include "server/jobs/platform.h"
#include "server/store/db.h"
#include "server/store/id.h"

struct job_file {
    struct file_name name;
    uint64_t size;
};

/* Which epoch a model is from, and how it did. */
struct model_origin {
    uint64_t epoch;
    struct metrics metrics;
};

struct record {
    uint64_t number; /* its row; it rises with each job */
    char id[ID_SIZE];
    enum job_status status;
    struct job_request request;

    /* The rest is the row's `state`. */
    double created_at, started_at, finished_at;
    uint64_t trainer_events, event_bytes;        /* in the log */
    struct job_file model, checkpoint, fallback; /* the last is the checkpoint before */
    uint64_t checkpoint_step;
    uint64_t told_epoch; /* the best in its stream, which after a crash is ahead of its model */
    uint64_t attempts;   /* starts with neither a clean stop nor progress between them */
    struct platform platform;         /* that it last ran on */
    struct model_origin model_origin; /* of the file, which may be behind `train` */
    bool has_trained;
    struct train_status train;
    struct notices notices;
    struct report report;
    struct error error;
};

#define RECORD_SELECT "SELECT number, id, status, config, state FROM jobs "
#define RECORD_IS_UNFINISHED "status IN ('queued', 'running', 'paused')"

/*
 * From a row of RECORD_SELECT. A damaged one reads as a job that failed with ERR_DAMAGED. Free the
 * record also after a failure.
 */
void record_read(struct record *record, struct db *db, sqlite3_stmt *row);
/* Refuses an unknown id. */
void record_find(struct record *record, struct db *db, const char *id);
void record_free(struct record *record);

void record_put_state(const struct record *record, struct bytes *out);

/* Makes the record speak of its stored model, for when a newer one in memory is gone. */
void record_fall_back(struct record *record);

/* `status` may be behind the record's own, and hides what only a later one would show. */
struct job_view record_view(const struct record *record, enum job_status status);

void refuse_unknown_job(struct db *db, const char *id);

/* Seconds since 1970. */
double unix_now(void);

#endif
