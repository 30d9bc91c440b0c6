/* The daemon's thread for NATS. The loop leaves messages with it, and hears from it by callback. */
#ifndef DESCENTD_CLUSTER_RELAY_H
#define DESCENTD_CLUSTER_RELAY_H

#include "server/cluster/bulletin.h"
#include "server/flags.h"

#include <uv.h>

/* What JetStream knew a moment ago. */
struct survey {
    double began_at;      /* on clock_seconds */
    bool connected;       /* if not, nothing else is known */
    uint64_t undelivered; /* offers */
    bool drained;         /* all that was sent before it began has been published */
    const struct worker_info *workers;
    size_t n_workers;
};

/* Called on the loop. */
struct relay_listener {
    void (*surveyed)(void *context, const struct survey *survey);
    void (*heard)(void *context, struct bulletin *bulletin); /* it takes what the bulletin holds */
    void *context;
};

struct relay;

/* It checks the flags, and touches no network yet. */
enum error_code relay_create(uv_loop_t *loop, const struct flags *flags,
                             struct relay_listener listener, struct relay **relay,
                             struct error *err);
/* Connects in the background, for as long as it takes. */
enum error_code relay_start(struct relay *relay, const char *cluster, struct error *err);
/* Waits for its thread. The loop's next turn frees the rest. `relay` may be NULL. */
void relay_close(struct relay *relay);

/* Each is tried until it is stored. Without room it is lost, and in time made up for. */
void relay_offer(struct relay *relay, const struct offer *offer);
void relay_direct(struct relay *relay, const char *worker, const struct directive *directive);

#endif
