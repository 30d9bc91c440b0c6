#include "core/features/vocabulary.h"

#include "core/base/memory.h"
#include "core/table/table.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static uint64_t hash(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}

static bool hash_folded(const char *text, uint64_t *folded)
{
    char *key = level_key(text);
    if (!key)
        return false;
    *folded = hash(key);
    free(key);
    return true;
}

bool vocabulary_add(struct vocabulary *vocabulary, const char *name)
{
    uint32_t number = (uint32_t)vocabulary->count;
    size_t start = vocabulary->text.size;
    uint64_t folded;
    bytes_put(&vocabulary->text, name, strlen(name) + 1);
    if (vocabulary->text.failed || !hash_folded(name, &folded) ||
        !array_reserve(&vocabulary->starts, &vocabulary->capacity, vocabulary->count + 1,
                       sizeof *vocabulary->starts) ||
        key_map_add(&vocabulary->exact, hash(name), number) == NOT_FOUND ||
        key_map_add(&vocabulary->folded, folded, number) == NOT_FOUND)
        return false;
    vocabulary->starts[vocabulary->count++] = start;
    return true;
}

void vocabulary_free(struct vocabulary *vocabulary)
{
    bytes_free(&vocabulary->text);
    free(vocabulary->starts);
    key_map_free(&vocabulary->exact);
    key_map_free(&vocabulary->folded);
    *vocabulary = (struct vocabulary){0};
}

uint32_t vocabulary_find(const struct vocabulary *vocabulary, const char *name)
{
    return key_map_get(&vocabulary->exact, hash(name));
}

bool vocabulary_match(const struct vocabulary *vocabulary, const char *name, uint32_t *number)
{
    *number = vocabulary_find(vocabulary, name);
    if (*number != NOT_FOUND)
        return true;
    uint64_t folded;
    if (!hash_folded(name, &folded))
        return false;
    *number = key_map_get(&vocabulary->folded, folded);
    return true;
}

void vocabulary_write(const struct vocabulary *vocabulary, struct bytes *out)
{
    bytes_put_u64(out, vocabulary->count);
    for (size_t i = 0; i < vocabulary->count; i++)
        bytes_put_string(out, vocabulary_name(vocabulary, i));
}

bool vocabulary_read(struct vocabulary *vocabulary, struct bytes_reader *in)
{
    for (uint64_t left = bytes_get_u64(in); left && !in->failed; left--)
        if (!vocabulary_add(vocabulary, bytes_get_string(in)))
            return false;
    return true;
}
