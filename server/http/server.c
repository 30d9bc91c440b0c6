#include "server/http/exchange.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    TICK_MILLISECONDS = 250,
    IDLE_TIMEOUT_SECONDS = 120,
    MAX_CONNECTIONS = 65536,
    SPARE_FILES = 1024,
};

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
    /* Timeouts fire only in a run. */
    server_run_soon(server);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **slot,
                          enum MHD_ConnectionNotificationCode code)
{
    (void)connection, (void)slot;
    struct http_server *server = context;
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        if (server->connections++ == 0)
            (void)uv_timer_start(&server->tick, on_tick, TICK_MILLISECONDS, TICK_MILLISECONDS);
        return;
    }
    if (--server->connections == 0)
        (void)uv_timer_stop(&server->tick);
    /* After the connection limit was reached, only another run starts accepting again. */
    server_run_soon(server);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **slot,
                         enum MHD_RequestTerminationCode code)
{
    (void)context, (void)connection, (void)code;
    if (*slot)
        exchange_disconnected(*slot);
    *slot = NULL;
}

/* Raises the limit on open files, and leaves some of them for storage. */
static unsigned connection_limit(void)
{
    struct rlimit files = {0};
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        struct rlimit raised = {files.rlim_max, files.rlim_max};
        if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
            files = raised;
    }
    size_t spare = size_min(files.rlim_cur / 2, SPARE_FILES);
    return (unsigned)size_min(size_max(files.rlim_cur - spare, 1), MAX_CONNECTIONS);
}

static struct MHD_Daemon *start_daemon(struct http_server *server, int socket)
{
    /* clang-format off */
    return MHD_start_daemon(MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL,
                            dispatch, server,
                            MHD_OPTION_LISTEN_SOCKET, socket,
                            MHD_OPTION_CONNECTION_LIMIT, connection_limit(),
                            MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_TIMEOUT_SECONDS,
                            MHD_OPTION_NOTIFY_COMPLETED, on_completed, server,
                            MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
                            MHD_OPTION_END);
    /* clang-format on */
}

enum error_code http_server_start(const struct http_setup *setup, int socket,
                                  struct http_server **started, struct error *err)
{
    struct http_server *server = calloc(1, sizeof *server);
    if (!server) {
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
        free(server);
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
    free(server);
}
