/* /metrics. Each source answers from memory, on the loop. */
#include "api/prometheus.h"
#include "server/routes/handlers.h"

static void of_build(const struct request *request, struct bytes *out)
{
    (void)request;
    series_put(series_gauge(out, "descentd_build_info", "The version, as a label."),
               LABELS("version", DESCENT_VERSION), 1);
}

static void of_jobs(const struct request *request, struct bytes *out)
{
    service_write_series(request->service, out);
}

static void (*const sources[])(const struct request *request, struct bytes *out) = {
    of_build,
    of_jobs,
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
