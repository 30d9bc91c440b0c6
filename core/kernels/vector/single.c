/*
 * Linear and logistic regression run at the speed of memory, so their rows are not copied: each is
 * used for the output and then for the gradient while it is still in the first cache.
 */
#include "core/kernels/vector/losses.h"
#include "core/kernels/vector/sparse.h"
#include "core/kernels/vector/update.h"

enum { BLOCK = 8 };

INLINE size_t row_at(const struct single *job, size_t r)
{
    return job->ids ? job->ids[r] : job->first + r;
}

INLINE void prefetch_row(const struct single *job, size_t r)
{
    const struct samples *samples = job->samples;
    size_t last = job->ids ? job->rows + job->ids_ahead - 1 : samples->rows - job->first - 1;
    size_t id = row_at(job, size_min(r + SINGLE_ROWS_AHEAD, last));
    const char *row = (const char *)(samples->dense + id * samples->n_dense);
    size_t bytes = samples->n_dense * sizeof(float);
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(row + at);
    if (!job->ids)
        return;
    __builtin_prefetch(row + bytes);
    __builtin_prefetch(samples->target + id);
    if (samples->weight)
        __builtin_prefetch(samples->weight + id);
    if (samples->n_sparse)
        prefetch_entries(samples, job->ids[size_min(r + SINGLE_ROWS_AHEAD / 2, last)],
                         (uint32_t)id);
}

INLINE float sparse_output(const struct single *job, size_t id)
{
    const float *table = job->weights + job->lookup_at;
    float sum = 0;
    EACH_ENTRY (job->samples, id, entry) {
        uint32_t index = job->samples->sparse_index[entry];
        sum += entry_value(job->samples, entry) * table[index];
        if (job->touched) {
            __builtin_prefetch(job->gradient + job->lookup_at + index, 1);
            __builtin_prefetch(job->touched->marks + index, 1);
        }
    }
    return sum;
}

INLINE void sparse_gradient(const struct single *job, size_t id, float slope)
{
    float *table = job->gradient + job->lookup_at;
    EACH_ENTRY (job->samples, id, entry) {
        uint32_t index = job->samples->sparse_index[entry];
        table[index] += slope * entry_value(job->samples, entry);
        if (job->touched)
            touch(job->touched, index);
    }
}

