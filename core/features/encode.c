#include "core/features/encode.h"

#include "core/features/parts.h"

#include <math.h>

/* Columns turn into rows through a tile of this many inputs, a cache line of each row. */
enum { LANES = 4, TILE_INPUTS = 16, TILE_STRIDE = BLOCK_ROWS + 16 };

typedef float quad __attribute__((vector_size(16), aligned(sizeof(float)), may_alias));
typedef int32_t quad_mask __attribute__((vector_size(16)));
typedef double wide_quad __attribute__((vector_size(32), aligned(sizeof(double)), may_alias));

/* Where one row goes. `samples` is NULL for a row that is dropped. */
struct seat {
    struct samples *samples;
    size_t row;
};

static void seat_rows(const struct placement *placement, size_t count, struct seat *seats)
{
    size_t next[FOLD_QUEUES];
    memcpy(next, placement->first_row, sizeof next);
    for (size_t i = 0; i < count; i++) {
        unsigned side = placement->sides ? placement->sides[i] : SIDE_TRAIN;
        unsigned queue = placement->folds ? placement->folds[i] : side;
        seats[i] = side < SIDES ? (struct seat){placement->samples[side], next[queue]++}
                                : (struct seat){0};
    }
}

static float narrow(double value, float limit)
{
    if (fabs(value) <= limit)
        return (float)value;
    return isnan(value) ? 0 : copysignf(limit, value < 0 ? -1 : 1);
}

static float scaled(struct scaling scaling, double value, float limit)
{
    return narrow((value - scaling.centre) * scaling.factor, limit);
}

static quad choose(quad_mask mask, quad yes, quad no)
{
    return (quad)((mask & (quad_mask)yes) | (~mask & (quad_mask)no));
}

/* As `scaled`, with the input's fill for NaN. It works on whole quads. */
static void scale_cells(const struct part_input *input, float limit, const double *cells,
                        size_t count, float *out)
{
    const struct scaling scaling = input->scaling;
    const quad fill = (quad){0} + scaled(scaling, input->fill, limit);
    const quad high = (quad){0} + limit;
    for (size_t i = 0; i < count; i += LANES) {
        wide_quad wide = (*(const wide_quad *)(cells + i) - scaling.centre) * scaling.factor;
        quad value = __builtin_convertvector(wide, quad);
        quad_mask low_enough = value <= high;
        quad_mask high_enough = value >= -high;
        quad other = choose(high_enough, high, choose(low_enough, -high, fill));
        *(quad *)(out + i) = choose(low_enough & high_enough, value, other);
    }
}

/* Whole quads, which the compiler makes vectors of. */
static void squash_cells(float *cells, size_t count)
{
    for (float *at = cells; at < cells + count; at += LANES)
        for (size_t k = 0; k < LANES; k++)
            at[k] = squash(at[k]);
}

/* Four inputs of four rows, from the tile to `rows[0..3] + at`. */
static void transpose_quads(const float *tile, float *const *rows, size_t at)
{
    quad a = *(const quad *)tile;
    quad b = *(const quad *)(tile + TILE_STRIDE);
    quad c = *(const quad *)(tile + 2 * TILE_STRIDE);
    quad d = *(const quad *)(tile + 3 * TILE_STRIDE);
    quad ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
    quad cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
    quad ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
    quad cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
    *(quad *)(rows[0] + at) = __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5);
    *(quad *)(rows[1] + at) = __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7);
    *(quad *)(rows[2] + at) = __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5);
    *(quad *)(rows[3] + at) = __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7);
}

static float *dense_row(const struct seat *seat)
{
    return seat->samples->dense + seat->row * seat->samples->n_dense;
}

