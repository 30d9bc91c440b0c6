/* A job as the database holds it. */
#ifndef DESCENTD_JOBS_RECORD_H
#define DESCENTD_JOBS_RECORD_H

#include "api/job.h"
#include "server/jobs/platform.h"
#include "server/store/db.h"
#include "server/store/id.h"

enum { WORKER_ID_SIZE = 48 };

struct job_file {
    struct file_name name;
    uint64_t size;
};

/* Which epoch a model is from, and how it did. */
struct model_origin {
    uint64_t epoch;
    struct metrics metrics;
};

/* Why its sweep ended a trial. */
enum trial_fate { FATE_NONE, FATE_PRUNED, FATE_SWEEP_CANCELLED };

struct trial_record {
    struct trial results;  /* but for `ended` */
    double val_loss, loss; /* of the epoch that gave its score */
    uint8_t fate;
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
    uint64_t checkpoint_step;                    /* its `steps_taken` */
    struct file_name from_file; /* the last checkpoint of the job that it continues */
    uint64_t told_epoch; /* the best in its stream, which after a crash is ahead of its model */
    uint64_t attempts;   /* starts with neither a clean stop nor progress between them */
    uint64_t claims, workers_lost;    /* by workers; the first numbers their attempts */
    char worker[WORKER_ID_SIZE];      /* that has it or ended it, or empty */
    struct platform platform;         /* that it last ran on */
    struct model_origin model_origin; /* of the file, which may be behind `train` */
    bool has_trained;
    struct train_status train;
    struct notices notices;
    struct report report;
    struct error error;
    struct trial_record trial; /* if its id is a trial's */
};

#define RECORD_SELECT "SELECT number, id, status, config, state FROM jobs "
#define RECORD_IS_UNFINISHED "status IN ('queued', 'running', 'paused')"

/*
 * From a row of RECORD_SELECT. A damaged one reads as a job that failed with ERR_DAMAGED. Free the
 * record also after a failure.
 */
void record_read(struct record *record, struct db *db, sqlite3_stmt *row);
/* The same, sooner and without its request. */
void record_read_state(struct record *record, struct db *db, sqlite3_stmt *row);
/* Refuses an unknown id. */
void record_find(struct record *record, struct db *db, const char *id);
void record_free(struct record *record);

void record_put_state(const struct record *record, struct bytes *out);

/* Parts of that layout. When reading, code_length allocates; it gives the items to code. */
void code_flag(struct codec *codec, bool *flag);
size_t code_length(struct codec *codec, void *array_address, size_t count, size_t size);
void code_notices(struct codec *codec, struct notices *notices);
void code_report(struct codec *codec, struct report *report);
void code_error(struct codec *codec, struct error *error);

/* False if there is no room. Free the copy either way. */
bool report_copy(struct report *copy, const struct report *report);

/* Makes the record speak of its stored model, for when a newer one in memory is gone. */
void record_fall_back(struct record *record);

/* `status` may be behind the record's own, and hides what only a later one would show. */
struct job_view record_view(const struct record *record, enum job_status status);

void refuse_unknown_job(struct db *db, const char *id);

#endif
