/*
 * A set of LIBSVM indices that numbers them in rising order. Neighbours share a word of bits, so a
 * million columns stay in the cache, and scattered ones cost no more than in a hash map.
 */
#ifndef DESCENT_FEATURES_INDEX_SET_H
#define DESCENT_FEATURES_INDEX_SET_H

#include "core/features/key_map.h"

enum { INDEX_GROUP = 64, INDEX_BATCH = 256 /* how many to find before using any */ };

struct index_group {
    uint64_t bits;
    uint32_t key;   /* its indices, divided by INDEX_GROUP */
    uint32_t first; /* the number of its lowest index */
};

/* Starts as {0}. */
struct index_set {
    struct key_map by_key;
    struct index_group *groups;
    size_t count, capacity;
};

/* These two give false when there is no room. */
bool index_set_add(struct index_set *set, uint32_t index);
/* Needed only if the indices were not added in rising order. */
bool index_set_renumber(struct index_set *set);
void index_set_free(struct index_set *set);

/* The index's number, or NOT_FOUND. */
static inline uint32_t index_set_find(const struct index_set *set, uint32_t index)
{
    uint32_t found = key_map_get(&set->by_key, index / INDEX_GROUP);
    uint64_t bit = (uint64_t)1 << index % INDEX_GROUP;
    if (found == NOT_FOUND || !(set->groups[found].bits & bit))
        return NOT_FOUND;
    const struct index_group *group = &set->groups[found];
    return group->first + (uint32_t)__builtin_popcountll(group->bits & (bit - 1));
}

#endif
