/* Embeddings of a number. Vectors run across rows, so any count of numbers fills them. */
#include "core/kernels/vector/entries.h"
#include "core/kernels/vector/vec_math.h"

enum { BLOCK_ROWS = 256 };

#define TURNS_PER_RADIAN ((float)(0.5 / M_PI))

INLINE quad quad_load(const float *from)
{
    return *(const quad *)from;
}

/* Beyond the bound a float has no phase left, and taking off whole turns would not work. */
INLINE vec load_bounded(const float *numbers)
{
    return vec_min(vec_splat(MAX_WAVE_NUMBER),
                   vec_max(vec_splat(-MAX_WAVE_NUMBER), vec_load(numbers)));
}

/* Four values for each of a vector's rows, from one vector for each of the four. */
INLINE void store_rows(float *out, size_t stride, vec values[4])
{
    vec_transpose_quads(values);
    UNROLLED
    for (size_t r = 0; r < LANES; r++) {
        const vec from = values[r % 4];
        const size_t at = r / 4 * 4;
        *(quad *)(out + r * stride) = (quad){from[at], from[at + 1], from[at + 2], from[at + 3]};
    }
}

INLINE void load_rows(const float *in, size_t stride, size_t rows, vec values[4])
{
    UNROLLED
    for (size_t i = 0; i < 4; i++)
        values[i] = vec_load_quads(in + i * stride, 4 * stride);
    vec_transpose_quads(values);
    UNROLLED
    for (size_t i = 0; i < 4; i++)
        values[i] = vec_keep(vec_first_lanes(rows), values[i]);
}

void KERNEL(embed_periodic)(const struct embed *embed)
{
    const struct embed job = *embed;
    const float *frequencies = job.weights, *matrix = job.weights + 2 * job.count;
    float phases[MAX_FREQUENCIES];
    for (size_t k = 0; k < job.count; k++)
        phases[k] = job.weights[job.count + k] * TURNS_PER_RADIAN;
    for (size_t e = 0; e < job.size; e += 4) {
        for (size_t r = 0; r < job.rows; r += LANES) {
            const vec number = load_bounded(job.numbers + r);
            vec sums[4] = {{0}};
            for (size_t k = 0; k < job.count; k++) {
                vec wave = vec_cos_turn(vec_part_of_turn(number * frequencies[k] + phases[k]));
                UNROLLED
                for (size_t i = 0; i < 4; i++)
                    sums[i] += wave * matrix[k * job.size + e + i];
            }
            store_rows(job.values + r * job.stride + e, job.stride, sums);
        }
    }
}

struct periodic_block {
    size_t vectors;
    vec numbers[BLOCK_ROWS / LANES], slopes[BLOCK_ROWS / LANES][4];
};

INLINE void add_wave_gradient(const struct embed *job, const struct periodic_block *block, size_t k,
                              size_t e, float *gradient)
{
    const size_t matrix_at = 2 * job->count + k * job->size + e;
    const float frequency = job->weights[k];
    const float phase = job->weights[job->count + k] * TURNS_PER_RADIAN;
    const float *row = job->weights + matrix_at;
    vec sums[4] = {{0}}, by_phase = {0}, by_frequency = {0};
    for (size_t v = 0; v < block->vectors; v++) {
        const vec *slopes = block->slopes[v];
        vec turn = vec_part_of_turn(block->numbers[v] * frequency + phase);
        vec wave = vec_cos_turn(turn);
        UNROLLED
        for (size_t i = 0; i < 4; i++)
            sums[i] += wave * slopes[i];
        vec by_wave =
            slopes[0] * row[0] + slopes[1] * row[1] + slopes[2] * row[2] + slopes[3] * row[3];
        vec falling = by_wave * vec_sin_turn(turn);
        by_phase += falling;
        by_frequency += falling * block->numbers[v];
    }
    *(quad *)(gradient + matrix_at) += vec_sum_four(sums[0], sums[1], sums[2], sums[3]);
    gradient[k] -= vec_sum(by_frequency) / TURNS_PER_RADIAN;
    gradient[job->count + k] -= vec_sum(by_phase);
}

