/*
 * A worker's two threads that wait for the network. One takes offers, claims them and fetches their
 * files. The other renews the leases and receives directives.
 */
#ifndef DESCENTD_CLUSTER_WORKER_PORTER_H
#define DESCENTD_CLUSTER_WORKER_PORTER_H

#include "server/cluster/bus.h"
#include "server/cluster/mailbox.h"
#include "server/cluster/messages.h"
#include "server/cluster/worker/leases.h"
#include "server/cluster/worker/stock.h"

/* In leases: how long a download or an upload may keep failing before its job is given up. */
enum { PATIENCE_LEASES = 3 };

/* A job that has been claimed. */
struct arrival {
    struct errand errand; /* holds the error, if its files could not be had */
    struct porter *porter;
    struct lease lease;
    struct grant grant;
    struct stocked *files[INPUT_COUNT];
};

/* Called on the loop. */
struct porter_listener {
    void (*arrived)(void *context, struct arrival *arrival); /* it calls porter_note_load */
    void (*directed)(void *context, const struct directive *directive);
    void (*failed)(void *context, const struct error *error); /* the worker cannot go on */
    void (*stopped)(void *context);                           /* nothing more arrives */
    void *context;
};

struct load {
    unsigned working; /* jobs that want a thread */
    bool closed;      /* it takes no job for now */
};

struct porter {
    struct porter_listener listener;
    struct worker_info info;
    struct mailbox mailbox;
    struct bus bus;
    struct leases leases;
    struct stock stock;
    struct client *client;
    pthread_t taker, keeper;
    bool has_mailbox, has_taker, has_keeper;
    struct errand interruption, farewell;
    atomic_bool cut_off; /* from the daemon: its last greeting got no answer */

    /* The taker's. */
    double greeted_at;
    enum error_code trouble; /* the last that was logged */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t changed;
    natsSubscription *offers, *directives;
    struct load load;
    double full_since;
    bool arriving, stopping, closing;
};

/* It starts as {0} with its listener set. Close it also after a failure. */
enum error_code porter_open(struct porter *porter, uv_loop_t *loop, const struct flags *flags,
                            const char *token, struct error *err);
/* Takes no more jobs. Leases are still renewed. */
void porter_stop(struct porter *porter);
/* After `stopped`, with every arrival freed. The loop's next turn is its last use. */
void porter_close(struct porter *porter);

/* `arrived` says that the load now counts the last arrival. */
void porter_note_load(struct porter *porter, struct load load, bool arrived);

/* Off the loop. */
void arrival_free(struct arrival *arrival, enum lease_end end);

#endif
