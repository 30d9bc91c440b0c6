#include "core/features/sort.h"

#include "core/base/random.h"

#include <math.h>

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

/* Moves the values below `bound` to the front, with no branch to mispredict, and counts them. */
static size_t partition(double *values, size_t count, double bound)
{
    size_t below = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        values[i] = values[below];
        values[below] = value;
        below += value < bound;
    }
    return below;
}

/* Puts the value of that rank in its place, with none smaller after it. */
static void select_rank(double *values, size_t count, size_t rank)
{
    for (uint64_t round = 0; count > 1; round++) {
        double pivot = values[random_at(count, round) % count];
        size_t below = partition(values, count, pivot);
        if (below == 0) {
            below = partition(values, count, nextafter(pivot, INFINITY));
            if (rank < below)
                return;
        }
        if (rank < below) {
            count = below;
        } else {
            values += below;
            count -= below;
            rank -= below;
        }
    }
}

double quantile_of(double *values, size_t count, double share)
{
    double place = share * (double)(count - 1);
    size_t rank = (size_t)place;
    double past = place - (double)rank;
    select_rank(values, count, rank);
    double next = values[count - 1];
    for (size_t i = rank + 1; past > 0 && i < count; i++)
        next = values[i] < next ? values[i] : next;
    return next == values[rank] ? next : values[rank] * (1 - past) + next * past;
}
