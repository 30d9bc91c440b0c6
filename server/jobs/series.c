/* The jobs' part of /metrics. */
#include "api/prometheus.h"
#include "server/jobs/job.h"

static void put_jobs(const struct service *service, struct bytes *out)
{
    size_t counts[JOB_STATUS_COUNT] = {0};
    for (const struct job *job = TAILQ_FIRST(&service->jobs); job; job = TAILQ_NEXT(job, link))
        counts[job->shown]++;
    struct series jobs = series_gauge(out, "descentd_jobs", "Jobs that have not ended.");
    for (enum job_status status = JOB_QUEUED; !job_status_is_final(status); status++)
        series_put(jobs, LABELS("status", job_status_names[status]), (double)counts[status]);
}

void service_write_series(const struct service *service, struct bytes *out)
{
    const struct scheduler *scheduler = &service->scheduler;
    put_jobs(service, out);
    series_put(series_counter(out, "descentd_events_total",
                              "Events stored in the life of the data directory."),
               NULL, (double)service->tail.head);
    series_put(series_gauge(out, "descentd_training_threads", "Threads that training may use."),
               NULL, scheduler->threads);
    series_put(series_gauge(out, "descentd_training_threads_busy", "Threads that are training."),
               NULL, scheduler->threads - scheduler->idle);
}
