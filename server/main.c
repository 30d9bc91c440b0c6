#include "api/json.h"
#include "api/quantity.h"
#include "api/write.h"
#include "server/cluster/cluster.h"
#include "server/cluster/worker/worker.h"
#include "server/flags.h"
#include "server/heap.h"
#include "server/http/listener.h"
#include "server/http/server.h"
#include "server/log.h"
#include "server/log_writer.h"
#include "server/routes/routes.h"
#include "server/store/backup.h"
#include "server/token.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* Pool threads beyond training's, so that uploads and predictions never queue behind it. */
enum { SPARE_POOL_THREADS = 8, EXIT_USAGE = 2 };

static const int stop_signals[] = {SIGTERM, SIGINT};

struct daemon {
    const struct flags *flags;
    struct token token;
    struct tls tls;
    uv_loop_t loop;
    uv_signal_t signals[COUNT(stop_signals)];
    uv_timer_t patience;
    struct worker *worker; /* if it is set, the next three are not */
    struct cluster *cluster;
    struct service *service;
    struct http_server *server;
    bool stopping;
};

/* This is as safe as a crash, which costs nothing but a replay. */
static void stop_waiting(uv_timer_t *timer)
{
    (void)timer;
    log_info("--stop-timeout has passed; jobs go on from the checkpoints that are stored");
    log_writer_stop();
    _exit(EXIT_SUCCESS);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;
    if (daemon->stopping)
        return;
    daemon->stopping = true;
    log_info("stopping on %s", number == SIGINT ? "SIGINT" : "SIGTERM");
    (void)uv_timer_start(&daemon->patience, stop_waiting, daemon->flags->stop_timeout * 1000, 0);
    if (daemon->worker)
        worker_stop(daemon->worker);
    else
        service_stop(daemon->service);
    if (daemon->server)
        http_server_stop(daemon->server);
}

/* They stay caught to the end, without keeping the loop alive: a second signal changes nothing. */
static void catch_signals(struct daemon *daemon)
{
    (void)uv_timer_init(&daemon->loop, &daemon->patience);
    uv_unref((uv_handle_t *)&daemon->patience);
    for (size_t i = 0; i < COUNT(stop_signals); i++) {
        uv_signal_t *handle = &daemon->signals[i];
        (void)uv_signal_init(&daemon->loop, handle);
        handle->data = daemon;
        (void)uv_signal_start(handle, on_signal, stop_signals[i]);
        uv_unref((uv_handle_t *)handle);
    }
}

static void close_loop(struct daemon *daemon)
{
    uv_close((uv_handle_t *)&daemon->patience, NULL);
    for (size_t i = 0; i < COUNT(stop_signals); i++) {
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
        (void)signal(stop_signals[i], SIG_IGN);
    }
    (void)uv_run(&daemon->loop, UV_RUN_DEFAULT);
    (void)uv_loop_close(&daemon->loop);
}

static enum error_code set_access(struct daemon *daemon, const struct listener *listener,
                                  struct access *access, struct error *err)
{
    const struct flags *flags = daemon->flags;
    if (!daemon->token.text[0] && !listener->loopback) {
        if (token_keep(flags->data_dir, &daemon->token, err))
            return err->code;
        log_info("requests need the token kept in %s/token; `descentd token` prints it",
                 flags->data_dir);
    }
    *access = (struct access){.token = daemon->token.text[0] ? daemon->token.text : NULL,
                              .https = flags->tls_cert,
                              .origins = flags->cors_origins,
                              .n_origins = flags->n_cors_origins};
    return ticket_key_derive(&access->ticket_key, service_secret(daemon->service), SECRET_SIZE,
                             daemon->token.text, err);
}

static enum error_code start_serving(struct daemon *daemon, struct error *err)
{
    const struct flags *flags = daemon->flags;
    struct http_setup setup = {.loop = &daemon->loop,
                               .service = daemon->service,
                               .cluster = daemon->cluster,
                               .routes = routes,
                               .threads = flags->cores,
                               .max_upload = flags->max_upload,
                               .max_connections = flags->max_connections,
                               .client_timeout = flags->client_timeout,
                               .tls = &daemon->tls};
    struct listener listener;
    if (cluster_start(daemon->cluster, daemon->service, err) ||
        (flags->tls_cert && tls_load(&daemon->tls, flags->tls_cert, flags->tls_key, err)) ||
        listener_open(flags->host, flags->port, &listener, err))
        return err->code;
    if (set_access(daemon, &listener, &setup.access, err)) {
        (void)close(listener.socket);
        return err->code;
    }
    if (http_server_start(&setup, listener.socket, &daemon->server, err))
        return err->code;
    (void)printf("listening on %s://%s\n", flags->tls_cert ? "https" : "http", listener.address);
    (void)fflush(stdout);
    return ERR_NONE;
}

