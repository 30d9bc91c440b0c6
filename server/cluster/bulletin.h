/*
 * What some slices of a job did on a worker. One with only events goes through JetStream, and one
 * with a model, a checkpoint or a result over HTTP; their numbers put them back in order.
 */
#ifndef DESCENTD_CLUSTER_BULLETIN_H
#define DESCENTD_CLUSTER_BULLETIN_H

#include "server/cluster/messages.h"

#include <sys/queue.h>

/* A worker sends at most this many beyond those that the daemon has applied. */
enum { BULLETIN_WINDOW = 32 };

enum bulletin_kind {
    BULLETIN_MORE,
    BULLETIN_LAST,
    BULLETIN_GIVEN_UP, /* also the last; `error` is the worker's own trouble, not the job's */
    BULLETIN_KIND_COUNT,
};

/* Starts as {0}, and owns all that it points to. */
struct bulletin {
    TAILQ_ENTRY(bulletin) link;
    struct fence fence;
    char worker[WORKER_ID_SIZE];
    uint64_t number; /* from 1 */
    enum bulletin_kind kind;
    struct error error;

    bool advanced;              /* `status` is set */
    struct train_status status; /* it speaks of the last model that was sent */
    uint64_t best_epoch;        /* of the worker's own, which may be newer */
    double served;
    struct train_event *events;
    size_t n_events, events_capacity;
    struct notices notices; /* of those events, in their order */

    struct model *model;
    struct bytes checkpoint;
    bool has_report;
    struct report report;
};

/* Adds a slice's events, status and report. The model is left to the caller. */
enum error_code bulletin_add(struct bulletin *bulletin, const struct slice *slice,
                             struct error *err);
/* As one slice, which borrows from it. */
struct slice bulletin_slice(struct bulletin *bulletin);
void bulletin_clear(struct bulletin *bulletin);

enum error_code bulletin_write(const struct bulletin *bulletin, struct bytes *out,
                               struct error *err);
/* Clear it also after a failure. */
enum error_code bulletin_read(const void *data, size_t size, struct bulletin *bulletin,
                              struct error *err);
/* Differs between builds that cannot read each other's bulletins. */
uint64_t bulletin_layout(void);

#endif
