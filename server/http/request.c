#include "server/http/exchange.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>

/* There may be thousands of streams, and their heartbeats find a dead one too. */
enum { PROBE_MILLISECONDS = 500, STREAM_PROBE_MILLISECONDS = 5000 };

struct exchange *exchange_create(struct http_server *server, struct MHD_Connection *connection)
{
    struct peer *peer =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    struct exchange *exchange = peer ? malloc(sizeof *exchange) : NULL;
    if (!exchange)
        return NULL;
    *exchange = (struct exchange){
        .request = {.setup = &server->setup,
                    .service = server->setup.service,
                    .id = exchange->match.id},
        .server = server,
        .connection = connection,
        .peer = peer,
        .began_at = clock_seconds(),
        .holds = 1,
        .receiving = true,
        .probed_at = uv_now(server->setup.loop),
    };
    LIST_INSERT_HEAD(&server->exchanges, exchange, link);
    return exchange;
}

static void free_state(struct exchange *exchange)
{
    if (exchange->request.state && exchange->release_state)
        exchange->release_state(exchange->request.state);
    free(exchange->request.state);
}

static void exchange_free(void *context)
{
    struct exchange *exchange = context;
    struct request *request = &exchange->request;
    free_state(exchange);
    body_free(exchange);
    form_free(&request->query);
    form_free(&exchange->headers);
    bytes_free(&exchange->stream.pending);
    if (exchange->response)
        MHD_destroy_response(exchange->response);
    free(exchange);
}

struct request *request_hold(struct request *request)
{
    exchange_of(request)->holds++;
    return request;
}

void request_release(struct request *request)
{
    if (--exchange_of(request)->holds)
        return;
    /* The intake goes first, as it may still be reading with hints from the state. */
    if (request->intake)
        intake_close(request->intake, exchange_free);
    else
        exchange_free(request);
}

static void after_removing_files(void *context)
{
    exchange_of(context)->removing_files = false;
    request_wake(context);
    request_release(context);
}

void exchange_remove_files(struct exchange *exchange)
{
    struct intake *intake = exchange->request.intake;
    if (!intake)
        return;
    exchange->request.intake = NULL;
    exchange->removing_files = true;
    request_hold(&exchange->request);
    intake_close(intake, after_removing_files);
}

void exchange_disconnected(struct exchange *exchange)
{
    struct request *request = &exchange->request;
    LIST_REMOVE(exchange, link);
    exchange->server->streams -= exchange->stream.source != NULL;
    exchange->connection = NULL;
    exchange->dropped = true;
    if (!exchange->replied && request->on_leave)
        request->on_leave(request);
    request_release(request);
}

bool request_is_over(const struct request *request)
{
    const struct exchange *exchange = (const struct exchange *)request;
    return exchange->replied || exchange->dropped;
}

bool request_is_hurried(const struct request *request)
{
    return ((const struct exchange *)request)->server->stopping;
}

const char *request_header(const struct request *request, const char *name)
{
    struct MHD_Connection *connection = ((const struct exchange *)request)->connection;
    return connection ? MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name) : NULL;
}

void *request_state(struct request *request, size_t size, void (*release)(void *state))
{
    free_state(exchange_of(request));
    request->state = calloc(1, size);
    exchange_of(request)->release_state = release;
    return request->state;
}

void exchange_suspend(struct exchange *exchange)
{
    if (!exchange->suspended)
        MHD_suspend_connection(exchange->connection);
    exchange->suspended = true;
}

void request_wake(void *request)
{
    struct exchange *exchange = request;
    /* Resuming a connection that is not suspended would cancel its next suspension. */
    if (!exchange->suspended)
        return;
    exchange->suspended = false;
    MHD_resume_connection(exchange->connection);
    server_run_soon(exchange->server);
}

void exchange_drop(struct exchange *exchange)
{
    if (exchange->dropped)
        return;
    exchange->dropped = true;
    /* The event on the socket makes libmicrohttpd look at it again. */
    if (!exchange->suspended)
        (void)shutdown(exchange->peer->socket, SHUT_RDWR);
    request_wake(exchange);
}

static bool has_hung_up(const struct exchange *exchange)
{
    int socket = exchange->peer->socket;
    /* After the body, what is left unread is no reason to stay: TLS says goodbye in bytes. */
    if (!exchange->receiving)
        return poll(&(struct pollfd){.fd = socket, .events = POLLRDHUP}, 1, 0) > 0;
    char byte;
    ssize_t count = recv(socket, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    return count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR);
}

void exchange_probe(struct exchange *exchange, uint64_t now)
{
    /* A sender that we paused may have closed its side with the whole body still to be read. */
    bool unwatched = exchange->receiving ? !exchange->suspended : exchange->suspended;
    uint64_t interval = exchange->stream.source ? STREAM_PROBE_MILLISECONDS : PROBE_MILLISECONDS;
    if (!unwatched || now - exchange->probed_at < interval)
        return;
    exchange->probed_at = now;
    if (has_hung_up(exchange))
        exchange_drop(exchange);
}
