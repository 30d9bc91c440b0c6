#include "api/job.h"

#include "api/problem.h"
#include "api/results.h"
#include "api/sweep_id.h"

#include <math.h>

const char *const job_status_names[JOB_STATUS_COUNT + 1] = {
    [JOB_QUEUED] = "queued",       [JOB_RUNNING] = "running", [JOB_PAUSED] = "paused",
    [JOB_SUCCEEDED] = "succeeded", [JOB_FAILED] = "failed",   [JOB_CANCELLED] = "cancelled",
};

/* The job's training status, or a blank one if it has not got as far as having rows. */
static const struct train_status *train_of(const struct job_view *job)
{
    static const struct train_status blank = {.initial_loss = NAN, .eta_seconds = NAN};
    return job->train && job->train->fitted ? job->train : &blank;
}

/* A clock would stop a second run somewhere else, and a step does not. */
static json_t *config_json(const struct job_view *job)
{
    const struct train_status *train = train_of(job);
    struct job_request request = *job->request;
    if (!request.dataset)
        return json_null(); /* its record is damaged */
    if (train->stopped_by_clock) {
        request.config.max_seconds = 0;
        request.config.max_steps = train->step;
        if (train->step == 0)
            request.config.epochs = 0;
    }
    return job_request_json(&request);
}

json_t *job_progress_json(const struct job_view *job)
{
    const struct train_status *train = train_of(job);
    bool succeeded = job->status == JOB_SUCCEEDED;
    double eta_seconds = job->status == JOB_RUNNING ? train->eta_seconds : NAN;
    return json_pack("{sI sI sf so}", "epoch", (json_int_t)train->epoch, "epochs",
                     (json_int_t)job->request->config.epochs, "fraction",
                     succeeded ? 1 : train->fraction, "eta_seconds",
                     json_finite(succeeded ? 0 : eta_seconds));
}

static json_t *kept_metrics_json(const struct job_view *job)
{
    if (job->report)
        return report_metrics_json(job->report);
    const struct train_status *train = train_of(job);
    return train->best_epoch && train->validation_rows ? metrics_json(&train->kept_metrics)
                                                       : json_null();
}

json_t *job_outcome_json(const struct job_view *job)
{
    uint64_t best_epoch = train_of(job)->best_epoch;
    return json_pack("{so so so ss?}", "best_epoch",
                     job->report || best_epoch ? json_integer((json_int_t)best_epoch) : json_null(),
                     "metrics", kept_metrics_json(job), "error",
                     job->error ? error_json(job->error) : json_null(), "reason",
                     job->pruned ? JOB_REASON_PRUNED : NULL);
}

static json_t *rows_json(const struct train_status *train)
{
    if (!train->fitted)
        return json_null();
    return json_pack("{sI sI sI}", "train", (json_int_t)train->train_rows, "validation",
                     (json_int_t)train->validation_rows, "dropped",
                     (json_int_t)train->dropped_rows);
}

json_t *job_json(const struct job_view *job)
{
    const struct train_status *train = train_of(job);
    json_t *json = json_pack("{ss ss? ss}", "id", job->id, "name", job->request->name, "status",
                             job_status_names[job->status]);
    json = json_with(json, "sweep",
                     id_is_trial(job->id) ? json_string(sweep_id_of(job->id).text) : json_null());
    json = json_with(json, "config", config_json(job));
    json = json_with(json, "progress", job_progress_json(job));
    json = json_with(json, "rows", rows_json(train));
    json = json_with(json, "notices", notices_json(job->notices));
    json = json_with(json, "initial_loss", json_finite(train->initial_loss));
    json = json_with_members(json, job_outcome_json(job));
    json =
        json_with(json, "baseline", train->fitted ? metrics_json(&train->baseline) : json_null());
    json = json_with(json, "train_seconds", json_finite(train->seconds));
    json = json_with_members(
        json, json_pack("{ss? sI}", "worker", job->worker, "attempt", (json_int_t)job->attempt));
    json = json_with(json, "bytes", json_integer((json_int_t)job->bytes));
    json = json_with(json, "created_at", json_time(job->created_at));
    json = json_with(json, "started_at", json_time(job->started_at));
    return json_with(json, "finished_at", json_time(job->finished_at));
}
