/* Bringing rows' inputs to the first layer, and its gradient back to the sparse ones. */
#include "core/kernels/vector/sparse.h"

enum { ROWS_AHEAD = 4 };

void KERNEL(gather)(const struct matrix *from, const uint32_t *ids, float *out, size_t stride)
{
    const size_t rows = from->rows, width = from->width, from_stride = from->stride;
    const size_t whole = width / LANES * LANES;
    const ivec tail = vec_first_lanes(width - whole);
    const float *dense = from->data;
    for (size_t r = 0; r < rows; r++, out += stride) {
        const float *row = dense + ids[r] * from_stride;
#pragma GCC unroll 4
        for (size_t c = 0; c < whole; c += LANES)
            vec_store(out + c, vec_load(row + c));
        if (whole < width)
            vec_store(out + whole, vec_keep(tail, vec_load(row + whole)));
    }
}

INLINE void add_table_rows(const struct lookup *job, const float *table, const float *start,
                           size_t r, size_t column, size_t vectors)
{
    float *values = job->values + r * job->values_row + column;
    vec sums[8];
    UNROLLED
    for (size_t v = 0; v < vectors; v++)
        sums[v] = vec_load((start ? start + column : values) + v * LANES);
    EACH_ENTRY (job->samples, job->ids[r], entry) {
        const float *row = table + job->samples->sparse_index[entry] * job->width + column;
        vec value = vec_splat(entry_value(job->samples, entry));
        UNROLLED
        for (size_t v = 0; v < vectors; v++)
            sums[v] = vec_fma(value, vec_load(row + v * LANES), sums[v]);
    }
    UNROLLED
    for (size_t v = 0; v < vectors; v++)
        vec_store(values + v * LANES, sums[v]);
}

static void add_narrow_rows(const struct lookup *job, const float *table, const float *start,
                            size_t r)
{
    for (size_t c = 0; c < job->width; c++) {
        float *value = job->values + r * job->values_row + c * job->values_column;
        float sum = start ? start[c] : *value;
        EACH_ENTRY (job->samples, job->ids[r], entry)
            sum += entry_value(job->samples, entry) *
                   table[job->samples->sparse_index[entry] * job->width + c];
        *value = sum;
    }
}

void KERNEL(lookup_add)(const struct lookup *lookup, const float *table, const float *start)
{
    const struct lookup job = *lookup;
    for (size_t r = 0; r < job.rows; r++) {
        prefetch_entries(job.samples, job.ids[size_min(r + ROWS_AHEAD, job.rows - 1)],
                         job.ids[size_min(r + 2 * (size_t)ROWS_AHEAD, job.rows - 1)]);
        if (job.values_column != 1) {
            add_narrow_rows(&job, table, start, r);
            continue;
        }
        size_t column = 0;
        UNROLLED
        for (int doublings = 3; doublings >= 0; doublings--) {
            size_t vectors = (size_t)1 << doublings;
            for (; column + vectors * LANES <= job.width; column += vectors * LANES)
                add_table_rows(&job, table, start, r, column, vectors);
        }
    }
}

void KERNEL(lookup_scatter)(const struct lookup *lookup, float *table, size_t low, size_t high,
                            struct touched *touched)
{
    const struct lookup job = *lookup;
    const struct samples samples = *job.samples;
    for (size_t r = 0; r < job.rows; r++) {
        const float *values = job.values + r * job.values_row;
        EACH_ENTRY (&samples, job.ids[r], entry) {
            uint32_t index = samples.sparse_index[entry];
            if (index < low || index >= high)
                continue;
            if (touched)
                touch(touched, index);
            float *row = table + index * job.width;
            float value = entry_value(&samples, entry);
            if (job.values_column != 1) {
                for (size_t c = 0; c < job.width; c++)
                    row[c] += value * values[c * job.values_column];
                continue;
            }
#pragma GCC unroll 4
            for (size_t c = 0; c < job.width; c += LANES)
                vec_store(row + c,
                          vec_fma(vec_splat(value), vec_load(values + c), vec_load(row + c)));
        }
    }
}
