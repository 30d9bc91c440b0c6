/*
 * The daemon's side of running jobs on workers. Everything here is called on the loop's thread, and
 * waits for neither NATS nor the disk.
 */
#ifndef DESCENTD_CLUSTER_CLUSTER_H
#define DESCENTD_CLUSTER_CLUSTER_H

#include "server/cluster/bulletin.h"
#include "server/flags.h"
#include "server/jobs/service.h"

struct cluster;

/* Sets `cluster` to NULL if the flags name no NATS. The next five take that. */
enum error_code cluster_create(uv_loop_t *loop, const struct flags *flags, struct cluster **cluster,
                               struct error *err);
/* For the service to be opened with. */
struct elsewhere *cluster_elsewhere(struct cluster *cluster);
enum error_code cluster_start(struct cluster *cluster, struct service *service, struct error *err);
/* After service_close. The loop's next turn frees the rest. */
void cluster_close(struct cluster *cluster);
/* GET /v1/workers, and its part of /metrics. */
json_t *cluster_workers_json(struct cluster *cluster);
void cluster_write_series(struct cluster *cluster, struct bytes *out);

/* What workers call. */

json_t *cluster_greet(struct cluster *cluster, const struct worker_info *worker);
/*
 * Sets `json` to a grant. An offer that is void is ERR_NOT_FOUND, and one that is still kept for an
 * idle worker is ERR_TOO_MANY. A job that the worker has no memory for is ERR_TOO_LARGE.
 */
void cluster_claim(struct cluster *cluster, const struct bid *bid, struct caller caller);
/* An attempt that is not the job's latest, or that is over, is ERR_WRONG_STATE. */
enum error_code cluster_check_fence(struct cluster *cluster, const struct fence *fence,
                                    struct error *err);
/* Takes what the bulletin holds, unless the fence stops it. */
enum error_code cluster_deliver(struct cluster *cluster, struct bulletin *bulletin,
                                struct directive *directive, struct error *err);
/* Where the file of a grant is. */
enum error_code cluster_find_file(const struct cluster *cluster, const char *hash,
                                  char path[PATH_MAX], struct error *err);

#endif
