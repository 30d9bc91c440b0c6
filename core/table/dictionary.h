/* Distinct texts, numbered in the order they came. */
#ifndef DESCENT_TABLE_DICTIONARY_H
#define DESCENT_TABLE_DICTIONARY_H

#include "core/table/span.h"

#define DICTIONARY_NONE UINT32_MAX

struct dictionary_entry {
    uint64_t at : 40, size : 24;
    uint32_t hash;
    uint32_t uses; /* stops at UINT32_MAX */
};

/* Starts as {0}. `text.failed` sticks once a text could not be added. */
struct dictionary {
    struct bytes text; /* each with a terminator */
    struct dictionary_entry *entries;
    size_t count, capacity;
    uint32_t *slots;
    size_t n_slots;
};

uint64_t dictionary_hash(struct span text);
/* The text's number, or DICTIONARY_NONE. */
uint32_t dictionary_find(const struct dictionary *dictionary, struct span text);
/* Counts `uses` more of a text shorter than 16 MiB. DICTIONARY_NONE if there is no room. */
uint32_t dictionary_add(struct dictionary *dictionary, struct span text, uint32_t uses);
/* Adds all of `part`, and gives each of its texts' new number. False if there is no room. */
bool dictionary_merge(struct dictionary *dictionary, const struct dictionary *part,
                      uint32_t *numbers);
/* Keeps the memory. */
void dictionary_clear(struct dictionary *dictionary);
void dictionary_free(struct dictionary *dictionary);

/* Valid until the next text is added. */
static inline struct span dictionary_text(const struct dictionary *dictionary, size_t number)
{
    const struct dictionary_entry *entry = &dictionary->entries[number];
    return (struct span){dictionary->text.data + entry->at, entry->size};
}

#endif
