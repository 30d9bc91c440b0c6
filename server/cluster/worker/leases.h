/* The offers that a worker holds, which JetStream delivers to another unless they are renewed. */
#ifndef DESCENTD_CLUSTER_WORKER_LEASES_H
#define DESCENTD_CLUSTER_WORKER_LEASES_H

#include <nats/nats.h>
#include <pthread.h>
#include <sys/queue.h>

struct lease {
    LIST_ENTRY(lease) link;
    natsMsg *message;
};

/* These write to the network, so the loop's thread calls none of them. */
struct leases {
    pthread_mutex_t lock;
    LIST_HEAD(held_leases, lease) held;
};

enum lease_end {
    LEASE_SPENT,    /* the offer leaves the queue */
    LEASE_RETURNED, /* it is delivered again at once */
    LEASE_DEFERRED, /* or after a while, so that the offers behind it can pass */
    LEASE_DROPPED,  /* it may be another's by now, so nothing is said */
};

/* Takes the message. */
void lease_begin(struct leases *leases, struct lease *lease, natsMsg *message);
void lease_end(struct leases *leases, struct lease *lease, enum lease_end end);
void leases_renew(struct leases *leases);

#endif
