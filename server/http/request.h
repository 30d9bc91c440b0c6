/*
 * A request, as a route sees it. Routes never touch a socket. A request lives while its connection
 * does or while it is held, and a reply to one whose client has left is dropped.
 */
#ifndef DESCENTD_HTTP_REQUEST_H
#define DESCENTD_HTTP_REQUEST_H

#include "api/form.h"
#include "api/json.h"
#include "server/http/server.h"
#include "server/jobs/idempotency.h"

enum { MAX_SMALL_BODY = 1 << 20 };

struct request {
    const struct http_setup *setup;
    struct service *service;
    const char *id;     /* the path's placeholder, with a job's alias resolved; or "" */
    struct scope scope; /* the jobs that its ticket covers */
    struct form query;  /* with the parts that are a table's options */

    /* The route and the body are mixed in before the handler runs, and a dataset as it is taken. */
    struct idempotency once;

    bool multipart;
    struct bytes body;     /* a small body that is not multipart */
    struct form fields;    /* the other parts of a multipart body */
    struct intake *intake; /* its table, or NULL; the intake's context is the request */
    char *file_name;       /* that the part `data` gave, or NULL */

    void *state;                               /* see request_state */
    void (*on_leave)(struct request *request); /* called if the client leaves before a reply */
};

/* NULL if it is absent or the client has left. */
const char *request_header(const struct request *request, const char *name);

/*
 * Gives the route zeroed `state` in place of any before. `release`, which may be NULL, empties it
 * at the end. NULL if there is no room.
 */
void *request_state(struct request *request, size_t size, void (*release)(void *state));

/* Hold a request for as long as a callback may still come for it. */
struct request *request_hold(struct request *request);
void request_release(struct request *request);
/* Whether it is too late for a reply: one was given, or the client has left. */
bool request_is_over(const struct request *request);
/* Whether the daemon is stopping, and waits only for the step under way. */
bool request_is_hurried(const struct request *request);

/* Appends the server's part of /metrics. */
void request_write_series(const struct request *request, struct bytes *out);

/* A step of a route. An error becomes the reply. */
typedef enum error_code request_step(struct request *request, struct error *err);
void request_run(struct request *request, request_step *step);

/*
 * Runs `work` on the pool and then `next` on the loop, unless `work` failed or the client has left.
 * One at a time. `work` has the request's data to itself, and calls nothing declared here.
 */
void request_offload(struct request *request, request_step *work, request_step *next);

/* Has the intake read to its end, and then runs `next`. */
void request_finish_table(struct request *request, request_step *next);

/* A step that follows a call of the service. It runs even if the client has left. */
typedef enum error_code request_answered(struct request *request, const struct answer *answer,
                                         struct error *err);
/* For one call of the service at a time. An error, the call's or the step's, becomes the reply. */
struct caller request_caller(struct request *request, request_answered *next);

/* Replies. The first one counts, and any header comes before it. */

void reply_header(struct request *request, const char *name, const char *value);
void reply_empty(struct request *request, unsigned status);
/* Takes the bytes and leaves {0}. */
void reply_bytes(struct request *request, unsigned status, const char *type, struct bytes *body);
/* These take `json`, which is NULL if memory ran out. */
void reply_json(struct request *request, unsigned status, json_t *json);
void reply_problem(struct request *request, unsigned status, json_t *json);
void reply_error(struct request *request, const struct error *error);

#define JSON_CONTENT_TYPE "application/json"

enum stream_state {
    STREAM_OPEN,
    STREAM_ENDED,
    STREAM_BROKEN, /* the final chunk is left out, so that the client sees a failure */
};

struct stream_source {
    /* Appends what is ready. If that is nothing, it is not asked again until request_wake. */
    enum stream_state (*fill)(struct request *request, struct bytes *out);
    /* Optional. Called every second or so once the stream has been silent for one. */
    void (*break_silence)(struct request *request, double seconds, struct bytes *out);
};

/* A 200 whose body is sent in chunks, as fast as the client reads it. */
void reply_stream(struct request *request, const char *type, const struct stream_source *source);
/* Has a waiting request looked at again. It takes the request as a callback's context. */
void request_wake(void *request);

#endif
