/*
 * Jobs and datasets, as the routes see them. Everything here is called on the loop's thread and
 * never waits for the disk, unless it says otherwise. Arguments are copied or taken at once.
 */
#ifndef DESCENTD_JOBS_SERVICE_H
#define DESCENTD_JOBS_SERVICE_H

#include "api/form.h"
#include "api/sweep.h"

#include <uv.h>

struct service;
struct crew;
struct upload;
struct cursor;
struct elsewhere;
struct idempotency;

/* Borrowed for the length of the callback. Each call says which members it sets. */
struct answer {
    const struct error *error; /* NULL on success; if it is set, nothing else is */
    struct bytes *json;        /* a resource or a page; take it by leaving {0} in its place */
    const char *id;
    bool created;
    const struct job_view *job;
    const struct sweep_view *sweep;
    struct model *model;   /* retain it to keep it */
    struct table *table;   /* likewise */
    struct upload *upload; /* the callback's to free */
    struct cursor *cursor; /* the callback's to close */
};

/* `done` runs exactly once, on the loop; an answer from memory comes before the call returns. */
struct caller {
    void (*done)(void *context, const struct answer *answer);
    void *context;
};

/* After the first, 0 is no limit. */
struct service_limits {
    struct elsewhere *elsewhere; /* takes some or all of the jobs; may be NULL */
    unsigned threads;            /* that training takes of libuv's pool, which must have more */
    unsigned cores;              /* that the crew is made for, if that is more */
    uint64_t memory, min_free;   /* bytes */
    size_t max_queued;           /* jobs that have not ended */
    uint64_t retain;             /* seconds */
};

/*
 * Creates and locks the data directory, and goes on with unfinished jobs once the loop runs. It
 * waits for the disk.
 */
enum error_code service_open(uv_loop_t *loop, const char *directory,
                             const struct service_limits *limits, struct service **service,
                             struct error *err);
/*
 * Checkpoints the running jobs, starts no more slices and ends every wait with an error. Other
 * calls are still served. An idle service does not keep the loop alive, so uv_run returns when all
 * is stored.
 */
void service_stop(struct service *service);
/* After service_stop and the return of uv_run, with every cursor closed and every upload freed. */
void service_close(struct service *service);

enum { SECRET_SIZE = 32 };

/* Random bytes that last as long as the data directory, for signing tickets. */
const uint8_t *service_secret(const struct service *service);
/* The helpers that training uses, for other work to borrow. */
struct crew *service_crew(const struct service *service);
/* Refuses new work while there are --max-queued jobs, or the disk is below --min-free. */
enum error_code service_check_room(const struct service *service, struct error *err);
/* Refuses to store `coming` more bytes if that leaves less than --min-free. */
enum error_code service_check_disk(const struct service *service, uint64_t coming,
                                   struct error *err);
/* The kernel knows it without asking the disk. UINT64_MAX if the file system does not say. */
uint64_t service_free_disk(const struct service *service);
/* Appends its part of /metrics. */
void service_write_series(const struct service *service, struct bytes *out);

/* Jobs. Calls that answer with a job set `id`, `job` and `json`. */

/*
 * Takes `request` and `upload`, which is NULL or finished and named by `request->dataset`. The
 * upload and the job are stored together or not at all. A repeat of `once` gets its first job.
 */
void service_submit(struct service *service, struct job_request *request, struct upload *upload,
                    const struct idempotency *once, struct caller caller);
void service_get_job(struct service *service, const char *id, struct caller caller);
/* Answers when the job has ended, however it did. */
void service_wait_job(struct service *service, const char *id, struct caller caller);
/* Ends at once, with an error, a wait for a job that has not ended. */
void service_abandon_wait(struct service *service, const char *id, const void *context);
/* These answer once the change is stored. Asking for what is so already succeeds. */
void service_cancel_job(struct service *service, const char *id, struct caller caller);
void service_pause_job(struct service *service, const char *id, struct caller caller);
void service_resume_job(struct service *service, const char *id, struct caller caller);
/* Sets nothing. A job that has not ended, or that has an alias, is ERR_WRONG_STATE. */
void service_delete_job(struct service *service, const char *id, struct caller caller);
/* Sets `model`, the kept model so far. Before there is one, ERR_WRONG_STATE. */
void service_get_model(struct service *service, const char *id, struct caller caller);

enum { DEFAULT_PAGE_SIZE = 100, MAX_PAGE_SIZE = 1000 };

/* Sets `json`. It reads `limit`, `after`, `status`, `dataset` and `sweep` from `query`. */
void service_list_jobs(struct service *service, const struct form *query, struct caller caller);

/* Sweeps, as for jobs. Calls that answer with a sweep set `id`, `sweep` and `json`. */

void service_submit_sweep(struct service *service, struct sweep_request *request,
                          struct upload *upload, const struct idempotency *once,
                          struct caller caller);
void service_get_sweep(struct service *service, const char *id, struct caller caller);
/* Its `json` is that of sweep_outcome_json. */
void service_get_sweep_outcome(struct service *service, const char *id, struct caller caller);
void service_wait_sweep(struct service *service, const char *id, struct caller caller);
void service_abandon_sweep_wait(struct service *service, const char *id, const void *context);
/* Answers once it and all its trials have ended. */
void service_cancel_sweep(struct service *service, const char *id, struct caller caller);
/* With its trials, or if one of them cannot be deleted, not at all. */
void service_delete_sweep(struct service *service, const char *id, struct caller caller);
void service_list_sweeps(struct service *service, const struct form *query, struct caller caller);

/* Aliases. Calls that answer with one, or with a page of them, set `json`. */

/* The id of the job that `name` is an alias of, borrowed until the loop goes on; else `name`. */
const char *service_job_id(const struct service *service, const char *name);
/* `job` may be an alias itself. */
void service_put_alias(struct service *service, const char *name, const char *job,
                       struct caller caller);
void service_get_alias(struct service *service, const char *name, struct caller caller);
void service_delete_alias(struct service *service, const char *name, struct caller caller);
/* It reads `limit` and `after` from `query`. */
void service_list_aliases(struct service *service, const struct form *query, struct caller caller);

/* Datasets. */

/* Takes a finished `upload`. Sets `id`, `json`, and `created` unless it was stored already. */
void service_add_dataset(struct service *service, struct upload *upload, struct caller caller);
/* Sets `upload` to one that has this dataset's source, digest and name, and no table yet. */
void service_reread_dataset(struct service *service, const char *id, struct caller caller);
/* Sets `id` and `json`. */
void service_get_dataset(struct service *service, const char *id, struct caller caller);
/* Sets `table`. */
void service_get_table(struct service *service, const char *id, struct caller caller);
/* Sets nothing. A dataset that an unfinished job needs is ERR_WRONG_STATE. */
void service_delete_dataset(struct service *service, const char *id, struct caller caller);
/* Sets `json`. It reads `limit` and `after` from `query`. */
void service_list_datasets(struct service *service, const struct form *query, struct caller caller);

#endif
