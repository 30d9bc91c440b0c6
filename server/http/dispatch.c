/* From libmicrohttpd's one callback to a route: access, the query, the body, then the handler. */
#include "server/http/exchange.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

/* Some clients read no answer until they have sent everything, so a refused body is read out. */
enum { MAX_DISCARDED_BYTES = 64 << 20 };

static enum MHD_Result note_header(void *context, enum MHD_ValueKind kind, const char *name,
                                   const char *value)
{
    (void)kind;
    struct claims *claims = context;
    if (strcasecmp(name, "Host") == 0)
        claims->host = value;
    else if (strcasecmp(name, "Origin") == 0)
        claims->origin = value;
    else if (strcasecmp(name, "Authorization") == 0)
        claims->authorization = value;
    else if (strcasecmp(name, "Access-Control-Request-Method") == 0)
        claims->preflight = true;
    else
        claims->proxied |= header_betrays_proxy(name);
    return MHD_YES;
}

static struct claims read_claims(struct MHD_Connection *connection, const char *method,
                                 const char *version)
{
    struct claims claims = {
        .ticket = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "ticket"),
        .proxied = strcmp(version, MHD_HTTP_VERSION_1_0) == 0,
    };
    (void)MHD_get_connection_values(connection, MHD_HEADER_KIND, note_header, &claims);
    claims.preflight &= claims.origin && strcmp(method, "OPTIONS") == 0;
    return claims;
}

static void answer_preflight(struct request *request)
{
    reply_header(request, "Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, DELETE");
    reply_header(request, "Access-Control-Allow-Headers",
                 "Authorization, Content-Type, Idempotency-Key, Last-Event-ID");
    reply_header(request, "Access-Control-Max-Age", "600");
    reply_empty(request, MHD_HTTP_NO_CONTENT);
}

struct query_reader {
    struct exchange *exchange;
    struct error *err;
    bool failed;
};

static enum MHD_Result note_option(void *context, enum MHD_ValueKind kind, const char *name,
                                   size_t name_size, const char *value, size_t value_size)
{
    (void)kind;
    struct query_reader *reader = context;
    struct exchange *exchange = reader->exchange;
    if ((!name_size && !value_size) ||
        (exchange->match.route->audience == AUDIENCE_TICKET && strcmp(name, "ticket") == 0))
        return MHD_YES;
    if (strlen(name) != name_size)
        reader->failed = error_set(reader->err, ERR_INVALID, name, "an option's name holds a NUL");
    else
        reader->failed = form_add(&exchange->request.query, name, value, value_size, reader->err);
    return reader->failed ? MHD_NO : MHD_YES;
}

static enum error_code read_query(struct exchange *exchange, struct error *err)
{
    static const char *const none[] = {NULL};
    const struct route *route = exchange->match.route;
    struct query_reader reader = {.exchange = exchange, .err = err};
    (void)MHD_get_connection_values_n(exchange->connection, MHD_GET_ARGUMENT_KIND, note_option,
                                      &reader);
    if (reader.failed)
        return err->code;
    if (route->checks_options)
        return ERR_NONE;
    return form_check_names(&exchange->request.query, route->options ? route->options : none, err);
}

static uint64_t declared_size(const struct exchange *exchange)
{
    const char *length = request_header(&exchange->request, "Content-Length");
    return length ? strtoull(length, NULL, 10) : 0;
}

/* Past the cap a health check is still answered, so that a busy daemon is not taken for dead. */
static enum error_code check_place(struct exchange *exchange, struct error *err)
{
    struct peers *peers = &exchange->server->peers;
    if (peer_has_place(peers, exchange->peer))
        return ERR_NONE;
    reply_header(&exchange->request, "Connection", "close");
    if (exchange->match.route->audience == AUDIENCE_ANYONE)
        return ERR_NONE;
    return error_set(err, ERR_TOO_MANY, NULL,
                     "%zu connections are open, which is the limit; try again, or start descentd "
                     "with a higher --max-connections and limit on open files",
                     peers->most);
}

/* Once, so that a request sees one job from start to end. */
static void resolve_alias(struct exchange *exchange)
{
    static const char jobs[] = "/v1/jobs/";
    char *id = exchange->match.id;
    if (strncmp(exchange->match.route->path, jobs, strlen(jobs)) != 0)
        return;
    const char *job = service_job_id(exchange->request.service, id);
    if (job != id)
        memcpy(id, job, ID_SIZE);
}

