/* The stored files that workers may download, by their hash. Each is hashed once, when first
 * needed. */
#ifndef DESCENTD_CLUSTER_SHELF_H
#define DESCENTD_CLUSTER_SHELF_H

#include "server/cluster/messages.h"
#include "server/jobs/service.h"

#include <sys/queue.h>

TAILQ_HEAD(packings, packing);

struct shelf {
    struct service *service;
    TAILQ_HEAD(shelved_files, shelved) files; /* the most recently granted first */
    size_t n_files;
    struct packings waiting; /* for a hash */

    /* A file without which the job cannot run is lost. */
    void (*unusable)(struct service *service, const struct fence *fence, const struct error *error);
};

/* It starts as {0}, with `service` and `unusable` set. */
void shelf_init(struct shelf *shelf);
/* None of its errands is away. */
void shelf_clear(struct shelf *shelf);

/* Answers a claim: sets `json` to the grant, with the hashes of the job's files. */
void shelf_grant(struct shelf *shelf, const struct record *record, const struct grant *grant,
                 struct caller caller);
enum error_code shelf_find(const struct shelf *shelf, const char *hash, char path[PATH_MAX],
                           struct error *err);

#endif
