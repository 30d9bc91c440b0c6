#include "server/jobs/share.h"

#include <stdlib.h>
#include <string.h>

/* Until there are features, the first member is fitting them and the others wait. */
struct share {
    LIST_ENTRY(share) link;
    TAILQ_HEAD(sharer_list, sharer) members;
    struct features *features;
};

static bool same_id(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool share_is_possible(const struct job_request *a, const struct job_request *b)
{
    return a->config.seed == b->config.seed && same_id(a->dataset, b->dataset) &&
           same_id(a->validation_dataset, b->validation_dataset) &&
           feature_config_equal(&a->config.data, &b->config.data);
}

/* A job that finds no room to share fits its own. */
void share_join(struct shares *shares, struct sharer *sharer)
{
    struct share *share = LIST_FIRST(shares);
    while (share && !share_is_possible(TAILQ_FIRST(&share->members)->request, sharer->request))
        share = LIST_NEXT(share, link);
    if (!share) {
        share = calloc(1, sizeof *share);
        if (!share)
            return;
        TAILQ_INIT(&share->members);
        LIST_INSERT_HEAD(shares, share, link);
    }
    TAILQ_INSERT_TAIL(&share->members, sharer, link);
    sharer->share = share;
}

void share_join_beside(const struct sharer *member, struct sharer *sharer)
{
    TAILQ_INSERT_TAIL(&member->share->members, sharer, link);
    sharer->share = member->share;
}

void share_leave(struct sharer *sharer)
{
    struct share *share = sharer->share;
    if (!share)
        return;
    sharer->share = NULL;
    TAILQ_REMOVE(&share->members, sharer, link);
    if (TAILQ_EMPTY(&share->members)) {
        LIST_REMOVE(share, link);
        if (share->features)
            features_release(share->features);
        free(share);
    } else if (!share->features) {
        struct sharer *next = TAILQ_FIRST(&share->members);
        next->wake(next);
    }
}

bool share_lets_run(const struct sharer *sharer)
{
    return !sharer->share || sharer->share->features ||
           TAILQ_FIRST(&sharer->share->members) == sharer;
}

struct features *share_features(const struct sharer *sharer)
{
    return sharer->share ? sharer->share->features : NULL;
}

void share_offer(struct sharer *sharer, struct features *features)
{
    struct share *share = sharer->share;
    if (!share || share->features || !features)
        return;
    share->features = features_retain(features);
    for (struct sharer *other = TAILQ_NEXT(sharer, link), *next; other; other = next) {
        next = TAILQ_NEXT(other, link);
        other->wake(other);
    }
}
