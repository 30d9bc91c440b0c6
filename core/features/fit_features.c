/*
 * LIBSVM features, from the training rows. Only those that are set become inputs, so the cost
 * follows the entries. One that most rows set is standardised like any number. The others stay
 * sparse, so they cannot be centred, and are divided by their largest magnitude.
 */
#include "core/features/stages.h"

#include "core/features/sort.h"

#include <math.h>
#include <stdlib.h>

enum { AHEAD = 16 };

struct feature_tally {
    struct moments moments;
    double largest;
};

struct survey {
    struct key_map numbers; /* from a feature's index to its tally */
    struct feature_tally *tallies;
    size_t capacity;
};

static bool begin(struct fitter *fitter)
{
    if (table_sparse_entries(fitter->source.table))
        fitter->units = fitter->sheets[MAIN_SHEET].blocks;
    fitter->scratch = calloc(1, sizeof(struct survey));
    return fitter->scratch != NULL;
}

static bool tally_entry(struct survey *survey, uint32_t index, double value)
{
    uint32_t number = key_map_get(&survey->numbers, index);
    if (number == NOT_FOUND) {
        if (!array_reserve(&survey->tallies, &survey->capacity, survey->numbers.count + 1,
                           sizeof *survey->tallies) ||
            (number = key_map_number(&survey->numbers, index)) == NOT_FOUND)
            return false;
        survey->tallies[number] = (struct feature_tally){0};
    }
    struct feature_tally *tally = &survey->tallies[number];
    moments_add(&tally->moments, value);
    tally->largest = fabs(value) > tally->largest ? fabs(value) : tally->largest;
    return true;
}

static bool run(struct fitter *fitter, size_t unit)
{
    const struct sheet *sheet = &fitter->sheets[MAIN_SHEET];
    struct row_block block = block_at(unit, sheet->rows);
    struct survey *survey = fitter->scratch;
    struct sparse_row rows[BLOCK_ROWS];
    table_sparse_rows(fitter->source.table, block.first, block.count, rows);
    for (size_t i = 0; i < block.count; i++) {
        if (i + 1 < block.count)
            key_map_prefetch(&survey->numbers, rows[i + 1].indices, rows[i + 1].count);
        for (size_t k = 0; sheet->sides[block.first + i] == SIDE_TRAIN && k < rows[i].count; k++)
            if (!tally_entry(survey, rows[i].indices[k], rows[i].values[k]))
                return false;
    }
    return true;
}

static bool is_dense(const struct feature_tally *tally, size_t rows)
{
    return 2 * tally->moments.count > (double)rows && tally->largest < 0x1p480;
}

static struct scaling scaling_of(const struct feature_tally *tally, size_t rows, enum scale scale)
{
    if (!is_dense(tally, rows)) {
        bool scaled = scale == SCALE_STANDARD && isnormal(tally->largest);
        return (struct scaling){0, scaled ? 1 / tally->largest : 1};
    }
    struct moments all = tally->moments;
    moments_merge(&all, &(struct moments){.count = (double)rows - all.count});
    return scaling_fit(scale, moments_mean(&all), moments_deviation(&all));
}

/* `indices` are in order, and `numbers` is scratch. The dense features go first. */
static void list_features(struct fitter *fitter, const uint32_t *indices, uint32_t *numbers,
                          size_t count)
{
    const struct survey *survey = fitter->scratch;
    const size_t rows = fitter->rows[SIDE_TRAIN];
    struct encoding *encoding = fitter->draft.encoding;
    /* Short loops, in which the cache misses overlap. */
    for (size_t i = 0; i < count; i++) {
        key_map_prefetch(&survey->numbers, indices + i + AHEAD, i + AHEAD < count);
        numbers[i] = key_map_get(&survey->numbers, indices[i]);
    }
    for (size_t i = 0; i < count; i++)
        encoding->n_dense_features += is_dense(&survey->tallies[numbers[i]], rows);
    size_t next_sparse = encoding->n_dense_features;
    size_t next_dense = 0;
    for (size_t i = 0; i < count; i++) {
        const struct feature_tally *tally = &survey->tallies[numbers[i]];
        encoding->features[is_dense(tally, rows) ? next_dense++ : next_sparse++] =
            (struct feature_input){indices[i], scaling_of(tally, rows, encoding->scale)};
    }
    encoding->n_features = count;
}

static enum error_code finish(struct fitter *fitter, struct error *err)
{
    const struct survey *survey = fitter->scratch;
    const struct key_map *numbers = &survey->numbers;
    struct encoding *encoding = fitter->draft.encoding;
    uint32_t *indices = calloc(2 * numbers->count + AHEAD, sizeof *indices);
    encoding->features = calloc(numbers->count + 1, sizeof *encoding->features);
    if (!indices || !encoding->features) {
        free(indices);
        return error_no_memory(err);
    }
    size_t count = 0;
    for (size_t i = 0; i < numbers->capacity; i++) {
        const struct key_map_cell *cell = &numbers->cells[i];
        if (cell->value == NOT_FOUND || !draft_uses_feature(&fitter->draft, (uint32_t)cell->key))
            continue;
        indices[count++] = (uint32_t)cell->key;
    }
    sort_keys(indices, indices + count, count);
    list_features(fitter, indices, indices + count, count);
    free(indices);
    return ERR_NONE;
}

static void discard(void *scratch)
{
    struct survey *survey = scratch;
    key_map_free(&survey->numbers);
    free(survey->tallies);
    free(survey);
}

const struct stage features_stage = {begin, run, finish, discard, .parallel = false};
