#include "server/routes/routes.h"

#include "api/event_stream.h"
#include "server/routes/handlers.h"

#define OPTIONS(...) .options = ((const char *const[]){__VA_ARGS__, NULL})

/* clang-format off */
const struct route routes[] = {
    {"GET", "/healthz", .handle = health_get, .audience = AUDIENCE_ANYONE},

    {"POST", "/v1/jobs/{id}/predict", .prepare = predict_prepare, .handle = inquiry_post,
     .body = BODY_TABLE, .checks_options = true},
    {"POST", "/v1/jobs/{id}/evaluate", .prepare = evaluate_prepare, .handle = inquiry_post,
     .body = BODY_TABLE, .checks_options = true},
    {"GET", "/v1/jobs/{id}/model", .handle = model_get, .checks_options = true},

    {"POST", "/v1/train", .prepare = train_prepare, .handle = train_post, .body = BODY_JOB,
     .checks_options = true, .idempotent = true},
    {"POST", "/v1/jobs", .handle = jobs_post, .idempotent = true},
    {"GET", "/v1/jobs", .handle = jobs_list,
     OPTIONS("limit", "after", "status", "dataset", "sweep")},
    {"GET", "/v1/jobs/{id}", .handle = job_get, .audience = AUDIENCE_TICKET, OPTIONS("wait")},
    {"DELETE", "/v1/jobs/{id}", .handle = job_delete},
    {"POST", "/v1/jobs/{id}/cancel", .handle = job_cancel},
    {"POST", "/v1/jobs/{id}/pause", .handle = job_pause},
    {"POST", "/v1/jobs/{id}/resume", .handle = job_resume},

    {"POST", "/v1/sweeps", .handle = sweeps_post, .idempotent = true},
    {"GET", "/v1/sweeps", .handle = sweeps_list, OPTIONS("limit", "after")},
    {"GET", "/v1/sweeps/{id}", .handle = sweep_get, .audience = AUDIENCE_TICKET, OPTIONS("wait")},
    {"DELETE", "/v1/sweeps/{id}", .handle = sweep_delete},
    {"POST", "/v1/sweeps/{id}/cancel", .handle = sweep_cancel},

    {"GET", "/v1/jobs/{id}/events", .handle = job_events_get, .audience = AUDIENCE_TICKET,
     OPTIONS(EVENT_OPTION_NAMES)},
    {"GET", "/v1/events", .handle = events_get, .audience = AUDIENCE_TICKET,
     OPTIONS("jobs", "sweep", EVENT_OPTION_NAMES)},
    {"POST", "/v1/tickets", .handle = tickets_post, OPTIONS("jobs", "sweep", "ttl")},

    {"POST", "/v1/datasets", .prepare = dataset_prepare, .handle = datasets_post,
     .body = BODY_DATASET, .checks_options = true},
    {"GET", "/v1/datasets", .handle = datasets_list, OPTIONS("limit", "after")},
    {"GET", "/v1/datasets/{id}", .handle = dataset_get},
    {"DELETE", "/v1/datasets/{id}", .handle = dataset_delete},
    {"GET", "/v1/datasets/{id}/rows", .handle = dataset_rows_get, .checks_options = true},

    {"GET", "/v1/aliases", .handle = aliases_list, OPTIONS("limit", "after")},
    {"PUT", "/v1/aliases/{name}", .handle = alias_put},
    {"GET", "/v1/aliases/{name}", .handle = alias_get},
    {"DELETE", "/v1/aliases/{name}", .handle = alias_delete},

    {"GET", "/metrics", .handle = metrics_get},
    {"GET", "/v1/workers", .handle = workers_list},
    {"POST", "/v1/workers", .prepare = worker_prepare, .handle = workers_post},
    {"POST", "/v1/jobs/{id}/claim", .prepare = worker_prepare, .handle = claim_post},
    {"POST", "/v1/jobs/{id}/bulletins", .prepare = bulletin_prepare, .handle = bulletin_post,
     .body = BODY_BULK, OPTIONS("offer", "attempt", "sha256")},
    {"GET", "/v1/files/{sha256}", .prepare = worker_prepare, .handle = file_get},

    {"GET", "/v1/optimizers", .handle = optimizers_get},
    {"GET", "/v1/schedules", .handle = schedules_get},
    {"GET", "/openapi.json", .handle = openapi_get},

    {"GET", "/", .handle = dashboard_get, .audience = AUDIENCE_ANYONE},
    {"GET", "/dashboard/{file}", .handle = dashboard_get, .audience = AUDIENCE_ANYONE},
    {0},
};
/* clang-format on */
