#include "core/features/encode.h"

#include "core/base/random.h"

#include <stdlib.h>

bool samples_allocate(struct samples *samples, const struct binding *binding, size_t rows)
{
    const struct encoding *encoding = binding->encoding;
    bool labelled = binding->target.column != NO_COLUMN;
    bool weighted = labelled && (binding->weight != NO_COLUMN || encoding->target.balanced);
    *samples = (struct samples){
        .rows = rows,
        .n_dense = encoding->n_dense,
        .n_sparse = encoding->n_sparse,
        .dense = array_alloc(rows, encoding->n_dense * sizeof(float)),
        .sparse_start = encoding->n_sparse ? array_alloc(rows + 1, sizeof(size_t)) : NULL,
        .target = labelled ? array_alloc(rows, sizeof(float)) : NULL,
        .weight = weighted ? array_alloc(rows, sizeof(float)) : NULL,
    };
    return samples->dense && (samples->sparse_start || !encoding->n_sparse) &&
           (samples->target || !labelled) && (samples->weight || !weighted);
}

bool samples_allocate_block(struct samples *samples, const struct binding *binding, size_t rows)
{
    if (!samples_allocate(samples, binding, rows))
        return false;
    memset(samples->dense, 0, rows * samples->n_dense * sizeof *samples->dense);
    return true;
}

bool samples_reserve_entries(struct samples *samples, const struct encoding *encoding,
                             size_t *capacity)
{
    size_t *start = samples->sparse_start;
    if (!start)
        return true;
    start[0] = 0;
    for (size_t row = 0; row < samples->rows; row++)
        start[row + 1] += start[row];
    if (samples->sparse_index && start[samples->rows] <= *capacity)
        return true;
    bool valued = encoding->n_sparse > encoding->n_slots;
    *capacity = size_max(start[samples->rows], 2 * *capacity);
    free(samples->sparse_index);
    free(samples->sparse_value);
    samples->sparse_index = array_alloc(*capacity, sizeof *samples->sparse_index);
    samples->sparse_value = valued ? array_alloc(*capacity, sizeof *samples->sparse_value) : NULL;
    return samples->sparse_index && (samples->sparse_value || !valued);
}

void samples_free(struct samples *samples)
{
    free(samples->dense);
    free(samples->sparse_start);
    free(samples->sparse_index);
    free(samples->sparse_value);
    free(samples->target);
    free(samples->weight);
    *samples = (struct samples){0};
}

size_t sample_place(size_t pick, size_t size, size_t rows)
{
    size_t from = pick * rows / size;
    return from + random_at(0, pick) % ((pick + 1) * rows / size - from);
}
