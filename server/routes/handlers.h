/* The steps that the route table names, and those that routes share, by the file that has them. */
#ifndef DESCENTD_ROUTES_HANDLERS_H
#define DESCENTD_ROUTES_HANDLERS_H

#include "server/http/request.h"

/* about.c */
request_step health_get, openapi_get, optimizers_get, schedules_get;

/* aliases.c */
request_step alias_put, alias_get, alias_delete, aliases_list;
/* On the loop. If the allocated `*name` is an alias, replaces it with its job's id. */
enum error_code job_id_resolve(const struct request *request, char **name, struct error *err);

/* answers.c */
request_answered answer_ok, answer_no_content;
/* Replies with the answer's JSON. */
void reply_answer(struct request *request, unsigned status, const struct answer *answer);
/* Sets Location to a resource of `collection`, such as "jobs". */
void reply_location(struct request *request, const char *collection, const char *id);

/* dashboard.c */
request_step dashboard_get;

/* datasets.c */
request_step dataset_prepare, datasets_post, dataset_get, dataset_delete, datasets_list;
/* These take the dataset's options from the names in the query that start with `prefix`. */
enum error_code dataset_start_reading(struct request *request, const char *prefix, bool final,
                                      struct error *err);
enum error_code dataset_take(struct request *request, const char *prefix, struct upload **upload,
                             struct error *err);

/* events.c */
request_step job_events_get, events_get;
enum error_code events_check_options(struct request *request, struct error *err);
enum error_code events_of_job(struct request *request, const char *id, struct error *err);
enum error_code events_of_sweep(struct request *request, const char *id, struct error *err);
/* Refuses a `sweep` that is empty, repeated or beside `jobs`. */
enum error_code sweep_id_check(const struct form *form, struct error *err);
/* The ids in every `jobs` of the form, split at commas. The caller frees them, also on failure. */
enum error_code job_ids_read(const struct form *form, size_t most, struct names *ids,
                             struct error *err);

/* jobs.c */
request_step jobs_post, job_get, job_cancel, job_pause, job_resume, job_delete, jobs_list;

/* metrics.c */
request_step metrics_get;

/* models.c */
request_step model_get;

/* predictions.c */
request_step predict_prepare, evaluate_prepare, inquiry_post;

/* rows.c */
request_step dataset_rows_get;

/* submit.c */
enum submission_kind {
    SUBMIT_JOB,
    SUBMIT_SWEEP,
    SUBMIT_EITHER, /* a job, which `compare` or `space` among its fields makes a sweep */
};
/* Creates what the body describes; `next` gets it once it is stored. */
enum error_code work_submit(struct request *request, enum submission_kind kind,
                            request_answered *next, struct error *err);

/* sweeps.c */
request_step sweeps_post, sweep_get, sweep_cancel, sweep_delete, sweeps_list;

/* tickets.c */
request_step tickets_post;

/* train.c */
request_step train_prepare, train_post;

/* work.c */
enum work_kind { WORK_JOB, WORK_SWEEP };
/* Sets Location to the job or the sweep of the answer. */
void work_locate(struct request *request, const struct answer *answer);
/* For one that was just created: these reply with a 202, or once it has ended. */
request_answered work_announce, work_await;
/* Replies with the one that the path names; with `wait`, once it has ended. */
enum error_code work_get(struct request *request, enum work_kind kind, struct error *err);

/* workers.c */
request_step workers_list, worker_prepare, workers_post, claim_post, bulletin_prepare,
    bulletin_post, file_get;

#endif
