/* What is told of each request: a line in the log, and its part in /metrics. */
#include "api/prometheus.h"
#include "server/http/exchange.h"
#include "server/log.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* More statuses than the daemon has. 0 stands for a request that was left without an answer. */
enum { MAX_STATUSES = 24 };

struct traffic {
    struct durations delays;
    struct tally {
        unsigned status;
        uint64_t count;
    } tallies[MAX_STATUSES];
};

static size_t count_routes(const struct route *routes)
{
    size_t count = 0;
    while (routes[count].path)
        count++;
    return count;
}

struct traffic *traffic_create(const struct route *routes)
{
    return calloc(count_routes(routes) + 1, sizeof(struct traffic));
}

static void count(const struct exchange *exchange, unsigned status)
{
    const struct route *routes = exchange->server->setup.routes, *route = exchange->match.route;
    struct traffic *traffic =
        &exchange->server->traffic[route ? (size_t)(route - routes) : count_routes(routes)];
    struct tally *tally = traffic->tallies;
    while (tally->count && tally->status != status && tally < traffic->tallies + MAX_STATUSES - 1)
        tally++;
    tally->status = status;
    tally->count++;
    if (status)
        durations_add(&traffic->delays, exchange->answered_at - exchange->began_at);
}

/*
 * A URL with a slip in it may have a token or a ticket anywhere. So nothing of it is logged but
 * its route, and an id that the answer shows to be real.
 */
static const char *safe_path(const struct exchange *exchange, unsigned status, char *out,
                             size_t size)
{
    const char *pattern = exchange->match.route->path;
    const char *open = strchr(pattern, '{');
    if (!open || status < MHD_HTTP_OK ||
        (status >= MHD_HTTP_BAD_REQUEST && status != MHD_HTTP_CONFLICT))
        return pattern;
    text_format(out, size, "%.*s%s%s", (int)(open - pattern), pattern, exchange->match.id,
                strchr(open, '}') + 1);
    return out;
}

void traffic_note(const struct exchange *exchange, bool complete)
{
    const struct route *route = exchange->match.route;
    unsigned status = exchange->answered_at > 0 ? exchange->status : 0;
    count(exchange, status);
    char room[64 + MAX_ID_SIZE];
    const char *method = NULL, *path = NULL;
    if (route) {
        method = exchange->head ? "HEAD" : route->method;
        path = safe_path(exchange, status, room, sizeof room);
    }
    enum log_level level =
        status >= MHD_HTTP_INTERNAL_SERVER_ERROR ? LOG_LEVEL_ERROR : LOG_LEVEL_INFO;
    const char *code = exchange->refusal ? error_code_name(exchange->refusal) : NULL;
    const char *ended = complete ? NULL : "early";
    double answer = status ? (double)status : NAN;
    LOG_EVENT(level, "request", LOG_TEXT("client", exchange->peer->address),
              LOG_TEXT("method", method), LOG_TEXT("path", path), LOG_NUMBER("status", answer),
              LOG_TEXT("code", code),
              LOG_TEXT("location", form_get(&exchange->headers, "Location")),
              LOG_NUMBER("received", exchange->received),
              LOG_NUMBER("ms", round((clock_seconds() - exchange->began_at) * 1e6) / 1e3),
              LOG_TEXT("ended", ended));
}

static void put_tallies(struct series series, const struct route *route,
                        const struct traffic *traffic)
{
    for (size_t i = 0; i < MAX_STATUSES && traffic->tallies[i].count; i++) {
        char status[16];
        text_format(status, sizeof status, "%u", traffic->tallies[i].status);
        series_put(series,
                   LABELS("method", route->path ? route->method : "", "route",
                          route->path ? route->path : "", "status", status),
                   (double)traffic->tallies[i].count);
    }
}

void request_write_series(const struct request *request, struct bytes *out)
{
    const struct http_server *server = ((const struct exchange *)request)->server;
    const struct route *routes = server->setup.routes;
    size_t n_routes = count_routes(routes);
    struct series series =
        series_counter(out, "descentd_http_requests_total", "Requests that have ended.");
    for (size_t i = 0; i <= n_routes; i++)
        put_tallies(series, &routes[i], &server->traffic[i]);
    series = series_histogram(out, "descentd_http_answer_seconds",
                              "From a request's headers to those of its answer.");
    for (size_t i = 0; i < n_routes; i++)
        if (server->traffic[i].delays.total)
            series_put_durations(series,
                                 LABELS("method", routes[i].method, "route", routes[i].path),
                                 &server->traffic[i].delays);

    series_put(series_gauge(out, "descentd_http_connections", "Open connections within the cap."),
               NULL, (double)server->peers.served);
    series_put(series_gauge(out, "descentd_http_connections_limit", "The cap on connections."),
               NULL, (double)server->peers.most);
    series_put(series_gauge(out, "descentd_http_streams", "Answers that are being streamed."), NULL,
               (double)server->streams);
}
