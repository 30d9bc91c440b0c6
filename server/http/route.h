/* A route is a row. The dispatcher derives 401, 404, 405, 413 and unknown options from it. */
#ifndef DESCENTD_HTTP_ROUTE_H
#define DESCENTD_HTTP_ROUTE_H

#include "server/http/access.h"

struct request;

enum body_kind {
    BODY_SMALL,   /* kept in memory, whole or as multipart fields */
    BODY_JOB,     /* the same, but a multipart body may bring a dataset as the part `data` */
    BODY_DATASET, /* a table to store: raw, or the part `data` with options as other parts */
    BODY_TABLE,   /* the same, but needed only for this request */
    BODY_BULK,    /* kept in memory, and as large as a checkpoint */
};

struct route {
    const char *method;
    const char *path; /* may hold one placeholder, such as {id} */
    enum audience audience;
    enum body_kind body;
    const char *const *options; /* the query's names, for form_check_names; NULL for none */
    bool checks_options;        /* the handlers refuse unknown names themselves */
    bool idempotent;            /* it honours Idempotency-Key: see `once` in struct request */

    /*
     * Optional. Called before the body, and again when a table starts in a multipart body. An
     * error refuses the request without storing any more of it.
     */
    enum error_code (*prepare)(struct request *request, struct error *err);
    /* Called once the body is in. Unless it returns an error it replies, now or later. */
    enum error_code (*handle)(struct request *request, struct error *err);
};

enum { MAX_ID_SIZE = 72 };

struct route_match {
    const struct route *route; /* NULL if there is none for this method and path */
    char id[MAX_ID_SIZE];
    char allowed[48]; /* without a route: the methods that the path has, for an Allow header */
};

/* `routes` ends with a row that has no path. HEAD finds the route for GET. */
enum error_code route_find(const struct route *routes, const char *method, const char *path,
                           struct route_match *match, struct error *err);

#endif
