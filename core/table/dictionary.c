#include "core/table/dictionary.h"

#include "core/base/memory.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { FIRST_SLOTS = 32, FIRST_TEXT_BYTES = 128, AHEAD = 16 };

/* A slot is a text's number under the top bits of its hash, which spare most visits to entries. */
enum { NUMBER_MASK = (1 << 26) - 1 };

static inline uint32_t tag_of(uint32_t bits)
{
    return bits & ~(uint32_t)NUMBER_MASK;
}

static inline void prefetch_slot(const struct dictionary *dictionary, uint32_t hash)
{
    __builtin_prefetch(&dictionary->slots[hash & (dictionary->n_slots - 1)]);
}

uint64_t dictionary_hash(struct span text)
{
    return XXH3_64bits(text.text, text.size);
}

/* As span_equal, without a call for the short texts that most levels are. */
static inline bool is_same(struct span a, struct span b)
{
    enum { WORD = 4 };
    if (a.size != b.size || a.size < WORD || a.size > 4 * WORD)
        return span_equal(a, b);
    size_t last = a.size - WORD;
    size_t inner = size_min(WORD, last);
    return (memcmp(a.text, b.text, WORD) == 0) & (memcmp(a.text + last, b.text + last, WORD) == 0) &
           (memcmp(a.text + inner, b.text + inner, WORD) == 0) &
           (memcmp(a.text + last - inner, b.text + last - inner, WORD) == 0);
}

/* The slot that holds the text, or the empty one where it belongs. */
static inline uint32_t *slot_of(const struct dictionary *dictionary, struct span text,
                                uint32_t hash)
{
    for (size_t i = hash;; i++) {
        uint32_t *slot = &dictionary->slots[i & (dictionary->n_slots - 1)];
        if (*slot == DICTIONARY_NONE ||
            (tag_of(*slot) == tag_of(hash) &&
             is_same(dictionary_text(dictionary, *slot & NUMBER_MASK), text)))
            return slot;
    }
}

uint32_t dictionary_find(const struct dictionary *dictionary, struct span text)
{
    if (!dictionary->count)
        return DICTIONARY_NONE;
    uint32_t slot = *slot_of(dictionary, text, (uint32_t)dictionary_hash(text));
    return slot == DICTIONARY_NONE ? slot : slot & NUMBER_MASK;
}

static bool grow(struct dictionary *dictionary)
{
    size_t n_slots = size_max(FIRST_SLOTS, 2 * dictionary->n_slots);
    uint32_t *slots = reallocarray(dictionary->slots, n_slots, sizeof *slots);
    if (!slots)
        return false;
    memset(slots, 0xff, n_slots * sizeof *slots);
    dictionary->slots = slots;
    dictionary->n_slots = n_slots;
    for (uint32_t number = 0; number < dictionary->count; number++) {
        if (number + AHEAD < dictionary->count)
            prefetch_slot(dictionary, dictionary->entries[number + AHEAD].hash);
        uint32_t hash = dictionary->entries[number].hash;
        size_t i = hash;
        while (slots[i & (n_slots - 1)] != DICTIONARY_NONE)
            i++;
        slots[i & (n_slots - 1)] = tag_of(hash) | number;
    }
    return array_reserve(&dictionary->text.data, &dictionary->text.capacity, FIRST_TEXT_BYTES, 1);
}

static bool append(struct dictionary *dictionary, struct span text, uint32_t hash)
{
    size_t at = dictionary->text.size;
    char *copy = bytes_extend(&dictionary->text, text.size + 1);
    if (!copy || dictionary->count == NUMBER_MASK ||
        !array_reserve(&dictionary->entries, &dictionary->capacity, dictionary->count + 1,
                       sizeof *dictionary->entries))
        return false;
    memcpy(copy, text.text, text.size);
    copy[text.size] = '\0';
    dictionary->entries[dictionary->count++] =
        (struct dictionary_entry){.at = at, .size = text.size, .hash = hash};
    return true;
}

static uint32_t fail(struct dictionary *dictionary)
{
    dictionary->text.failed = true;
    return DICTIONARY_NONE;
}

static inline uint32_t add(struct dictionary *dictionary, struct span text, uint32_t hash,
                           uint32_t uses)
{
    /* Five eighths full, so that the limits on distinct texts need no last doubling. */
    if (dictionary->count * 8 >= dictionary->n_slots * 5 && !grow(dictionary))
        return fail(dictionary);
    uint32_t *slot = slot_of(dictionary, text, hash);
    if (*slot == DICTIONARY_NONE) {
        if (!append(dictionary, text, hash))
            return fail(dictionary);
        *slot = tag_of(hash) | ((uint32_t)dictionary->count - 1);
    }
    uint32_t number = *slot & NUMBER_MASK;
    uint32_t *total = &dictionary->entries[number].uses;
    *total = uses > UINT32_MAX - *total ? UINT32_MAX : *total + uses;
    return number;
}

uint32_t dictionary_add(struct dictionary *dictionary, struct span text, uint32_t uses)
{
    return add(dictionary, text, (uint32_t)dictionary_hash(text), uses);
}

bool dictionary_merge(struct dictionary *dictionary, const struct dictionary *part,
                      uint32_t *numbers)
{
    for (size_t i = 0; i < part->count; i++) {
        const struct dictionary_entry *entry = &part->entries[i];
        if (i + AHEAD < part->count && dictionary->n_slots)
            prefetch_slot(dictionary, entry[AHEAD].hash);
        numbers[i] = add(dictionary, dictionary_text(part, i), entry->hash, entry->uses);
    }
    return !dictionary->text.failed;
}

void dictionary_clear(struct dictionary *dictionary)
{
    if (dictionary->count)
        memset(dictionary->slots, 0xff, dictionary->n_slots * sizeof *dictionary->slots);
    dictionary->count = 0;
    dictionary->text.size = 0;
}

void dictionary_free(struct dictionary *dictionary)
{
    bytes_free(&dictionary->text);
    free(dictionary->entries);
    free(dictionary->slots);
    *dictionary = (struct dictionary){0};
}
