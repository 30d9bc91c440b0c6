/* libmicrohttpd on a libuv loop. */
#ifndef DESCENTD_HTTP_SERVER_H
#define DESCENTD_HTTP_SERVER_H

#include "server/http/intake.h"
#include "server/http/route.h"
#include "server/http/tls.h"

struct cluster;

/* What it points to is borrowed for the server's life. */
struct http_setup {
    uv_loop_t *loop;
    struct service *service;
    struct cluster *cluster; /* NULL without --nats */
    const struct route *routes;
    struct access access;
    unsigned threads; /* that may share the reading or predicting of one table */
    uint64_t max_upload, max_connections;
    uint64_t client_timeout; /* seconds */
    const struct tls *tls;
};

struct http_server;

/* Takes `socket`, which is listening. */
enum error_code http_server_start(const struct http_setup *setup, int socket,
                                  struct http_server **started, struct error *err);
/*
 * Accepts no more, cuts streams and uploads short, lets work that has been handed over answer, and
 * then closes its handles.
 */
void http_server_stop(struct http_server *server);
/* After http_server_stop and the return of uv_run. */
void http_server_free(struct http_server *server);

#endif
