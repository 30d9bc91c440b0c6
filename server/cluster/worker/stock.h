/*
 * A worker's only state: files from the daemon, named by their hash. Nothing here is synced, for a
 * file is checked against its hash before a process first uses it.
 */
#ifndef DESCENTD_CLUSTER_WORKER_STOCK_H
#define DESCENTD_CLUSTER_WORKER_STOCK_H

#include "server/cluster/digest.h"
#include "server/cluster/worker/client.h"

#include <stdatomic.h>
#include <sys/queue.h>

struct stocked {
    TAILQ_ENTRY(stocked) link;
    struct file_name name; /* in the directory's `files` */
    uint64_t size;
    bool verified;
    atomic_uint users; /* any thread may count itself out */
};

/* One thread fetches. */
struct stock {
    struct directory directory;
    bool opened;
    uint64_t limit;
    TAILQ_HEAD(stocked_files, stocked) files; /* the most recently used first */
};

/* Takes the first folder under `path` that no other worker has. Close it also after a failure. */
enum error_code stock_open(struct stock *stock, const char *path, uint64_t limit,
                           struct error *err);
void stock_close(struct stock *stock);

/* Downloads the file unless it is here, and counts the caller among its users. */
enum error_code stock_fetch(struct stock *stock, struct client *client, const struct digest *digest,
                            struct stocked **file, struct error *err);

#endif
