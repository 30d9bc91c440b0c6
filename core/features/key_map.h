/* A hash map from 64-bit keys to small numbers. */
#ifndef DESCENT_FEATURES_KEY_MAP_H
#define DESCENT_FEATURES_KEY_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define NOT_FOUND UINT32_MAX

struct key_map_cell {
    uint64_t key;
    uint32_t value; /* NOT_FOUND in an empty cell */
};

/* Starts as {0}. */
struct key_map {
    struct key_map_cell *cells;
    size_t count, capacity; /* a power of two, at least twice the count */
};

static inline size_t key_map_home(const struct key_map *map, uint64_t key)
{
    return ((key ^ (key >> 32)) * 0x9e3779b97f4a7c15U) >> (__builtin_clzll(map->capacity) + 1);
}

/* Where `key` is, or belongs. The map has cells. */
static inline struct key_map_cell *key_map_probe(const struct key_map *map, uint64_t key)
{
    size_t at = key_map_home(map, key);
    while (map->cells[at].value != NOT_FOUND && map->cells[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->cells[at];
}

static inline uint32_t key_map_get(const struct key_map *map, uint64_t key)
{
    return map->cells ? key_map_probe(map, key)->value : NOT_FOUND;
}

/* Makes room for `count` keys in all. False if there is none. */
bool key_map_reserve(struct key_map *map, size_t count);
/* The value of `key`, which becomes `value` if it is new. NOT_FOUND if there is no room. */
uint32_t key_map_add(struct key_map *map, uint64_t key, uint32_t value);
void key_map_free(struct key_map *map);

/* Numbers distinct keys in order of first appearance. */
static inline uint32_t key_map_number(struct key_map *map, uint64_t key)
{
    return key_map_add(map, key, (uint32_t)map->count);
}

/* Keys that are equal and ordered as their numbers are. None is 0. */
static inline uint64_t key_of_number(double value)
{
    uint64_t bits;
    value += 0.0; /* -0 becomes 0 */
    memcpy(&bits, &value, sizeof bits);
    return bits >> 63 ? ~bits : bits | 1ULL << 63;
}

#endif
