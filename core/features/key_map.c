#include "core/features/key_map.h"

#include "core/base/memory.h"

#include <stdlib.h>

/* Two would do, to finish before the map has to grow again. */
enum { COPIED_EACH_TIME = 8, COPIED_AT_ONCE = 1 << 15, FIRST_CELLS = 16 };

static void copy_cells(struct key_map *map, size_t count)
{
    const size_t end = size_min(map->copied + count, map->former.capacity);
    for (; map->copied < end; map->copied++) {
        const struct key_map_cell *cell = &map->former.cells[map->copied];
        if (cell->mark)
            *key_table_probe(&map->table, cell->key) = *cell;
    }
    if (end < map->former.capacity)
        return;
    free(map->former.cells);
    map->former = (struct key_table){0};
    map->copied = 0;
}

static bool grow(struct key_map *map)
{
    struct key_table grown = {.capacity = size_max(FIRST_CELLS, 2 * map->table.capacity)};
    if (!(grown.cells = calloc(grown.capacity, sizeof *grown.cells)))
        return false;
    map->former = map->table;
    map->table = grown;
    copy_cells(map, COPIED_AT_ONCE);
    return true;
}

uint32_t key_map_add(struct key_map *map, uint64_t key, uint32_t value)
{
    uint32_t known = key_map_get(map, key);
    if (known != NOT_FOUND)
        return known;
    if (2 * map->count == map->table.capacity && !grow(map))
        return NOT_FOUND;
    *key_table_probe(&map->table, key) = (struct key_map_cell){key, value + 1};
    map->count++;
    if (map->former.cells)
        copy_cells(map, COPIED_EACH_TIME);
    return value;
}

void key_map_free(struct key_map *map)
{
    free(map->table.cells);
    free(map->former.cells);
    *map = (struct key_map){0};
}
