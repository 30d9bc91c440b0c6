/*
 * The NATS connection, and the three JetStream streams of one daemon. Any thread may call these.
 * Most of them wait for the network, so the loop's thread calls none but bus_prepare.
 */
#ifndef DESCENTD_CLUSTER_BUS_H
#define DESCENTD_CLUSTER_BUS_H

#include "server/flags.h"
#include "server/store/id.h"

#include <nats/nats.h>
#include <stdatomic.h>

enum channel {
    CHANNEL_OFFERS,     /* the work queue; a delivery that is not yet acknowledged is a lease */
    CHANNEL_BULLETINS,  /* to the daemon */
    CHANNEL_DIRECTIVES, /* to a worker. Each has a consumer, which JetStream removes with it */
    CHANNEL_COUNT,
};

struct bus {
    natsOptions *options;
    natsConnection *connection; /* NULL until it first connects */
    jsCtx *stream_context;

    /* For the owner to set before it connects. */
    char cluster[ID_SIZE];
    _Atomic double lease; /* seconds */
};

/* Reads the certificates that the flags name. Close it also after a failure. */
enum error_code bus_prepare(struct bus *bus, const struct flags *flags, const char *client,
                            struct error *err);
/*
 * Unless the error is ERR_UNAVAILABLE, trying again will not help. A connection that was made
 * mends itself, unless the server turns its credentials down: then it is closed.
 */
enum error_code bus_connect(struct bus *bus, struct error *err);
bool bus_is_connected(const struct bus *bus);
bool bus_is_closed(const struct bus *bus);
/* Its subscriptions have been destroyed. It waits for the library's threads to end. */
void bus_close(struct bus *bus);

/* For the daemon: makes whatever is missing of the streams and their shared consumers. */
enum error_code bus_establish(struct bus *bus, struct error *err);
enum error_code bus_purge(struct bus *bus, enum channel channel, struct error *err);

/* `worker` is NULL except for directives. Messages with the same `id` are stored once. */
enum error_code bus_publish(struct bus *bus, enum channel channel, const char *worker,
                            const char *id, const struct bytes *message, struct error *err);

/* Bulletins are given to `handle`, on a thread of the library, and acknowledged after it. */
enum error_code bus_listen(struct bus *bus, natsMsgHandler handle, void *context,
                           natsSubscription **subscription, struct error *err);
/* Calls `handle` whenever a worker's consumer is made or removed. */
enum error_code bus_watch_workers(struct bus *bus, natsMsgHandler handle, void *context,
                                  natsSubscription **subscription, struct error *err);

/* Those that have not been delivered to any worker. */
enum error_code bus_count_offers(struct bus *bus, uint64_t *count, struct error *err);
/* Leaves the list NULL if there is none. Destroy it with jsConsumerNamesList_Destroy. */
enum error_code bus_list_workers(struct bus *bus, jsConsumerNamesList **workers, struct error *err);
/* Appends what the worker enrolled with. */
enum error_code bus_describe_worker(struct bus *bus, const char *worker, struct bytes *description,
                                    struct error *err);

/* Makes the worker's consumer, unless it exists. */
enum error_code bus_enrol(struct bus *bus, const char *worker, const struct bytes *description,
                          struct error *err);
void bus_withdraw(struct bus *bus, const char *worker);
/* To offers, or with `worker` to its directives. */
enum error_code bus_subscribe(struct bus *bus, const char *worker, natsSubscription **subscription,
                              struct error *err);
/* The next message, or NULL. `failed` is set if that is for another reason than the time. */
natsMsg *bus_fetch(natsSubscription *subscription, double seconds, bool *failed);

#endif