/* All of this comes before the first thread. */
static enum error_code prepare_process(const struct flags *flags, struct error *err)
{
    char pool_size[16];
    /* A worker's jobs each send their events beside their slices. */
    unsigned senders = flags->command == COMMAND_WORKER ? flags->threads : 0;
    text_format(pool_size, sizeof pool_size, "%u", flags->cores + senders + SPARE_POOL_THREADS);
    if (setenv("UV_THREADPOOL_SIZE", pool_size, true))
        return error_no_memory(err);
    json_configure();
    heap_configure();
    /* A closed pipe or a file size limit is then an error to report, not the end of the daemon. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    log_set_level(flags->log_level);
    return log_writer_start(err);
}

static enum error_code serve(struct daemon *daemon, struct error *err)
{
    const struct flags *flags = daemon->flags;
    const char *instruction_set;
    if (network_instruction_set(&instruction_set, err) ||
        cluster_create(&daemon->loop, flags, &daemon->cluster, err))
        return err->code;
    const struct service_limits limits = {.elsewhere = cluster_elsewhere(daemon->cluster),
                                          .threads = flags->threads,
                                          .cores = flags->cores,
                                          .memory = flags->memory,
                                          .max_queued = flags->max_queued,
                                          .min_free = flags->min_free,
                                          .retain = flags->retain};
    enum error_code code =
        service_open(&daemon->loop, flags->data_dir, &limits, &daemon->service, err);
    if (!code) {
        code = start_serving(daemon, err);
        daemon->stopping = code != ERR_NONE;
        if (code)
            service_stop(daemon->service);
        else
            log_info("descentd " DESCENT_VERSION ", threads: %u, memory: %s, kernels: %s, data: %s",
                     flags->threads, size_text(flags->memory).text, instruction_set,
                     flags->data_dir);
        (void)uv_run(&daemon->loop, UV_RUN_DEFAULT);
        http_server_free(daemon->server);
        tls_free(&daemon->tls);
        service_close(daemon->service);
    }
    cluster_close(daemon->cluster);
    return code;
}

static enum error_code work(struct daemon *daemon, struct error *err)
{
    if (worker_open(&daemon->loop, daemon->flags, daemon->token.text, &daemon->worker, err))
        return err->code;
    (void)uv_run(&daemon->loop, UV_RUN_DEFAULT);
    daemon->stopping = true;
    return worker_close(daemon->worker, err);
}

static enum error_code run_loop(const struct flags *flags,
                                enum error_code (*run)(struct daemon *daemon, struct error *err),
                                struct error *err)
{
    struct daemon daemon = {.flags = flags};
    if (token_given(flags, &daemon.token, err) || prepare_process(flags, err))
        return err->code;
    int status = uv_loop_init(&daemon.loop);
    if (status)
        return error_system(err, -status, "starting the event loop");
    catch_signals(&daemon);
    enum error_code code = run(&daemon, err);
    daemon.stopping = true;
    close_loop(&daemon);
    return code;
}

static enum error_code print_token(const struct flags *flags, struct error *err)
{
    struct token token;
    if (token_given(flags, &token, err))
        return err->code;
    enum error_code code = token.text[0] ? ERR_NONE : token_kept(flags->data_dir, &token, err);
    if (code == ERR_NOT_FOUND)
        return error_set(err, code, NULL,
                         "%s holds no token; one is made when descentd first listens beyond "
                         "loopback. If the daemon has another --data-dir, give it here too",
                         flags->data_dir);
    if (!code)
        (void)puts(token.text);
    return code;
}

static enum error_code back_up(const struct flags *flags, struct error *err)
{
    struct backup_totals totals;
    if (backup_write(flags->data_dir, flags->operand, &totals, err))
        return err->code;
    (void)printf("backed up to %s: datasets %" PRIu64 ", jobs %" PRIu64 ", bytes %" PRIu64 "\n",
                 flags->operand, totals.datasets, totals.jobs, totals.bytes);
    if (totals.missing)
        return error_set(err, ERR_DAMAGED, NULL,
                         "the backup has all but the files that %s itself lacks", flags->data_dir);
    return ERR_NONE;
}

static enum error_code run_command(const struct flags *flags, struct error *err)
{
    switch (flags->command) {
    case COMMAND_SERVE:
        return run_loop(flags, serve, err);
    case COMMAND_WORKER:
        return run_loop(flags, work, err);
    case COMMAND_TOKEN:
        return print_token(flags, err);
    case COMMAND_BACKUP:
        return back_up(flags, err);
    case COMMAND_HELP:
        flags_print_help(stdout);
        break;
    case COMMAND_VERSION:
        (void)puts("descentd " DESCENT_VERSION);
        break;
    }
    return ERR_NONE;
}

/* For the person who typed the command, so not as a line of the log. */
static void complain(const char *message)
{
    struct bytes text = {0};
    write_printable(&text, message);
    (void)fprintf(stderr, "descentd: %.*s\n", (int)text.size, text.data ? text.data : "");
    bytes_free(&text);
}

int main(int argc, char **argv)
{
    struct flags flags;
    struct error err;
    bool usable = !flags_parse(&flags, argv + (argc > 0), &err);
    bool succeeded = usable && !run_command(&flags, &err);
    log_writer_stop();
    if (succeeded)
        return EXIT_SUCCESS;
    complain(err.message);
    return usable ? EXIT_FAILURE : EXIT_USAGE;
}
