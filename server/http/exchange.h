/* What the files of this folder share: a request's life on its connection. */
#ifndef DESCENTD_HTTP_EXCHANGE_H
#define DESCENTD_HTTP_EXCHANGE_H

#include "server/http/peers.h"
#include "server/http/request.h"

#include <microhttpd.h>
#include <sys/queue.h>

#define MAX_BULK_BODY ((uint64_t)16 << 30)

struct stream {
    const struct stream_source *source; /* NULL unless the reply is a stream */
    enum stream_state state;
    struct bytes pending;
    size_t sent;
    uint64_t spoke_at, asked_at; /* on the loop's clock, in milliseconds */
};

struct exchange {
    struct request request; /* first, so that either address gives the other */
    struct http_server *server;
    LIST_ENTRY(exchange) link;
    struct MHD_Connection *connection; /* NULL once it is done with the request */
    struct peer *peer;                 /* valid while `connection` is */
    unsigned holds;                    /* the connection's included */
    struct route_match match;
    void (*release_state)(void *state);
    request_step *after_table;
    request_answered *after_answer;

    bool head, admitted, receiving, suspended, dropped;
    uint64_t received, probed_at;
    struct parts *parts;

    bool replied, removing_files;
    unsigned status;
    enum error_code refusal;
    double began_at, answered_at; /* the second is 0 until the reply is queued */
    struct form headers;
    struct MHD_Response *response; /* until it is queued */
    struct stream stream;
};

LIST_HEAD(exchange_list, exchange);

struct http_server {
    struct http_setup setup;
    struct intake_setup intake_setup;
    struct MHD_Daemon *daemon; /* NULL once it has stopped */
    uv_poll_t poll;
    uv_idle_t idle;
    uv_timer_t tick;
    struct exchange_list exchanges; /* those with a connection */
    struct peers peers;
    struct traffic *traffic; /* for each route, and for requests that match none */
    size_t streams;
    bool stopping;
};

static inline struct exchange *exchange_of(struct request *request)
{
    return (struct exchange *)request;
}

/* server.c */
void server_run_soon(struct http_server *server);

/* request.c */
struct exchange *exchange_create(struct http_server *server, struct MHD_Connection *connection);
void exchange_suspend(struct exchange *exchange);
/* Closes the connection without finishing the reply. */
void exchange_drop(struct exchange *exchange);
void exchange_disconnected(struct exchange *exchange);
/* Closes the intake, and keeps the reply back until its files are gone. */
void exchange_remove_files(struct exchange *exchange);
/* Notices a hang-up, which libmicrohttpd misses while it is not reading. */
void exchange_probe(struct exchange *exchange, uint64_t now);

/* dispatch.c */
enum MHD_Result dispatch(void *context, struct MHD_Connection *connection, const char *path,
                         const char *method, const char *version, const char *data, size_t *size,
                         void **slot);

/* body.c. `declared` is the Content-Length, or 0. */
enum error_code body_begin(struct exchange *exchange, uint64_t declared, struct error *err);
enum error_code body_append(struct exchange *exchange, const char *data, size_t size,
                            struct error *err);
enum error_code body_end(struct exchange *exchange, struct error *err);
void body_free(struct exchange *exchange);

/* fingerprint.c. The second is for the pool. */
request_step fingerprint_read_key, fingerprint_request;

/* reply.c. Takes `response`, which is NULL if memory ran out. `type` may be NULL. */
void reply_with(struct exchange *exchange, unsigned status, const char *type,
                struct MHD_Response *response);

/* traffic.c. The first is released with free(), and the second comes as a request ends. */
struct traffic *traffic_create(const struct route *routes);
void traffic_note(const struct exchange *exchange, bool complete);

/* stream.c */
void stream_tick(struct exchange *exchange, uint64_t now);

#endif
