/* A row's sparse entries. */
#ifndef DESCENT_KERNELS_SPARSE_H
#define DESCENT_KERNELS_SPARSE_H

#include "core/kernels/vector/entries.h"

#define EACH_ENTRY(samples, id, entry)                                                         \
    for (size_t(entry) = (samples)->sparse_start[id], end = (samples)->sparse_start[(id) + 1]; \
         (entry) < end; (entry)++)

INLINE float entry_value(const struct samples *samples, size_t entry)
{
    return samples->sparse_value ? samples->sparse_value[entry] : 1;
}

/* Finding a row's entries takes two dependent reads, so they are fetched in two stages. */
INLINE void prefetch_entries(const struct samples *samples, uint32_t near, uint32_t far)
{
    __builtin_prefetch(samples->sparse_start + far);
    size_t first = samples->sparse_start[near], end = samples->sparse_start[near + 1];
    __builtin_prefetch(samples->sparse_index + first);
    __builtin_prefetch(samples->sparse_index + end);
    if (samples->sparse_value) {
        __builtin_prefetch(samples->sparse_value + first);
        __builtin_prefetch(samples->sparse_value + end);
    }
}

/* Without a branch, which would be a coin toss. `rows` has a spare place. */
INLINE void touch(struct touched *touched, uint32_t row)
{
    const size_t count = touched->count, known = touched->marks[row];
    touched->rows[count] = row;
    touched->marks[row] = 1;
    touched->count = count + 1 - known;
}

#endif
