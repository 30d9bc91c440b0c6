#include "server/jobs/job.h"

#include <stdlib.h>
#include <string.h>

/* Until there are features, the first member is fitting them and the others wait. */
struct share {
    LIST_ENTRY(share) link;
    struct jobs members;
    struct features *features;
};

static bool same_id(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool same_features(const struct job_request *a, const struct job_request *b)
{
    return a->config.seed == b->config.seed && same_id(a->dataset, b->dataset) &&
           same_id(a->validation_dataset, b->validation_dataset) &&
           feature_config_equal(&a->config.data, &b->config.data);
}

/* A job that finds no room to share fits its own. */
void share_join(struct job *job)
{
    struct share *share = LIST_FIRST(&job->service->shares);
    while (share &&
           !same_features(&TAILQ_FIRST(&share->members)->record.request, &job->record.request))
        share = LIST_NEXT(share, link);
    if (!share) {
        share = calloc(1, sizeof *share);
        if (!share)
            return;
        TAILQ_INIT(&share->members);
        LIST_INSERT_HEAD(&job->service->shares, share, link);
    }
    TAILQ_INSERT_TAIL(&share->members, job, share_link);
    job->share = share;
}

void share_leave(struct job *job)
{
    struct share *share = job->share;
    if (!share)
        return;
    job->share = NULL;
    TAILQ_REMOVE(&share->members, job, share_link);
    if (TAILQ_EMPTY(&share->members)) {
        LIST_REMOVE(share, link);
        if (share->features)
            features_release(share->features);
        free(share);
    } else if (!share->features && !job->service->stopping) {
        job_advance(TAILQ_FIRST(&share->members));
    }
}

bool share_lets_run(const struct job *job)
{
    return !job->share || job->share->features || TAILQ_FIRST(&job->share->members) == job;
}

struct features *share_features(const struct job *job)
{
    return job->share ? job->share->features : NULL;
}

void share_offer(struct job *job, struct features *features)
{
    struct share *share = job->share;
    if (!share || share->features || !features)
        return;
    share->features = features_retain(features);
    for (struct job *other = TAILQ_NEXT(job, share_link), *next; other; other = next) {
        next = TAILQ_NEXT(other, share_link);
        job_advance(other);
    }
}
