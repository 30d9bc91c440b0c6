/* Names, numbered as they were added, and found again however their letter case is spelled. */
#ifndef DESCENT_FEATURES_VOCABULARY_H
#define DESCENT_FEATURES_VOCABULARY_H

#include "core/base/bytes.h"
#include "core/features/key_map.h"

/* Starts as {0}. */
struct vocabulary {
    struct bytes text; /* the names, each with its terminator */
    size_t *starts;
    size_t count, capacity;
    struct key_map exact, folded; /* by the 64-bit hash of a name, and of its level_key */
};

/* Those that return a bool give false when there is no room. */
bool vocabulary_add(struct vocabulary *vocabulary, const char *name);
void vocabulary_free(struct vocabulary *vocabulary);

/* Valid until the next name is added. */
static inline const char *vocabulary_name(const struct vocabulary *vocabulary, size_t number)
{
    return vocabulary->text.data + vocabulary->starts[number];
}

/* The number of exactly this name, or NOT_FOUND. */
uint32_t vocabulary_find(const struct vocabulary *vocabulary, const char *name);
/* The same, or failing that the first name with the same level_key. */
bool vocabulary_match(const struct vocabulary *vocabulary, const char *name, uint32_t *number);

void vocabulary_write(const struct vocabulary *vocabulary, struct bytes *out);
bool vocabulary_read(struct vocabulary *vocabulary, struct bytes_reader *in);

#endif
