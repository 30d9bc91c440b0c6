/*
 * Work that leaves the loop and comes back. An errand is the first member of the struct that holds
 * its inputs and results, and its functions are given that struct. While it is away, the loop
 * leaves those alone; once `done` is called, it may set out again.
 */
#ifndef DESCENTD_STORE_ERRAND_H
#define DESCENTD_STORE_ERRAND_H

#include "core/descent.h"

#include <sys/queue.h>
#include <uv.h>

struct db;

/* A failure goes in `err` or in the connection's error, and `done` finds it in the errand's. */
typedef void errand_work(void *errand, struct error *err);
typedef void errand_query(void *errand, struct db *db);
typedef void errand_done(void *errand);

struct errand {
    struct error error;

    errand_work *work;
    errand_query *query;
    errand_done *done;
    uv_work_t request;
    STAILQ_ENTRY(errand) link;
};

void errand_on_pool(uv_loop_t *loop, struct errand *errand, errand_work *work, errand_done *done);

#endif
