#include "core/features/index_set.h"

#include "core/base/memory.h"
#include "core/features/sort.h"

#include <stdlib.h>

bool index_set_add(struct index_set *set, uint32_t index)
{
    uint32_t key = index / INDEX_GROUP;
    uint32_t found = key_map_get(&set->by_key, key);
    if (found == NOT_FOUND) {
        if (!array_reserve(&set->groups, &set->capacity, set->by_key.count + 1,
                           sizeof *set->groups) ||
            (found = key_map_number(&set->by_key, key)) == NOT_FOUND)
            return false;
        set->groups[found] = (struct index_group){.key = key, .first = (uint32_t)set->count};
    }
    uint64_t bit = (uint64_t)1 << index % INDEX_GROUP;
    set->count += !(set->groups[found].bits & bit);
    set->groups[found].bits |= bit;
    return true;
}

bool index_set_renumber(struct index_set *set)
{
    size_t n_groups = set->by_key.count;
    uint32_t *keys = calloc(2 * n_groups + 1, sizeof *keys);
    if (!keys)
        return false;
    for (size_t i = 0; i < n_groups; i++)
        keys[i] = set->groups[i].key;
    sort_keys(keys, keys + n_groups, n_groups);
    uint32_t next = 0;
    for (size_t i = 0; i < n_groups; i++) {
        struct index_group *group = &set->groups[key_map_get(&set->by_key, keys[i])];
        group->first = next;
        next += (uint32_t)__builtin_popcountll(group->bits);
    }
    free(keys);
    return true;
}

void index_set_free(struct index_set *set)
{
    key_map_free(&set->by_key);
    free(set->groups);
    *set = (struct index_set){0};
}
