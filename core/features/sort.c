#include "core/features/sort.h"

enum { DIGITS = 4, DIGIT_BITS = 8, RADIX = 1 << DIGIT_BITS };

static unsigned digit_of(uint32_t key, unsigned digit)
{
    return (key >> (digit * DIGIT_BITS)) % RADIX;
}

void sort_keys(uint32_t *keys, uint32_t *scratch, size_t count)
{
    uint32_t places[DIGITS][RADIX] = {{0}};
    for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 4
        for (unsigned digit = 0; digit < DIGITS; digit++)
            places[digit][digit_of(keys[i], digit)]++;
    }
    for (unsigned digit = 0; digit < DIGITS; digit++) {
        uint32_t *place = places[digit];
        for (uint32_t value = 0, before = 0; value < RADIX; value++) {
            uint32_t here = place[value];
            place[value] = before;
            before += here;
        }
        /* An even number of passes ends in `keys`. */
        const uint32_t *from = digit % 2 ? scratch : keys;
        uint32_t *to = digit % 2 ? keys : scratch;
        for (size_t i = 0; i < count; i++)
            to[place[digit_of(from[i], digit)]++] = from[i];
    }
}
