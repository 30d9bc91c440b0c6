#include "api/prediction.h"
#include "api/problem.h"
#include "server/http/exchange.h"
#include "server/log.h"

#include <stdlib.h>
#include <string.h>

void reply_header(struct request *request, const char *name, const char *value)
{
    struct exchange *exchange = exchange_of(request);
    struct error err;
    if (form_add(&exchange->headers, name, value, strlen(value), &err))
        exchange_drop(exchange);
}

static bool add(struct MHD_Response *response, const char *name, const char *value)
{
    return MHD_add_response_header(response, name, value) == MHD_YES;
}

static bool add_cors_headers(const struct request *request, struct MHD_Response *response)
{
    const struct access *access = &request->setup->access;
    if (!access->n_origins)
        return true;
    const char *origin = request_header(request, "Origin");
    return add(response, "Vary", "Origin") &&
           (!access_shares_with(access, origin) ||
            (add(response, "Access-Control-Allow-Origin", origin) &&
             add(response, "Access-Control-Expose-Headers",
                 "Location, Content-Disposition, " PREDICTION_NOTICES_HEADER)));
}

static bool add_headers(const struct exchange *exchange, const char *type,
                        struct MHD_Response *response)
{
    for (size_t i = 0; i < exchange->headers.count; i++)
        if (!add(response, exchange->headers.parts[i].name, exchange->headers.parts[i].value))
            return false;
    /* Answers quote users' text, which a browser must never take for a page. */
    if (type && !(add(response, "Content-Type", type) &&
                  add(response, "X-Content-Type-Options", "nosniff")))
        return false;
    return add_cors_headers(&exchange->request, response);
}

void reply_with(struct exchange *exchange, unsigned status, const char *type,
                struct MHD_Response *response)
{
    bool wanted = !request_is_over(&exchange->request);
    if (wanted && response && add_headers(exchange, type, response)) {
        exchange->replied = true;
        exchange->status = status;
        exchange->response = response;
        request_wake(exchange);
        return;
    }
    if (response)
        MHD_destroy_response(response);
    if (wanted)
        exchange_drop(exchange);
}

void reply_empty(struct request *request, unsigned status)
{
    reply_with(exchange_of(request), status, NULL,
               MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
}

/* Frees the bytes if it fails. */
static struct MHD_Response *respond_with_bytes(struct bytes *body)
{
    struct MHD_Response *response =
        body->failed
            ? NULL
            : MHD_create_response_from_buffer_with_free_callback(body->size, body->data, free);
    if (!response)
        free(body->data);
    *body = (struct bytes){0};
    return response;
}

void reply_bytes(struct request *request, unsigned status, const char *type, struct bytes *body)
{
    struct MHD_Response *response = respond_with_bytes(body);
    struct error err;
    if (response)
        reply_with(exchange_of(request), status, type, response);
    else if (error_no_memory(&err))
        reply_error(request, &err);
}

/* Takes `json`. The line break keeps a shell's prompt off the answer's line. */
static struct bytes json_line(json_t *json)
{
    struct bytes text = {.failed = !json};
    if (json)
        json_write(&text, json);
    bytes_put(&text, "\n", 1);
    json_decref(json);
    return text;
}

void reply_json(struct request *request, unsigned status, json_t *json)
{
    struct bytes text = json_line(json);
    reply_bytes(request, status, JSON_CONTENT_TYPE, &text);
}

void reply_problem(struct request *request, unsigned status, json_t *json)
{
    struct bytes text = json_line(json);
    reply_with(exchange_of(request), status, PROBLEM_CONTENT_TYPE, respond_with_bytes(&text));
}

void reply_error(struct request *request, const struct error *error)
{
    struct exchange *exchange = exchange_of(request);
    if (request_is_over(request))
        return;
    unsigned status = problem_status(error->code);
    if (status >= MHD_HTTP_INTERNAL_SERVER_ERROR && error->code != ERR_UNAVAILABLE &&
        exchange->match.route)
        log_error("%s %s: %s", exchange->match.route->method, exchange->match.route->path,
                  error->message);
    if (status == MHD_HTTP_UNAUTHORIZED)
        reply_header(request, "WWW-Authenticate", "Bearer");
    if (status == MHD_HTTP_TOO_MANY_REQUESTS)
        reply_header(request, "Retry-After", "1");
    exchange->refusal = error->code;
    reply_problem(request, status, problem_json(error));
    exchange_remove_files(exchange);
}
