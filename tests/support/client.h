/*
 * Calls to the running daemon. Every answer is checked against the OpenAPI document: its status,
 * its type, its required headers, and its JSON or each of its events.
 */
#ifndef TESTS_SUPPORT_CLIENT_H
#define TESTS_SUPPORT_CLIENT_H

#include "tests/support/daemon.h"
#include "tests/support/expect.h"

#include <curl/curl.h>

struct call {
    const char *path;
    long expect;        /* the status that the answer must have */
    const char *method; /* by default GET, or POST if there is a body or there are parts */
    const char *body;   /* labelled as a form, as curl does, unless `headers` says otherwise */
    size_t size;        /* 0 for text */
    const char *const *parts; /* "name=value" or "name=@file" */
    const char *const *headers;
    bool http_1_0;
    const char *base;        /* such as "https://localhost:40000"; by default the daemon's */
    const char *certificate; /* a file with the one certificate to trust */
};

struct reply {
    long status;
    const char *text; /* the body, terminated */
    size_t size;
    json_t *json;  /* the document, or an array of the stored events; NULL for other types */
    bool complete; /* the body was not cut short */

    struct call call;
    CURLM *multi;
    CURL *curl;
    curl_mime *mime;
    struct curl_slist *header_list;
    struct bytes head, body;
    size_t parsed;
    bool has_head, ended;
    const json_t *event_schema, *progress;
};

#define CALL(...) client_call(&(struct call){__VA_ARGS__})
#define OPEN_CALL(...) client_open(&(struct call){__VA_ARGS__})

/* The whole answer, which must be complete. It lasts until the program ends. */
struct reply *client_call(const struct call *call);

/* Returns once the headers are there. */
struct reply *client_open(const struct call *call);
/* Reads on until the stream has an event of this type from index `from` on, and returns it. */
const json_t *client_await(struct reply *reply, size_t from, const char *type);
/* Reads to the end and closes. */
struct reply *client_finish(struct reply *reply);
void client_hang_up(struct reply *reply);

/* NULL if it is absent. */
const char *reply_header(const struct reply *reply, const char *name);

#endif