/* Access comes before any word on the route, so that a stranger learns nothing. */
static enum error_code admit(struct exchange *exchange, const char *method, const char *path,
                             const char *version, struct error *err)
{
    struct request *request = &exchange->request;
    struct claims claims = read_claims(exchange->connection, method, version);
    struct error unrouted;
    (void)route_find(request->setup->routes, method, path, &exchange->match, &unrouted);
    const struct route *route = exchange->match.route;
    if (access_check(&request->setup->access, &claims, route ? route->audience : AUDIENCE_TOKEN,
                     time(NULL), &request->scope, err))
        return err->code;
    if (claims.preflight) {
        answer_preflight(request);
        return ERR_NONE;
    }
    if (!route) {
        if (exchange->match.allowed[0])
            reply_header(request, "Allow", exchange->match.allowed);
        *err = unrouted;
        return err->code;
    }
    if (check_place(exchange, err))
        return err->code;
    resolve_alias(exchange);
    if (route->idempotent && fingerprint_read_key(request, err))
        return err->code;
    if ((request->id[0] && scope_check(&request->scope, request->id, err)) ||
        read_query(exchange, err) || body_begin(exchange, declared_size(exchange), err))
        return err->code;
    return route->prepare ? route->prepare(request, err) : ERR_NONE;
}

static enum MHD_Result queue_reply(struct exchange *exchange)
{
    struct MHD_Response *response = exchange->response;
    exchange->response = NULL;
    exchange->answered_at = clock_seconds();
    exchange->receiving = false;
    enum MHD_Result result = MHD_queue_response(exchange->connection, exchange->status, response);
    MHD_destroy_response(response);
    return result;
}

/* Answering before the body closes the connection, so it is done only to spare a transfer. */
static enum MHD_Result begin(struct exchange *exchange, const char *method, const char *path,
                             const char *version)
{
    struct error err;
    exchange->head = strcmp(method, "HEAD") == 0;
    if (admit(exchange, method, path, version, &err))
        reply_error(&exchange->request, &err);
    exchange->admitted = !exchange->replied;
    /* Only those who may use the daemon get to take their time. */
    if (exchange->admitted && exchange->match.route->audience != AUDIENCE_ANYONE)
        peer_serve(exchange->peer);
    else
        peer_wait(&exchange->server->peers, exchange->peer, uv_now(exchange->request.setup->loop));
    if (exchange->response && (request_header(&exchange->request, "Expect") ||
                               declared_size(exchange) > MAX_DISCARDED_BYTES))
        return queue_reply(exchange);
    return MHD_YES;
}

static enum MHD_Result receive(struct exchange *exchange, const char *data, size_t *size)
{
    struct request *request = &exchange->request;
    if (request->intake && intake_is_full(request->intake)) {
        /* Left unconsumed, these bytes are offered again after the wake. */
        exchange_suspend(exchange);
        return MHD_YES;
    }
    struct error err;
    exchange->received += *size;
    if (!exchange->replied && body_append(exchange, data, *size, &err))
        reply_error(request, &err);
    *size = 0;
    /* No answer can be sent in the middle of a body, so an endless one is cut off. */
    uint64_t most = MAX_DISCARDED_BYTES;
    if (exchange->admitted)
        most +=
            exchange->match.route->body == BODY_BULK ? MAX_BULK_BODY : request->setup->max_upload;
    return exchange->received > most ? MHD_NO : MHD_YES;
}

static enum error_code handle(struct request *request, struct error *err)
{
    struct exchange *exchange = exchange_of(request);
    if (body_end(exchange, err))
        return err->code;
    if (!request->once.key[0])
        return exchange->match.route->handle(request, err);
    request_offload(request, fingerprint_request, exchange->match.route->handle);
    return ERR_NONE;
}

enum MHD_Result dispatch(void *context, struct MHD_Connection *connection, const char *path,
                         const char *method, const char *version, const char *data, size_t *size,
                         void **slot)
{
    struct http_server *server = context;
    struct exchange *exchange = *slot;
    if (!exchange) {
        *slot = exchange = server->stopping ? NULL : exchange_create(server, connection);
        return exchange ? begin(exchange, method, path, version) : MHD_NO;
    }
    if (exchange->dropped)
        return MHD_NO;
    if (*size)
        return receive(exchange, data, size);

    if (exchange->receiving) {
        exchange->receiving = false;
        request_run(&exchange->request, handle);
    }
    if (exchange->dropped)
        return MHD_NO;
    if (exchange->response && !exchange->removing_files)
        return queue_reply(exchange);
    exchange_suspend(exchange);
    return MHD_YES;
}