static void spread_tile(const float *tile, size_t first_input, size_t n_inputs,
                        const struct seat *seats, size_t count)
{
    float discarded[TILE_INPUTS] = {0};
    for (size_t i = 0; i < count; i += LANES) {
        float *rows[LANES];
        for (size_t k = 0; k < LANES; k++) {
            bool seated = i + k < count && seats[i + k].samples;
            rows[k] = seated ? dense_row(&seats[i + k]) + first_input : discarded;
        }
        size_t input = 0;
        for (; input + LANES <= n_inputs; input += LANES)
            transpose_quads(tile + input * TILE_STRIDE + i, rows, input);
        for (; input < n_inputs; input++)
            for (size_t k = 0; k < LANES; k++)
                rows[k][input] = tile[input * TILE_STRIDE + i + k];
    }
}

static void encode_parts(const struct binding *binding, struct row_block block,
                         const struct seat *seats)
{
    const struct encoding *encoding = binding->encoding;
    _Alignas(CACHE_LINE) float tile[TILE_INPUTS * TILE_STRIDE];
    _Alignas(CACHE_LINE) double cells[BLOCK_ROWS + LANES];
    memset(cells + block.count, 0, LANES * sizeof *cells);
    for (size_t first = 0; first < encoding->n_parts; first += TILE_INPUTS) {
        size_t n_inputs = size_min(TILE_INPUTS, encoding->n_parts - first);
        for (size_t i = 0; i < n_inputs; i++) {
            const struct part_input *input = &encoding->parts[first + i];
            binding_numbers(binding, input->column, block, cells);
            part_derive(part_at(input->part), cells, block.count);
            scale_cells(input, encoding_value_limit(encoding), cells, block.count,
                        tile + i * TILE_STRIDE);
            if (encoding_input_squashed(encoding, first + i))
                squash_cells(tile + i * TILE_STRIDE, block.count);
        }
        spread_tile(tile, first, n_inputs, seats, block.count);
    }
}

/* The sparse inputs are walked twice: to count them from zero, and to write them from a start. */
struct entries {
    bool writing;
    size_t next[BLOCK_ROWS];
};

static void put_entry(struct entries *entries, size_t i, struct samples *samples, size_t index,
                      float value)
{
    size_t at = entries->next[i]++;
    if (!entries->writing)
        return;
    samples->sparse_index[at] = (uint32_t)index;
    if (samples->sparse_value)
        samples->sparse_value[at] = value;
}

static void walk_levels(const struct binding *binding, struct row_block block,
                        const struct seat *seats, struct entries *entries)
{
    const struct encoding *encoding = binding->encoding;
    uint32_t slots[BLOCK_ROWS];
    for (size_t column = 0; encoding->n_slots && column < encoding->names.count; column++) {
        if (encoding->columns[column].type != COLUMN_CATEGORY)
            continue;
        binding_slots(binding, column, block, slots);
        for (size_t i = 0; i < block.count; i++)
            if (seats[i].samples && slots[i] != NOT_FOUND)
                put_entry(entries, i, seats[i].samples, slots[i], 1);
    }
}

static void encode_dense_features(const struct encoding *encoding, const struct sparse_row *row,
                                  float *dense)
{
    const float limit = encoding_value_limit(encoding);
    for (size_t k = 0; k < encoding->n_dense_features; k++)
        dense[k] = scaled(encoding->features[k].scaling, 0, limit);
    for (size_t k = 0; k < row->count; k++) {
        uint32_t number = index_set_find(&encoding->dense_features, row->indices[k]);
        if (number != NOT_FOUND)
            dense[number] = scaled(encoding->features[number].scaling, row->values[k], limit);
    }
    for (size_t k = 0; encoding->scale == SCALE_ROBUST && k < encoding->n_dense_features; k++)
        dense[k] = squash(dense[k]);
}

