/* Hands errands from any thread to the loop, in order. It does not keep the loop alive. */
#ifndef DESCENTD_CLUSTER_MAILBOX_H
#define DESCENTD_CLUSTER_MAILBOX_H

#include "server/store/errand.h"

#include <pthread.h>

struct mailbox {
    uv_async_t bell;
    pthread_mutex_t lock;
    STAILQ_HEAD(posted_errands, errand) posted;
};

enum error_code mailbox_open(struct mailbox *mailbox, uv_loop_t *loop, struct error *err);
/* `done` is given the errand, on the loop. */
void mailbox_post(struct mailbox *mailbox, struct errand *errand, errand_done *done);
/* Nobody posts any more. It delivers what is left. `closed` finds it in the `data`. */
void mailbox_close(struct mailbox *mailbox, uv_close_cb closed);

/* Waits until `changed` is signalled, for `seconds` at most. */
void wait_for_change(pthread_cond_t *changed, pthread_mutex_t *lock, double seconds);

#endif