void KERNEL(embed_periodic_gradient)(const struct embed *embed, float *gradient)
{
    const struct embed job = *embed;
    struct periodic_block block;
    for (size_t e = 0; e < job.size; e += 4) {
        for (size_t first = 0; first < job.rows; first += BLOCK_ROWS) {
            block.vectors = divide_up(size_min(job.rows - first, BLOCK_ROWS), LANES);
            for (size_t v = 0, r = first; v < block.vectors; v++, r += LANES) {
                block.numbers[v] = load_bounded(job.numbers + r);
                load_rows(job.values + r * job.stride + e, job.stride, job.rows - r,
                          block.slopes[v]);
            }
            for (size_t k = 0; k < job.count; k++)
                add_wave_gradient(&job, &block, k, e, gradient);
        }
    }
}

static void find_bins(const struct embed *job)
{
    const float *edges = job->edges;
    const size_t count = job->count;
    for (size_t r = 0; r < job->rows; r += 2 * (size_t)LANES) {
        const size_t other = r + LANES < job->rows ? r + LANES : r;
        const vec numbers[2] = {vec_load(job->numbers + r), vec_load(job->numbers + other)};
        ivec bins[2] = {{0}};
        for (size_t b = 1; b < count; b++) {
            bins[0] -= numbers[0] >= edges[b];
            bins[1] -= numbers[1] >= edges[b];
        }
        *(ivec *)(job->bins + r) = bins[0];
        *(ivec *)(job->bins + other) = bins[1];
    }
    for (size_t r = 0; r < job->rows; r += LANES) {
        vec low = {0}, high = {0};
        UNROLLED
        for (size_t i = 0; i < LANES; i++) {
            low[i] = edges[job->bins[r + i]];
            high[i] = edges[job->bins[r + i] + 1];
        }
        vec share = (vec_load(job->numbers + r) - low) / (high - low);
        vec_store(job->shares + r, vec_min(vec_splat(1), vec_max((vec){0}, share)));
    }
}

/* A row fills every bin below its own, so those are summed once for all rows. */
void KERNEL(embed_piecewise)(const struct embed *embed)
{
    const struct embed job = *embed;
    find_bins(&job);
    for (size_t e = 0; e < job.size; e += 4) {
        const float *matrix = job.weights + e;
        quad below[MAX_BINS], sum = {0}, centre = {0};
        for (size_t b = 0; b < job.count; b++) {
            below[b] = sum;
            sum += quad_load(matrix + b * job.size);
            centre += quad_load(matrix + b * job.size) * job.centres[b];
        }
        for (size_t r = 0; r < job.rows; r++) {
            const size_t b = (size_t)job.bins[r];
            *(quad *)(job.values + r * job.stride + e) =
                // cppcheck-suppress uninitvar ; a row's bin is below the count
                below[b] - centre + quad_load(matrix + b * job.size) * job.shares[r];
        }
    }
}

void KERNEL(embed_piecewise_gradient)(const struct embed *embed, float *gradient)
{
    const struct embed job = *embed;
    for (size_t e = 0; e < job.size; e += 4) {
        struct {
            quad whole, part;
        } sums[MAX_BINS];
        memset(sums, 0, job.count * sizeof *sums);
        quad all = {0}, above = {0};
        for (size_t r = 0; r < job.rows; r++) {
            const quad slope = quad_load(job.values + r * job.stride + e);
            sums[job.bins[r]].whole += slope;
            sums[job.bins[r]].part += slope * job.shares[r];
            all += slope;
        }
        for (size_t b = job.count; b-- > 0; above += sums[b].whole)
            *(quad *)(gradient + b * job.size + e) += above + sums[b].part - all * job.centres[b];
    }
}

void KERNEL(scale_inputs)(const struct input_scaling *scaling)
{
    const struct input_scaling job = *scaling;
    for (size_t r = 0; r < job.rows; r++)
        for (size_t c = 0, at = r * job.stride; c < job.width; c += LANES, at += LANES)
            vec_store(job.scaled + at, vec_load(job.unscaled + at) * vec_load(job.scales + c));
}

void KERNEL(scale_inputs_back)(const struct input_scaling *scaling)
{
    const struct input_scaling job = *scaling;
    for (size_t r = 0; r < job.rows; r++) {
        for (size_t c = 0, at = r * job.stride; c < job.width; c += LANES, at += LANES) {
            const vec slope = vec_load(job.scaled + at);
            vec_store(job.unscaled + at, vec_load(job.unscaled + at) * slope);
            vec_store(job.scaled + at, slope * vec_load(job.scales + c));
        }
    }
}
