#include "core/features/key_map.h"

#include "core/base/memory.h"

#include <stdlib.h>

bool key_map_reserve(struct key_map *map, size_t count)
{
    if (2 * count <= map->capacity)
        return true;
    struct key_map grown = {.count = map->count, .capacity = 16};
    while (grown.capacity < 2 * count)
        grown.capacity *= 2;
    grown.cells = array_alloc(grown.capacity, sizeof *grown.cells);
    if (!grown.cells)
        return false;
    memset(grown.cells, 0xff, grown.capacity * sizeof *grown.cells);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->cells[i].value != NOT_FOUND)
            *key_map_probe(&grown, map->cells[i].key) = map->cells[i];
    free(map->cells);
    *map = grown;
    return true;
}

uint32_t key_map_add(struct key_map *map, uint64_t key, uint32_t value)
{
    if (!key_map_reserve(map, map->count + 1))
        return NOT_FOUND;
    struct key_map_cell *cell = key_map_probe(map, key);
    if (cell->value == NOT_FOUND) {
        *cell = (struct key_map_cell){key, value};
        map->count++;
    }
    return cell->value;
}

void key_map_free(struct key_map *map)
{
    free(map->cells);
    *map = (struct key_map){0};
}
