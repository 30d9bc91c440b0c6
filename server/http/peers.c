#include "server/http/peers.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { SPARE_FILES = 1024, MAX_SURPLUS = 256, SURPLUS_PATIENCE_MILLISECONDS = 2000 };

static size_t raise_file_limit(void)
{
    struct rlimit files = {0};
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        struct rlimit raised = {files.rlim_max, files.rlim_max};
        if (setrlimit(RLIMIT_NOFILE, &raised) == 0)
            files = raised;
    }
    return files.rlim_cur;
}

unsigned peers_init(struct peers *peers, size_t most, uint64_t patience_seconds)
{
    size_t files = raise_file_limit();
    size_t spare = size_min(files / 2, SPARE_FILES);
    *peers = (struct peers){.most = size_min(size_max(files - spare, 1), most),
                            .patience = patience_seconds * 1000};
    TAILQ_INIT(&peers->waiting);
    TAILQ_INIT(&peers->surplus_waiting);
    return (unsigned)(peers->most + size_min(spare / 4, MAX_SURPLUS));
}

static void describe(struct peer *peer, const struct sockaddr *address)
{
    const void *host = &((const struct sockaddr_in *)address)->sin_addr;
    if (address->sa_family == AF_INET6)
        host = &((const struct sockaddr_in6 *)address)->sin6_addr;
    (void)inet_ntop(address->sa_family, host, peer->address, sizeof peer->address);
}

struct peer *peer_open(struct peers *peers, struct MHD_Connection *connection, uint64_t now)
{
    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    struct peer *peer = malloc(sizeof *peer);
    if (!peer) {
        (void)shutdown(socket, SHUT_RDWR);
        return NULL;
    }
    *peer = (struct peer){.socket = socket, .surplus = true};
    describe(peer,
             MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr);
    peers->surplus++;
    (void)peer_has_place(peers, peer);
    peer_wait(peers, peer, now);
    return peer;
}

void peer_close(struct peers *peers, struct peer *peer)
{
    peer_serve(peer);
    if (peer->surplus)
        peers->surplus--;
    else
        peers->served--;
    free(peer);
}

bool peer_has_place(struct peers *peers, struct peer *peer)
{
    if (peer->surplus && peers->served < peers->most) {
        peer->surplus = false;
        peers->surplus--;
        peers->served++;
    }
    return !peer->surplus;
}

void peer_wait(struct peers *peers, struct peer *peer, uint64_t now)
{
    peer_serve(peer);
    peer->queue = peer->surplus ? &peers->surplus_waiting : &peers->waiting;
    peer->waiting_since = now;
    TAILQ_INSERT_TAIL(peer->queue, peer, link);
}

void peer_serve(struct peer *peer)
{
    if (peer->queue)
        TAILQ_REMOVE(peer->queue, peer, link);
    peer->queue = NULL;
}

/* The event on the socket has libmicrohttpd close the connection. */
static void expire(struct peer_queue *queue, uint64_t patience, uint64_t now)
{
    for (struct peer *peer; (peer = TAILQ_FIRST(queue)) && now - peer->waiting_since >= patience;) {
        (void)shutdown(peer->socket, SHUT_RDWR);
        peer_serve(peer);
    }
}

void peers_expire(struct peers *peers, uint64_t now)
{
    expire(&peers->waiting, peers->patience, now);
    expire(&peers->surplus_waiting, SURPLUS_PATIENCE_MILLISECONDS, now);
}