/* Finding comes first, so that the cache misses on the scalings overlap. */
static void walk_sparse_features(const struct encoding *encoding, struct sparse_row row,
                                 struct samples *samples, struct entries *entries, size_t i)
{
    const struct feature_input *inputs = encoding->features + encoding->n_dense_features;
    const float limit = encoding_value_limit(encoding);
    for (size_t first = 0; first < row.count; first += INDEX_BATCH) {
        uint32_t numbers[INDEX_BATCH];
        size_t count = size_min(INDEX_BATCH, row.count - first);
        for (size_t k = 0; k < count; k++) {
            numbers[k] = index_set_find(&encoding->sparse_features, row.indices[first + k]);
            if (entries->writing && numbers[k] != NOT_FOUND)
                __builtin_prefetch(&inputs[numbers[k]].scaling);
        }
        for (size_t k = 0; k < count; k++)
            if (numbers[k] != NOT_FOUND)
                put_entry(entries, i, samples, encoding->n_slots + numbers[k],
                          entries->writing
                              ? scaled(inputs[numbers[k]].scaling, row.values[first + k], limit)
                              : 0);
    }
}

static void walk_features(const struct binding *binding, struct row_block block,
                          const struct seat *seats, struct entries *entries)
{
    const struct encoding *encoding = binding->encoding;
    struct sparse_row rows[BLOCK_ROWS];
    table_sparse_rows(binding->table, block.first, block.count, rows);
    for (size_t i = 0; i < block.count; i++) {
        if (!seats[i].samples)
            continue;
        if (entries->writing && encoding->n_dense_features)
            encode_dense_features(encoding, &rows[i], dense_row(&seats[i]) + encoding->n_parts);
        walk_sparse_features(encoding, rows[i], seats[i].samples, entries, i);
    }
}

static void walk_entries(const struct binding *binding, struct row_block block,
                         const struct seat *seats, struct entries *entries)
{
    for (size_t i = 0; i < block.count; i++) {
        bool placed = entries->writing && seats[i].samples && seats[i].samples->sparse_start;
        entries->next[i] = placed ? seats[i].samples->sparse_start[seats[i].row] : 0;
    }
    walk_levels(binding, block, seats, entries);
    if (binding->encoding->n_features)
        walk_features(binding, block, seats, entries);
}

void encode_count(const struct binding *binding, const struct placement *placement)
{
    if (!binding->encoding->n_sparse)
        return;
    const struct row_block block = placement->block;
    struct seat seats[BLOCK_ROWS];
    struct entries entries;
    entries.writing = false;
    seat_rows(placement, block.count, seats);
    walk_entries(binding, block, seats, &entries);
    for (size_t i = 0; i < block.count; i++)
        if (seats[i].samples)
            seats[i].samples->sparse_start[seats[i].row + 1] = entries.next[i];
}

static void encode_labels(const struct binding *binding, struct row_block block,
                          const struct seat *seats)
{
    const struct encoding *encoding = binding->encoding;
    const struct encoded_target *target = &encoding->target;
    const float limit = encoding_value_limit(encoding);
    struct labels labels;
    binding_labels(binding, block, &labels);
    for (size_t i = 0; i < block.count; i++) {
        struct samples *samples = seats[i].samples;
        if (!samples)
            continue;
        samples->target[seats[i].row] =
            narrow((labels.target[i] - target->centre) / target->deviation, limit);
        if (!samples->weight)
            continue;
        double of_class = target->balanced ? target->classes[(size_t)labels.target[i]].weight : 1;
        samples->weight[seats[i].row] =
            narrow(labels.weight[i] / encoding->mean_weight * of_class, limit);
    }
}

void encode_block(const struct binding *binding, const struct placement *placement)
{
    const struct row_block block = placement->block;
    struct seat seats[BLOCK_ROWS];
    seat_rows(placement, block.count, seats);
    encode_parts(binding, block, seats);
    if (binding->encoding->n_slots || binding->encoding->n_features) {
        struct entries entries;
        entries.writing = true;
        walk_entries(binding, block, seats, &entries);
    }
    if (binding->target.column != NO_COLUMN)
        encode_labels(binding, block, seats);
}
