/*
 * Robust scaling: each squashed input is centred on its median, and divided by its interquartile
 * range. Where that is 0, it keeps the half range that the earlier stages gave it.
 */
#include "core/features/stages.h"

#include "core/features/sort.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { SAMPLE_ROWS = 8192 };

static size_t sample_size(const struct fitter *fitter)
{
    return size_min(SAMPLE_ROWS, fitter->rows[SIDE_TRAIN]);
}

struct sampler {
    size_t seen, taken; /* training rows */
    size_t next;
};

static size_t place_of(const struct fitter *fitter, size_t pick)
{
    return sample_place(pick, sample_size(fitter), fitter->rows[SIDE_TRAIN]);
}

static bool begin_sample(struct fitter *fitter)
{
    if (fitter->config->scale != SCALE_ROBUST)
        return true;
    struct sampler *sampler = fitter->scratch = calloc(1, sizeof *sampler);
    fitter->sample = calloc(sample_size(fitter), sizeof *fitter->sample);
    if (!sampler || !fitter->sample)
        return false;
    sampler->next = place_of(fitter, 0);
    fitter->units = fitter->sheets[MAIN_SHEET].blocks;
    return true;
}

static bool run_sample(struct fitter *fitter, size_t unit)
{
    const struct sheet *sheet = &fitter->sheets[MAIN_SHEET];
    struct sampler *sampler = fitter->scratch;
    struct row_block block = block_at(unit, sheet->rows);
    for (size_t row = block.first; row < block.first + block.count; row++) {
        if (sheet->sides[row] != SIDE_TRAIN || sampler->seen++ != sampler->next)
            continue;
        fitter->sample[sampler->taken++] = (uint32_t)row;
        sampler->next = place_of(fitter, sampler->taken);
    }
    return true;
}

const struct stage sample_stage = {begin_sample, run_sample, NULL, free, .parallel = false};

/* Gives the number of cells that are not missing. */
static size_t read_column(const struct fitter *fitter, size_t column, double *values)
{
    const uint32_t *rows = fitter->sample;
    const size_t size = sample_size(fitter);
    for (size_t from = 0, to = 0; from < size; from = to) {
        while (to < size && rows[to] - rows[from] == to - from)
            to++;
        binding_numbers(&fitter->sheets[MAIN_SHEET].binding, column,
                        (struct row_block){rows[from], to - from}, values + from);
    }
    size_t count = 0;
    for (size_t i = 0; i < size; i++) {
        values[count] = values[i];
        count += !isnan(values[i]);
    }
    return count;
}

static int by_index(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a;
    uint32_t right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static size_t read_feature(const struct fitter *fitter, uint32_t index, double *values)
{
    for (size_t i = 0; i < sample_size(fitter); i++) {
        struct sparse_row row;
        table_sparse_rows(fitter->source.table, fitter->sample[i], 1, &row);
        const uint32_t *found =
            row.count ? bsearch(&index, row.indices, row.count, sizeof index, by_index) : NULL;
        values[i] = found ? row.values[found - row.indices] : 0;
    }
    return sample_size(fitter);
}

static void fit_scaling(struct scaling *scaling, double *values, size_t count)
{
    if (!count)
        return;
    scaling->centre = quantile_of(values, count, 0.5);
    double half = quantile_of(values, count, 0.75) / 2 - quantile_of(values, count, 0.25) / 2;
    if (scaling->factor > 0 && isnormal(half) && half > 2 * DBL_EPSILON * fabs(scaling->centre))
        scaling->factor = 0.5 / half;
}

static bool begin(struct fitter *fitter)
{
    const struct encoding *encoding = fitter->draft.encoding;
    fitter->units = fitter->sample ? encoding->n_parts + encoding->n_dense_features : 0;
    return true;
}

static bool run(struct fitter *fitter, size_t input)
{
    struct encoding *encoding = fitter->draft.encoding;
    if (!encoding_input_squashed(encoding, input))
        return true;
    double *values = calloc(sample_size(fitter), sizeof *values);
    if (!values)
        return false;
    if (input < encoding->n_parts) {
        struct part_input *part = &encoding->parts[input];
        fit_scaling(&part->scaling, values, read_column(fitter, part->column, values));
        part->fill = part->scaling.centre;
    } else {
        struct feature_input *feature = &encoding->features[input - encoding->n_parts];
        fit_scaling(&feature->scaling, values,
                    read_feature(fitter, (uint32_t)feature->index, values));
    }
    free(values);
    return true;
}

const struct stage quartiles_stage = {begin, run, NULL, NULL, .parallel = true};
