/* `descentd worker`: trains the jobs that a daemon offers, and keeps no state but a cache. */
#ifndef DESCENTD_CLUSTER_WORKER_WORKER_H
#define DESCENTD_CLUSTER_WORKER_WORKER_H

#include "server/flags.h"

#include <uv.h>

struct worker;

/* It joins in the background, and keeps the loop alive until it stops. It borrows its arguments. */
enum error_code worker_open(uv_loop_t *loop, const struct flags *flags, const char *token,
                            struct worker **worker, struct error *err);
/* Sends its jobs back, each with a checkpoint. */
void worker_stop(struct worker *worker);
/* After the return of uv_run. It fails if the worker stopped of its own accord. */
enum error_code worker_close(struct worker *worker, struct error *err);

#endif