/* A last vector reads into the next row, which the weights' zero padding cancels. */
INLINE void dense_outputs(const struct single *job, const float *const *rows, size_t count,
                          float *outputs)
{
    const size_t width = job->samples->n_dense;
    vec sums[BLOCK] = {{0}};
    size_t c = 0;
    if (count == 1) {
        for (; c + 3 * (size_t)LANES < width; c += 4 * (size_t)LANES)
            UNROLLED
        for (size_t v = 0; v < 4; v++)
            sums[v] = vec_fma(vec_load(rows[0] + c + v * LANES),
                              vec_load(job->weights + c + v * LANES), sums[v]);
        sums[0] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for (; c < width; c += LANES) {
        vec weights = vec_load(job->weights + c);
        UNROLLED
        for (size_t r = 0; r < count; r++)
            sums[r] = vec_fma(vec_load(rows[r] + c), weights, sums[r]);
    }
    if (count == 1)
        outputs[0] = vec_sum(sums[0]);
    UNROLLED
    for (size_t r = 0; r + 4 <= count; r += 4)
        *(quad *)(outputs + r) = vec_sum_four(sums[r], sums[r + 1], sums[r + 2], sums[r + 3]);
}

INLINE vec column_gradient(const float *const *rows, const vec *slopes, size_t count, size_t c)
{
    vec sum = slopes[0] * vec_load(rows[0] + c);
    UNROLLED
    for (size_t r = 1; r < count; r++)
        sum = vec_fma(slopes[r], vec_load(rows[r] + c), sum);
    return sum;
}

INLINE void dense_gradient(const struct single *job, const float *const *rows, const vec *slopes,
                           size_t count)
{
    const size_t width = job->samples->n_dense;
    float *gradient = job->gradient;
    size_t c = 0;
    for (; c + LANES <= width; c += LANES) {
        vec sum = column_gradient(rows, slopes, count, c);
        vec_store(gradient + c, vec_load(gradient + c) + sum);
    }
    if (c < width) {
        vec sum = vec_keep(vec_first_lanes(width - c), column_gradient(rows, slopes, count, c));
        vec_store(gradient + c, vec_load(gradient + c) + sum);
    }
}

struct totals {
    vec loss, bias;
};

/* Fills a vector from `count` values without a trip through memory, which would stall. */
#define VEC_OF(count, at, value)                      \
    __extension__({                                   \
        vec lanes = {0};                              \
        UNROLLED                                      \
        for (size_t lane = 0; lane < LANES; lane++) { \
            size_t r = (at) + lane;                   \
            if (r < (count))                          \
                lanes[lane] = (value);                \
        }                                             \
        lanes;                                        \
    })

/* `count` is 1, 4 or BLOCK. */
INLINE void take_rows(const struct single *job, size_t first, size_t count, struct totals *totals)
{
    const struct samples *samples = job->samples;
    size_t ids[BLOCK];
    const float *rows[BLOCK];
    UNROLLED
    for (size_t r = 0; r < count; r++) {
        prefetch_row(job, first + r);
        ids[r] = row_at(job, first + r);
        rows[r] = samples->dense + ids[r] * samples->n_dense;
    }
    float outputs[BLOCK];
    dense_outputs(job, rows, count, outputs);
    if (samples->n_sparse)
        UNROLLED
    for (size_t r = 0; r < count; r++)
        outputs[r] += sparse_output(job, ids[r]);

    vec slopes[BLOCK];
    UNROLLED
    for (size_t at = 0; at < count; at += LANES) {
        vec weight =
            samples->weight ? VEC_OF(count, at, samples->weight[ids[r]]) : VEC_OF(count, at, 1.0F);
        vec slope;
        vec loss = loss_of(job->loss, VEC_OF(count, at, outputs[r]) + job->weights[job->bias_at],
                           VEC_OF(count, at, samples->target[ids[r]]), &slope);
        slope *= weight * job->gradient_scale;
        totals->loss += loss * weight;
        totals->bias += slope;
        UNROLLED
        for (size_t lane = 0; lane < LANES; lane++)
            if (at + lane < count)
                slopes[at + lane] = vec_splat(slope[lane]);
    }
    dense_gradient(job, rows, slopes, count);
    if (samples->n_sparse)
        UNROLLED
    for (size_t r = 0; r < count; r++)
        sparse_gradient(job, ids[r], slopes[r][0]);
}

float KERNEL(single)(const struct single *single)
{
    const struct single job = *single;
    struct totals totals = {{0}, {0}};
    for (size_t c = 0; !job.accumulate && c <= job.bias_at; c += LANES)
        vec_store(job.gradient + c, (vec){0});
    size_t r = 0;
    for (; r + BLOCK <= job.rows; r += BLOCK)
        take_rows(&job, r, BLOCK, &totals);
    for (; r + 4 <= job.rows; r += 4)
        take_rows(&job, r, 4, &totals);
    for (; r < job.rows; r++)
        take_rows(&job, r, 1, &totals);
    float *bias = job.gradient + job.bias_at;
    vec_store(bias, vec_load(bias) + (vec){vec_sum(totals.bias)});
    return vec_sum(totals.loss);
}

/* Each step waits for the last, so the gradient goes from the registers straight to the rule. */
INLINE void step_rows(enum rule rule, const struct single *job, struct update update, float *losses)
{
    const struct samples *samples = job->samples;
    const size_t width = samples->n_dense, whole = width / LANES * LANES;
    const ivec tail = vec_first_lanes(width - whole), first = vec_first_lanes(1);
    for (size_t r = 0; r < job->rows; r++, update.step++) {
        prefetch_row(job, r);
        const size_t id = row_at(job, r);
        const float *row = samples->dense + id * width;
        const float weight = samples->weight ? samples->weight[id] : 1;
        float output;
        dense_outputs(job, &row, 1, &output);
        vec slope;
        vec loss = loss_of(job->loss, vec_splat(output + job->weights[job->bias_at]),
                           vec_splat(samples->target[id]), &slope);
        losses[r] = loss[0] * weight;
        slope *= weight;

        struct updater updater;
        update.decays = true;
        updater_init(&updater, &update, 0);
#pragma GCC unroll 2
        for (size_t c = 0; c < whole; c += LANES)
            update_vector(rule, &updater, c, slope * vec_load(row + c));
        if (whole < width)
            update_vector(rule, &updater, whole, slope * vec_keep(tail, vec_load(row + whole)));
        update.decays = false;
        updater_init(&updater, &update, 0);
        update_vector(rule, &updater, job->bias_at, vec_keep(first, slope));
    }
}

void KERNEL(single_steps)(const struct single *single, const struct update *update, float *losses)
{
    const struct samples samples = *single->samples;
    struct single job = *single;
    job.samples = &samples;
#define STEP_BY_RULE(name, states)         \
    if (update->step->rule == RULE_##name) \
        step_rows(RULE_##name, &job, *update, losses);
    UPDATE_RULES(STEP_BY_RULE)
}
