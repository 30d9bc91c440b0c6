/*
 * LIBSVM features, from the training rows. Only those that are set become inputs, so the cost
 * follows the entries. One that most rows set is standardised like any number. The others stay
 * sparse, so they cannot be centred, and are divided by their largest magnitude.
 */
#include "core/features/stages.h"

#include <math.h>
#include <stdlib.h>

enum { CHUNK_FEATURES = 1 << 14 };

struct feature_tally {
    struct moments moments;
    double low, high;
    uint32_t index;
};

struct survey {
    struct index_set used;
    struct feature_tally *tallies; /* in the order of the indices */
};

/* The block's rows, of which only the training rows have entries. Gives their number. */
static size_t training_rows(const struct fitter *fitter, size_t unit, struct sparse_row *rows)
{
    const struct sheet *sheet = &fitter->sheets[MAIN_SHEET];
    struct row_block block = block_at(unit, sheet->rows);
    table_sparse_rows(fitter->source.table, block.first, block.count, rows);
    for (size_t i = 0; i < block.count; i++)
        rows[i].count *= sheet->sides[block.first + i] == SIDE_TRAIN;
    return block.count;
}

static bool gather_indices(struct fitter *fitter, size_t unit)
{
    struct survey *survey = fitter->scratch;
    struct sparse_row rows[BLOCK_ROWS];
    size_t count = training_rows(fitter, unit, rows);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < rows[i].count; k++)
            if (!index_set_add(&survey->used, rows[i].indices[k]))
                return false;
    return true;
}

static bool make_room(struct fitter *fitter, size_t unit)
{
    (void)unit;
    struct survey *survey = fitter->scratch;
    struct encoding *encoding = fitter->draft.encoding;
    survey->tallies = array_alloc(survey->used.count, sizeof *survey->tallies);
    encoding->features = array_alloc(survey->used.count, sizeof *encoding->features);
    return survey->tallies && encoding->features && index_set_renumber(&survey->used);
}

/* The tallies of a unit's features; the last units may have none. */
static struct feature_tally *tallies_of(const struct fitter *fitter, size_t unit, size_t *count)
{
    const struct survey *survey = fitter->scratch;
    size_t first = size_min(unit * CHUNK_FEATURES, survey->used.count);
    *count = size_min(CHUNK_FEATURES, survey->used.count - first);
    return survey->tallies + first;
}

static bool clear_tallies(struct fitter *fitter, size_t unit)
{
    size_t count;
    struct feature_tally *tallies = tallies_of(fitter, unit, &count);
    memset(tallies, 0, count * sizeof *tallies);
    return true;
}

/* Finding comes first, so that the cache misses overlap. */
static void tally_batch(struct survey *survey, const uint32_t *indices, const double *values,
                        size_t count)
{
    struct feature_tally *tallies[INDEX_BATCH];
    for (size_t k = 0; k < count; k++) {
        tallies[k] = &survey->tallies[index_set_find(&survey->used, indices[k])];
        __builtin_prefetch(tallies[k]);
        __builtin_prefetch(&tallies[k]->index);
    }
    for (size_t k = 0; k < count; k++) {
        struct feature_tally *tally = tallies[k];
        bool first = tally->moments.count == 0;
        tally->low = first || values[k] < tally->low ? values[k] : tally->low;
        tally->high = first || values[k] > tally->high ? values[k] : tally->high;
        moments_add(&tally->moments, values[k]);
        tally->index = indices[k];
    }
}

static bool tally_rows(struct fitter *fitter, size_t unit)
{
    struct sparse_row rows[BLOCK_ROWS];
    size_t count = training_rows(fitter, unit, rows);
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < rows[i].count; k += INDEX_BATCH)
            tally_batch(fitter->scratch, rows[i].indices + k, rows[i].values + k,
                        size_min(INDEX_BATCH, rows[i].count - k));
    return true;
}

static double largest_of(const struct feature_tally *tally)
{
    return fmax(-tally->low, tally->high);
}

static bool is_dense(const struct feature_tally *tally, size_t rows)
{
    return 2 * tally->moments.count > (double)rows && largest_of(tally) < 0x1p480;
}

static struct scaling scaling_of(const struct feature_tally *tally, size_t rows, enum scale scale)
{
    if (!is_dense(tally, rows)) {
        bool scaled = scale != SCALE_NONE && isnormal(largest_of(tally));
        return (struct scaling){0, scaled ? 1 / largest_of(tally) : 1};
    }
    struct moments all = tally->moments;
    moments_merge(&all, &(struct moments){.count = (double)rows - all.count});
    bool zeros = tally->moments.count < all.count;
    return scaling_fit(scale, moments_mean(&all), moments_deviation(&all),
                       zeros ? fmin(tally->low, 0) : tally->low,
                       zeros ? fmax(tally->high, 0) : tally->high);
}

static bool count_dense(struct fitter *fitter, size_t unit)
{
    size_t count;
    const struct feature_tally *tallies = tallies_of(fitter, unit, &count);
    for (size_t i = 0; i < count; i++)
        fitter->draft.encoding->n_dense_features +=
            is_dense(&tallies[i], fitter->rows[SIDE_TRAIN]) &&
            draft_uses_feature(&fitter->draft, tallies[i].index);
    return true;
}

/* The dense features go first. */
static bool list_features(struct fitter *fitter, size_t unit)
{
    struct encoding *encoding = fitter->draft.encoding;
    const size_t rows = fitter->rows[SIDE_TRAIN];
    size_t count;
    const struct feature_tally *tallies = tallies_of(fitter, unit, &count);
    for (const struct feature_tally *tally = tallies; tally < tallies + count; tally++) {
        if (!draft_uses_feature(&fitter->draft, tally->index))
            continue;
        size_t number = is_dense(tally, rows)
                            ? encoding->dense_features.count
                            : encoding->n_dense_features + encoding->sparse_features.count;
        encoding->features[number] =
            (struct feature_input){tally->index, scaling_of(tally, rows, encoding->scale)};
        encoding->n_features++;
        if (!encoding_index_feature(encoding, number))
            return false;
    }
    return true;
}

static size_t row_units(const struct fitter *fitter)
{
    return fitter->sheets[MAIN_SHEET].blocks;
}

static size_t feature_units(const struct fitter *fitter)
{
    const struct table *table = fitter->source.table;
    return divide_up(size_min(table_sparse_width(table), table_sparse_entries(table)),
                     CHUNK_FEATURES);
}

static size_t one_unit(const struct fitter *fitter)
{
    (void)fitter;
    return 1;
}

static const struct {
    size_t (*units)(const struct fitter *fitter);
    bool (*run)(struct fitter *fitter, size_t unit);
} passes[] = {
    {row_units, gather_indices}, {one_unit, make_room},        {feature_units, clear_tallies},
    {row_units, tally_rows},     {feature_units, count_dense}, {feature_units, list_features},
};

static bool begin(struct fitter *fitter)
{
    for (size_t i = 0; table_sparse_entries(fitter->source.table) && i < COUNT(passes); i++)
        fitter->units += passes[i].units(fitter);
    fitter->scratch = calloc(1, sizeof(struct survey));
    return fitter->scratch != NULL;
}

static bool run(struct fitter *fitter, size_t unit)
{
    size_t pass = 0;
    for (; unit >= passes[pass].units(fitter); pass++)
        unit -= passes[pass].units(fitter);
    return passes[pass].run(fitter, unit);
}

static void discard(void *scratch)
{
    struct survey *survey = scratch;
    index_set_free(&survey->used);
    free(survey->tallies);
    free(survey);
}

const struct stage features_stage = {begin, run, NULL, discard, .parallel = false};
