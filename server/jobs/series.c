/* What is told of jobs: a line in the log for each change, and their part in /metrics. */
#include "api/prometheus.h"
#include "server/jobs/job.h"
#include "server/log.h"

void job_note_change(struct job *job)
{
    const struct record *record = &job->record;
    bool failed = record->status == JOB_FAILED;
    job->service->changes[record->status]++;
    LOG_EVENT(LOG_LEVEL_INFO, "job", LOG_TEXT("job", record->id),
              LOG_TEXT("status", job_status_names[record->status]),
              LOG_NUMBER("epoch", record->train.epoch),
              LOG_TEXT("code", failed ? error_code_name(record->error.code) : NULL),
              LOG_TEXT("message", failed ? record->error.message : NULL));
}

static void put_jobs(const struct service *service, struct bytes *out)
{
    size_t counts[JOB_STATUS_COUNT] = {0};
    for (const struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link))
        counts[job->shown]++;
    struct series jobs = series_gauge(out, "descentd_jobs", "Jobs that have not ended.");
    for (enum job_status status = JOB_QUEUED; !job_status_is_final(status); status++)
        series_put(jobs, LABELS("status", job_status_names[status]), (double)counts[status]);
    series_put(series_gauge(out, "descentd_jobs_limit", "The cap on jobs that have not ended."),
               NULL, (double)service->limits.max_queued);
    struct series ended = series_counter(out, "descentd_jobs_ended_total", "Jobs that have ended.");
    for (enum job_status status = JOB_SUCCEEDED; status < JOB_STATUS_COUNT; status++)
        series_put(ended, LABELS("status", job_status_names[status]),
                   (double)service->changes[status]);
}

void service_write_series(const struct service *service, struct bytes *out)
{
    const struct scheduler *scheduler = &service->scheduler;
    put_jobs(service, out);
    series_put(series_gauge(out, "descentd_training_memory_bytes",
                            "What the jobs that train are reckoned to need."),
               NULL, (double)service->admission.held);
    series_put(series_gauge(out, "descentd_training_memory_limit_bytes", "What they may have."),
               NULL, (double)service->limits.memory);
    series_put(series_gauge(out, "descentd_disk_free_bytes", "Free in the data directory."), NULL,
               (double)service_free_disk(service));
    series_put(series_gauge(out, "descentd_disk_min_free_bytes",
                            "With less free, uploads and new jobs are refused."),
               NULL, (double)service->limits.min_free);
    series_put(series_counter(out, "descentd_events_total",
                              "Events stored in the life of the data directory."),
               NULL, (double)service->tail.head);
    series_put(series_gauge(out, "descentd_training_threads", "Threads that training may use."),
               NULL, scheduler->threads);
    series_put(series_gauge(out, "descentd_training_threads_busy", "Threads that are training."),
               NULL, scheduler->threads - scheduler->idle);
}
