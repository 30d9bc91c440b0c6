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
    uint32_t mark; /* the value plus one, so that fresh pages are empty without being touched */
};

struct key_table {
    struct key_map_cell *cells;
    size_t capacity; /* a power of two */
};

/* Starts as {0}. A large one grows a few cells at a time, so that no addition takes long. */
struct key_map {
    struct key_table table;  /* at most half full */
    struct key_table former; /* until all its cells have been copied */
    size_t count, copied;
};

/* Where `key` is, or belongs. The table has cells. */
static inline struct key_map_cell *key_table_probe(const struct key_table *table, uint64_t key)
{
    size_t at =
        ((key ^ (key >> 32)) * 0x9e3779b97f4a7c15U) >> (__builtin_clzll(table->capacity) + 1);
    while (table->cells[at].mark && table->cells[at].key != key)
        at = (at + 1) & (table->capacity - 1);
    return &table->cells[at];
}

static inline uint32_t key_map_get(const struct key_map *map, uint64_t key)
{
    uint32_t mark = map->table.cells ? key_table_probe(&map->table, key)->mark : 0;
    if (!mark && map->former.cells)
        mark = key_table_probe(&map->former, key)->mark;
    return mark - 1;
}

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
