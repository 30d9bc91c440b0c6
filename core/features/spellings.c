#include "core/features/spellings.h"

#include "core/base/memory.h"

#include <stdlib.h>

bool spellings_note(struct encoded_column *column, const char *text, uint32_t level)
{
    if (level != LEVEL_MISSING && strcmp(text, vocabulary_name(&column->levels, level)) == 0)
        return true;
    bytes_put_u64(&column->spellings, level);
    bytes_put_string(&column->spellings, text);
    return !column->spellings.failed;
}

static bool add(struct spellings *spellings, const char *text, uint32_t slot)
{
    const size_t count = spellings->texts.count;
    if (vocabulary_find(&spellings->texts, text) != NOT_FOUND)
        return true;
    if (!array_reserve(&spellings->slots, &spellings->capacity, count + 1, sizeof slot))
        return false;
    spellings->slots[count] = slot;
    return vocabulary_add(&spellings->texts, text);
}

/* Also in lower case, as in the "nan" that Python writes. */
static bool add_marker(struct spellings *spellings, const char *marker, uint32_t slot)
{
    char *folded = level_key(marker);
    bool room = folded && add(spellings, marker, slot) && add(spellings, folded, slot);
    free(folded);
    return room;
}

bool spellings_list(const struct encoded_column *column, struct spellings *spellings)
{
    const uint32_t missing = column_missing_slot(column);
    *spellings = (struct spellings){0};
    bool room = add(spellings, "", missing);
    for (uint32_t level = 0; room && level < column->levels.count; level++)
        room = add(spellings, vocabulary_name(&column->levels, level), column_slot(column, level));
    struct bytes_reader in = {.at = column->spellings.data, .left = column->spellings.size};
    while (room && in.left && !in.failed) {
        uint32_t level = (uint32_t)bytes_get_u64(&in);
        room = add(spellings, bytes_get_string(&in),
                   level == LEVEL_MISSING ? missing : column_slot(column, level));
    }
    const char *marker;
    for (size_t i = 0; room && (marker = missing_level_marker(column->style, i)); i++)
        room = add_marker(spellings, marker, missing);
    return room;
}

void spellings_free(struct spellings *spellings)
{
    vocabulary_free(&spellings->texts);
    free(spellings->slots);
}
