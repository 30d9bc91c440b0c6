/* --retain: removes what has long been finished or unused, a little at a time. */
#ifndef DESCENTD_JOBS_RETENTION_H
#define DESCENTD_JOBS_RETENTION_H

#include "server/store/errand.h"
#include "server/store/id.h"

enum { RETENTION_BATCH = 64 };

struct retention {
    struct errand errand;
    struct service *service;
    uv_timer_t timer; /* it does not keep the loop alive */
    size_t kind;      /* whose turn it is */
    uint64_t before;  /* Unix seconds */
    char ids[RETENTION_BATCH][ID_SIZE];
    size_t count;
};

void retention_init(struct retention *retention, struct service *service);
void retention_start(struct retention *retention);
/* No errand is away. The loop's next turn finishes it. */
void retention_close(struct retention *retention);

#endif
