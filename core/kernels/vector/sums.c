#include "core/kernels/vector/entries.h"
#include "core/optim/average.h"

void KERNEL(add)(float *sums, const float *values, size_t count)
{
    for (size_t at = 0; at < count; at += LANES)
        vec_store(sums + at, vec_load(sums + at) + vec_load(values + at));
}

void KERNEL(blend)(float *average, const float *values, size_t count, float beta, float rest)
{
    for (size_t at = 0; at < count; at += LANES)
        vec_store(average + at,
                  AVERAGE_IN(vec_load(average + at), vec_load(values + at), beta, rest));
}

INLINE void sum_vectors_down(const struct matrix *matrix, size_t column, float *out,
                             bool accumulate, size_t vectors)
{
    vec sums[8];
    UNROLLED
    for (size_t v = 0; v < vectors; v++)
        sums[v] = accumulate ? vec_load(out + column + v * LANES) : (vec){0};
    const float *row = matrix->data + column;
    for (size_t r = 0; r < matrix->rows; r++, row += matrix->stride)
        UNROLLED
    for (size_t v = 0; v < vectors; v++)
        sums[v] += vec_load(row + v * LANES);
    UNROLLED
    for (size_t v = 0; v < vectors; v++)
        vec_store(out + column + v * LANES, sums[v]);
}

void KERNEL(sum_columns)(const struct matrix *matrix, float *sums, bool accumulate)
{
    size_t column = 0;
    UNROLLED
    for (int doublings = 3; doublings >= 0; doublings--) {
        size_t vectors = (size_t)1 << doublings;
        for (; column + vectors * LANES <= matrix->width; column += vectors * LANES)
            sum_vectors_down(matrix, column, sums, accumulate, vectors);
    }
}

float KERNEL(sum)(const float *values, size_t count)
{
    vec sums = {0};
    for (size_t at = 0; at < count; at += LANES)
        sums += vec_load(values + at);
    return vec_sum(sums);
}

double KERNEL(sum_squares)(const float *values, size_t count)
{
    vec sums[4] = {{0}};
    size_t at = 0;
    for (; at + 4 * (size_t)LANES <= count; at += 4 * (size_t)LANES)
        UNROLLED
    for (size_t v = 0; v < 4; v++) {
        vec value = vec_load(values + at + v * LANES);
        sums[v] = vec_fma(value, value, sums[v]);
    }
    for (; at < count; at += LANES)
        sums[0] = vec_fma(vec_load(values + at), vec_load(values + at), sums[0]);
    double total = vec_sum((sums[0] + sums[1]) + (sums[2] + sums[3]));
    if (!isinf(total))
        return total;
    /* A gradient whose square overflows a float is just what clipping is for. */
    total = 0;
    for (at = 0; at < count; at++)
        total += (double)values[at] * values[at];
    return total;
}
