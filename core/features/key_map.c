#include "core/features/key_map.h"

#include "core/base/memory.h"

#include <stdlib.h>

static bool grow(struct key_map *map)
{
    struct key_map grown = {.count = map->count, .capacity = size_max(16, 2 * map->capacity)};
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
    if (2 * map->count >= map->capacity && !grow(map))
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
