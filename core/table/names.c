#include "core/table/names.h"

#include "core/base/text.h"
#include "core/table/limits.h"

#include <stdlib.h>

enum { MAX_RENAMING_NOTICES = 20 };

/* Repeats take the first suffix that neither an earlier nor a later column has. */
static void add_with_suffix(struct dictionary *names, struct dictionary *taken, struct span name)
{
    uint32_t number = dictionary_add(taken, name, 0);
    char text[MAX_NAME_BYTES + 16];
    if (number == DICTIONARY_NONE)
        return;
    do
        text_format(text, sizeof text, "%.*s_%u", (int)name.size, name.text,
                    ++taken->entries[number].uses);
    while (dictionary_find(taken, span_of(text)) != DICTIONARY_NONE ||
           dictionary_find(names, span_of(text)) != DICTIONARY_NONE);
    dictionary_add(names, span_of(text), 1);
}

static bool is_new(const struct dictionary *names, struct span name)
{
    return dictionary_find(names, name) == DICTIONARY_NONE;
}

enum error_code names_assign(struct dictionary *names, const struct span *given, size_t count,
                             struct notices *notices, struct error *err)
{
    struct dictionary taken = {0};
    struct bytes room = {0};
    size_t renamed = 0;
    bool listed = false;
    for (size_t i = 0; given && i < count; i++)
        if (given[i].size > MAX_NAME_BYTES)
            return error_set(err, ERR_TOO_LARGE, NULL,
                             "the name of column %zu, \"%.*s...\", is longer than the limit of %d "
                             "bytes; shorten it or, if the file has no header, set header=false",
                             i + 1, SPAN_EXCERPT(given[i]), MAX_NAME_BYTES);
    for (size_t i = 0; i < count && names->count == i; i++) {
        char numbered[32];
        struct span name = given ? span_trim(given[i]) : span_of("");
        bool blank = !name.size;
        if (!blank && is_new(names, name) && span_is_ascii(name)) {
            dictionary_add(names, name, 1);
            continue;
        }
        for (size_t j = 0; given && !listed && j < count; j++)
            dictionary_add(&taken, span_normalize(span_trim(given[j]), false, &room), 0);
        listed = true;
        text_format(numbered, sizeof numbered, "column_%zu", i + 1);
        name = blank ? span_of(numbered) : span_normalize(name, false, &room);
        if (is_new(names, name) && (!blank || is_new(&taken, name))) {
            dictionary_add(names, name, 1);
            continue;
        }
        add_with_suffix(names, &taken, name);
        if (!blank && names->count > i && renamed++ < MAX_RENAMING_NOTICES)
            notices_add(notices, "column_renamed", dictionary_text(names, i).text,
                        "the name \"%.*s\" is repeated, so column %zu is called \"%.100s\"",
                        SPAN_EXCERPT(name), i + 1, dictionary_text(names, i).text);
    }
    bool failed = names->count < count || taken.text.failed || room.failed;
    dictionary_free(&taken);
    bytes_free(&room);
    return failed ? error_no_memory(err) : ERR_NONE;
}

static void index_keys(struct name_finder *finder)
{
    for (uint32_t i = 0; i < finder->names->count; i++) {
        struct span key = span_normalize(dictionary_text(finder->names, i), true, &finder->room);
        size_t known = finder->keys.count;
        if (dictionary_add(&finder->keys, key, 1) == known)
            bytes_put(&finder->owners, &i, sizeof i);
    }
}

uint32_t name_finder_match(struct name_finder *finder, struct span name)
{
    name = span_trim(name);
    uint32_t number = dictionary_find(finder->names, name);
    if (number != DICTIONARY_NONE)
        return number;
    if (!finder->keys.count)
        index_keys(finder);
    uint32_t key = dictionary_find(&finder->keys, span_normalize(name, true, &finder->room));
    if (key != DICTIONARY_NONE && finder->keys.entries[key].uses == 1 && !finder->owners.failed)
        memcpy(&number, finder->owners.data + key * sizeof number, sizeof number);
    return number;
}

enum error_code names_unknown(const struct dictionary *names, const char *name, const char *field,
                              struct error *err)
{
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < names->count; i++)
        nearest_offer(&nearest, dictionary_text(names, i).text);
    error_set(err, ERR_UNKNOWN_COLUMN, field, "the table has no column \"%.128s\"; %s", name,
              nearest_suggest(&nearest).text);
    return error_locate(err, 0, name);
}

enum error_code name_finder_find(struct name_finder *finder, const char *name, const char *field,
                                 size_t *number, struct error *err)
{
    *number = name_finder_match(finder, span_of(name));
    return *number == DICTIONARY_NONE ? names_unknown(finder->names, name, field, err) : ERR_NONE;
}

bool name_finder_finish(struct name_finder *finder)
{
    bool failed = finder->keys.text.failed || finder->owners.failed || finder->room.failed;
    dictionary_free(&finder->keys);
    bytes_free(&finder->owners);
    bytes_free(&finder->room);
    return !failed;
}
