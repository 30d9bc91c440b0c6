/* Random numbers as a function of seed, purpose and position, so no result depends on threads. */
#ifndef DESCENT_BASE_RANDOM_H
#define DESCENT_BASE_RANDOM_H

#include <stdint.h>

enum random_purpose {
    RANDOM_SPLIT,
    RANDOM_INIT,
    RANDOM_SHUFFLE,
    RANDOM_DROPOUT,
    RANDOM_EMBEDDING,
    RANDOM_MEMBER,
    RANDOM_SEARCH
};

/* Draw number `position` of the stream `key`, by SplitMix64. A draw can key a further stream. */
static inline uint64_t random_at(uint64_t key, uint64_t position)
{
    uint64_t bits = key + (position + 1) * 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static inline uint64_t random_key(uint64_t seed, enum random_purpose purpose)
{
    return random_at(random_at(0, seed), purpose);
}

/* In [0, 1). */
static inline double random_unit(uint64_t key, uint64_t position)
{
    return (double)(random_at(key, position) >> 11) * 0x1p-53;
}

#endif
