#include "server/http/exchange.h"

#include <stdlib.h>
#include <unistd.h>

enum { TICK_MILLISECONDS = 250 };

static void run(struct http_server *server);

static void on_idle(uv_idle_t *idle)
{
    run(idle->data);
}

/* An idle handle, since a timer that keeps setting itself to zero would starve the loop. */
void server_run_soon(struct http_server *server)
{
    if (server->daemon)
        (void)uv_idle_start(&server->idle, on_idle);
}

/* Work that was handed over gets to send its answer. A stream or a wait could last for ever. */
static void drop_unanswerable(struct http_server *server)
{
    for (struct exchange *exchange = LIST_FIRST(&server->exchanges); exchange;
         exchange = LIST_NEXT(exchange, link)) {
        bool at_work = exchange->holds > 1 && !exchange->request.on_leave;
        if (exchange->stream.source || exchange->receiving || !(at_work || exchange->replied))
            exchange_drop(exchange);
    }
}

static void finish_stopping(struct http_server *server)
{
    for (struct exchange *exchange = LIST_FIRST(&server->exchanges); exchange;
         exchange = LIST_NEXT(exchange, link)) {
        if (exchange->suspended)
            return;
    }
    struct MHD_Daemon *daemon = server->daemon;
    server->daemon = NULL;
    uv_close((uv_handle_t *)&server->poll, NULL);
    MHD_stop_daemon(daemon);
    uv_close((uv_handle_t *)&server->idle, NULL);
    uv_close((uv_handle_t *)&server->tick, NULL);
}

static void run(struct http_server *server)
{
    if (server->stopping)
        drop_unanswerable(server);
    (void)uv_idle_stop(&server->idle);
    (void)MHD_run(server->daemon);

    MHD_UNSIGNED_LONG_LONG milliseconds;
    if (MHD_get_timeout(server->daemon, &milliseconds) == MHD_YES && milliseconds == 0)
        server_run_soon(server);
    if (server->stopping && !uv_is_active((uv_handle_t *)&server->idle))
        finish_stopping(server);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    run(poll->data);
}

static void on_tick(uv_timer_t *tick)
{
    struct http_server *server = tick->data;
    uint64_t now = uv_now(tick->loop);
    for (struct exchange *exchange = LIST_FIRST(&server->exchanges); exchange;
         exchange = LIST_NEXT(exchange, link)) {
        exchange_probe(exchange, now);
        stream_tick(exchange, now);
    }
    peers_expire(&server->peers, now);
    /* Timeouts fire only in a run. */
    server_run_soon(server);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode code)
{
    struct http_server *server = context;
    struct peers *peers = &server->peers;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *slot = peer_open(peers, connection, uv_now(server->setup.loop));
        if (!uv_is_active((uv_handle_t *)&server->tick))
            (void)uv_timer_start(&server->tick, on_tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
        return;
    }
    if (*slot)
        peer_close(peers, *slot);
    if (!peers->served && !peers->surplus)
        (void)uv_timer_stop(&server->tick);
    /* After the connection limit was reached, only another run starts accepting again. */
    server_run_soon(server);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_RequestTerminationCode code)
{
    (void)connection;
    struct http_server *server = context;
    struct exchange *exchange = *slot;
    if (!exchange)
        return;
    *slot = NULL;
    bool complete = code == MHD_REQUEST_TERMINATED_COMPLETED_OK;
    traffic_note(exchange, complete);
    peer_wait(&server->peers, exchange->peer, uv_now(server->setup.loop));
    exchange_disconnected(exchange);
}

static struct MHD_Daemon *start_daemon(struct http_server *server, int socket)
{
    const struct http_setup *setup = &server->setup;
    const struct tls *tls = setup->tls;
    struct MHD_OptionItem https[] = {
        {tls->key.data ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, tls->key.data},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, tls->certificate.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (tls->key.data ? MHD_USE_TLS : 0);
    unsigned accepted = peers_init(&server->peers, setup->max_connections, setup->client_timeout);
    /* clang-format off */
    return MHD_start_daemon(flags, 0, NULL, NULL, dispatch, server,
                            MHD_OPTION_ARRAY, https,
                            MHD_OPTION_LISTEN_SOCKET, socket,
                            MHD_OPTION_CONNECTION_LIMIT, accepted,
                            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)setup->client_timeout,
                            MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
                            MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
                            MHD_OPTION_END);
    /* clang-format on */
}

enum error_code http_server_start(const struct http_setup *setup, int socket,
                                  struct http_server **started, struct error *err)
{
    struct http_server *server = calloc(1, sizeof *server);
    if (server)
        server->traffic = traffic_create(setup->routes);
    if (!server || !server->traffic) {
        free(server);
        (void)close(socket);
        return error_no_memory(err);
    }
    server->setup = *setup;
    server->intake_setup = (struct intake_setup){.loop = setup->loop,
                                                 .service = setup->service,
                                                 .threads = setup->threads,
                                                 .max_bytes = setup->max_upload};
    server->daemon = start_daemon(server, socket);
    const union MHD_DaemonInfo *info =
        server->daemon ? MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD) : NULL;
    if (!info || uv_poll_init(setup->loop, &server->poll, info->epoll_fd)) {
        if (server->daemon)
            MHD_stop_daemon(server->daemon);
        http_server_free(server);
        return error_set(err, ERR_IO, NULL, "libmicrohttpd could not start");
    }
    (void)uv_idle_init(setup->loop, &server->idle);
    (void)uv_timer_init(setup->loop, &server->tick);
    server->poll.data = server->idle.data = server->tick.data = server;
    (void)uv_poll_start(&server->poll, UV_READABLE, on_ready);
    *started = server;
    return ERR_NONE;
}

void http_server_stop(struct http_server *server)
{
    if (server->stopping)
        return;
    server->stopping = true;
    int socket = MHD_quiesce_daemon(server->daemon);
    if (socket != MHD_INVALID_SOCKET)
        (void)close(socket);
    server_run_soon(server);
}

void http_server_free(struct http_server *server)
{
    if (server)
        free(server->traffic);
    free(server);
}
