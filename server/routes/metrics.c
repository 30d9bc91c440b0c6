/* /metrics. Each source answers from memory, on the loop. */
#include "api/prometheus.h"
#include "server/cluster/cluster.h"
#include "server/log_writer.h"
#include "server/routes/handlers.h"

static void of_build(const struct request *request, struct bytes *out)
{
    (void)request;
    series_put(series_gauge(out, "descentd_build_info", "The version, as a label."),
               LABELS("version", DESCENT_VERSION), 1);
}

static void of_process(const struct request *request, struct bytes *out)
{
    (void)request;
    size_t resident;
    if (!uv_resident_set_memory(&resident))
        series_put(series_gauge(out, "process_resident_memory_bytes",
                                "Resident memory, mapped tables included."),
                   NULL, (double)resident);
    series_put(series_counter(out, "process_cpu_seconds_total", "User and system time."), NULL,
               (double)clock() / CLOCKS_PER_SEC);
    series_put(series_counter(out, "descentd_log_lines_dropped_total",
                              "Lines that standard error did not take in time."),
               NULL, (double)log_writer_dropped());
}

static void of_jobs(const struct request *request, struct bytes *out)
{
    service_write_series(request->service, out);
}

static void of_workers(const struct request *request, struct bytes *out)
{
    cluster_write_series(request->setup->cluster, out);
}

static void (*const sources[])(const struct request *request, struct bytes *out) = {
    of_build, of_process, request_write_series, of_jobs, of_workers,
};

enum error_code metrics_get(struct request *request, struct error *err)
{
    (void)err;
    struct bytes text = {0};
    for (size_t i = 0; i < COUNT(sources); i++)
        sources[i](request, &text);
    reply_bytes(request, 200, PROMETHEUS_CONTENT_TYPE, &text);
    return ERR_NONE;
}
