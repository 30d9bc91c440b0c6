/* Jobs with the same encoding of the same tables fit it once. */
#ifndef DESCENTD_JOBS_SHARE_H
#define DESCENTD_JOBS_SHARE_H

#include "api/job_request.h"

#include <sys/queue.h>

LIST_HEAD(shares, share);

/* A job's part in a share. Its owner sets the first two. */
struct sharer {
    const struct job_request *request;
    void (*wake)(struct sharer *sharer); /* it has waited, and may now run */

    struct share *share;
    TAILQ_ENTRY(sharer) link;
};

bool share_is_possible(const struct job_request *a, const struct job_request *b);
void share_join(struct shares *shares, struct sharer *sharer);
/* Joins the share that `member` is in. */
void share_join_beside(const struct sharer *member, struct sharer *sharer);
void share_leave(struct sharer *sharer);
/* False while another job is fitting its features. */
bool share_lets_run(const struct sharer *sharer);
/* Borrowed; NULL if the job is to fit them. */
struct features *share_features(const struct sharer *sharer);
void share_offer(struct sharer *sharer, struct features *features);

#endif
