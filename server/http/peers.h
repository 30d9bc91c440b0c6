/*
 * The open connections. Those past the cap are accepted only to be told so, and one that brings no
 * request that we take is closed in time, however slowly it sends.
 */
#ifndef DESCENTD_HTTP_PEERS_H
#define DESCENTD_HTTP_PEERS_H

#include "core/descent.h"

#include <microhttpd.h>
#include <netinet/in.h>
#include <sys/queue.h>

TAILQ_HEAD(peer_queue, peer);

/* Times are on the loop's clock, in milliseconds. */
struct peer {
    struct peer_queue *queue; /* NULL while it is being served */
    TAILQ_ENTRY(peer) link;
    uint64_t waiting_since;
    int socket;
    bool surplus;
    char address[INET6_ADDRSTRLEN];
};

struct peers {
    size_t most, served, surplus;
    uint64_t patience;
    struct peer_queue waiting, surplus_waiting; /* the longest wait first */
};

/*
 * Raises the limit on open files. `most` is lowered to what that leaves room for. Returns how many
 * connections to accept.
 */
unsigned peers_init(struct peers *peers, size_t most, uint64_t patience_seconds);

/* NULL, with the socket shut down, if there is no room. */
struct peer *peer_open(struct peers *peers, struct MHD_Connection *connection, uint64_t now);
void peer_close(struct peers *peers, struct peer *peer);

/* Whether it is within the cap, into which it moves if there is room by now. */
bool peer_has_place(struct peers *peers, struct peer *peer);
/* These start its clock afresh, and stop it. */
void peer_wait(struct peers *peers, struct peer *peer, uint64_t now);
void peer_serve(struct peer *peer);

/* Shuts down the sockets of those whose time is up. */
void peers_expire(struct peers *peers, uint64_t now);

#endif
