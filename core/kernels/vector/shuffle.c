/*
 * A Feistel network over a grid that just covers the rows. It needs no memory and no pass before
 * the epoch, and any thread can start anywhere in it.
 */
#include "core/kernels/vector/entries.h"

/* Enough vectors in flight to hide the latency of the multiplications. */
enum { WAYS = 4 };

/* Sixteen random bits for each small number. */
INLINE uvec scramble(uvec number, uint32_t key)
{
    uvec bits = (number + key) * 0x85ebca6bU;
    return ((bits ^ (bits >> 15)) * 0xc2b2ae35U) >> 16;
}

INLINE void permute(const struct shuffle *shuffle, uvec *places, size_t ways)
{
    const uint32_t bits = shuffle->low_bits, mask = (1U << bits) - 1, count = shuffle->high_count;
    uvec low[WAYS], high[WAYS];
    UNROLLED
    for (size_t w = 0; w < ways; w++) {
        low[w] = places[w] & mask;
        high[w] = places[w] >> bits;
    }
    for (size_t round = 0; round < SHUFFLE_ROUNDS; round++) {
        UNROLLED
        for (size_t w = 0; w < ways; w++) {
            low[w] = (low[w] + (scramble(high[w], shuffle->keys[2 * round]) >> (16 - bits))) & mask;
            high[w] += (scramble(low[w], shuffle->keys[2 * round + 1]) * count) >> 16;
            high[w] -= (uvec)((ivec)high[w] >= (int32_t)count) & count;
        }
    }
    UNROLLED
    for (size_t w = 0; w < ways; w++)
        places[w] = high[w] << bits | low[w];
}

void KERNEL(shuffle)(const struct shuffle *shuffle, size_t first, size_t count, uint32_t *ids)
{
    for (size_t at = 0; at < count; at += (size_t)WAYS * LANES) {
        uvec places[WAYS];
        UNROLLED
        for (size_t w = 0; w < WAYS; w++)
            places[w] = (uvec)vec_lane_numbers() + (uint32_t)(first + at + w * LANES);
        permute(shuffle, places, WAYS);
        UNROLLED
        for (size_t w = 0; w < WAYS; w++)
            if (at + w * LANES < count)
                *(uvec *)(ids + at + w * LANES) = places[w];
    }
    /* The few that land on a spare cell of the grid walk on until they reach a row. */
    const uint32_t rows = shuffle->rows;
    for (size_t at = 0; at < count; at++) {
        while (ids[at] >= rows) {
            uvec place = ids[at] + (uvec){0};
            permute(shuffle, &place, 1);
            ids[at] = place[0];
        }
    }
}
