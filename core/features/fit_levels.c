/*
 * Each category's levels, from the training rows. They are ordered by count and then by first
 * appearance, so how they are spelled never changes a result.
 */
#include "core/features/stages.h"

#include <stdlib.h>

/* A column takes a unit for each chunk of its rows, one to sort, and one for each chunk of levels.
 */
enum { CHUNK_BLOCKS = 64, CHUNK_LEVELS = 4096 };

struct level_count {
    uint32_t level, rows;
};

struct progress {
    size_t column, step;
    struct level_count *counts; /* the last one counts the missing cells */
};

static size_t position_of(const struct fitter *fitter, size_t column)
{
    return fitter->sheets[MAIN_SHEET].binding.columns[column].column;
}

static size_t levels_of(const struct fitter *fitter, size_t column)
{
    return table_column(fitter->source.table, position_of(fitter, column))->n_levels;
}

static size_t counting_steps(const struct fitter *fitter)
{
    return divide_up(fitter->sheets[MAIN_SHEET].blocks, CHUNK_BLOCKS);
}

static size_t steps_of(const struct fitter *fitter, size_t column)
{
    if (fitter->draft.encoding->columns[column].type != COLUMN_CATEGORY)
        return 0;
    return counting_steps(fitter) + 1 + divide_up(levels_of(fitter, column), CHUNK_LEVELS);
}

static bool begin(struct fitter *fitter)
{
    for (size_t i = 0; i < fitter->draft.encoding->names.count; i++)
        fitter->units += steps_of(fitter, i);
    fitter->scratch = calloc(1, sizeof(struct progress));
    return fitter->scratch != NULL;
}

static void count_chunk(const struct fitter *fitter, struct progress *progress, size_t chunk)
{
    const struct sheet *sheet = &fitter->sheets[MAIN_SHEET];
    const size_t n_levels = levels_of(fitter, progress->column);
    for (size_t b = chunk * CHUNK_BLOCKS; b < size_min((chunk + 1) * CHUNK_BLOCKS, sheet->blocks);
         b++) {
        struct row_block block = block_at(b, sheet->rows);
        uint32_t levels[BLOCK_ROWS];
        table_levels(fitter->source.table, position_of(fitter, progress->column), block.first,
                     block.count, levels);
        for (size_t i = 0; i < block.count; i++)
            progress->counts[size_min(levels[i], n_levels)].rows +=
                sheet->sides[block.first + i] == SIDE_TRAIN;
    }
}

static int commonest_first(const void *a, const void *b)
{
    const struct level_count *left = a;
    const struct level_count *right = b;
    if (left->rows != right->rows)
        return left->rows > right->rows ? -1 : 1;
    return (left->level > right->level) - (left->level < right->level);
}

static void choose_slots(struct fitter *fitter, struct progress *progress)
{
    struct encoding *encoding = fitter->draft.encoding;
    struct encoded_column *column = &encoding->columns[progress->column];
    const size_t n_levels = levels_of(fitter, progress->column);
    size_t seen = 0;
    for (uint32_t level = 0; level < n_levels; level++) {
        progress->counts[level].level = level;
        seen += progress->counts[level].rows > 0;
    }
    qsort(progress->counts, n_levels, sizeof *progress->counts, commonest_first);
    column->own_slots = (uint32_t)size_min(seen, fitter->config->max_levels);
    column->missing_slot = progress->counts[n_levels].rows > 0;
    const char *name = vocabulary_name(&encoding->names, progress->column);
    if (seen > column->own_slots)
        notices_add(
            &fitter->features->notices, "levels_pooled", name,
            "column \"%.64s\" has %zu levels in the training rows; all but the %u commonest "
            "are pooled into one; max_levels sets how many stay apart",
            name, seen, column->own_slots);
}

/* Levels that only the other rows have are matched as they would be when predicting. */
static bool name_chunk(struct fitter *fitter, const struct progress *progress, size_t chunk)
{
    struct vocabulary *levels = &fitter->draft.encoding->columns[progress->column].levels;
    struct bound_column *bound = &fitter->sheets[MAIN_SHEET].binding.columns[progress->column];
    size_t end = size_min((chunk + 1) * CHUNK_LEVELS, levels_of(fitter, progress->column));
    for (size_t i = chunk * CHUNK_LEVELS; i < end; i++) {
        const struct level_count *count = &progress->counts[i];
        const char *name = table_level_name(fitter->source.table, bound->column, count->level);
        if ((count->rows && !vocabulary_add(levels, name)) ||
            !vocabulary_match(levels, name, &bound->numbers[count->level]))
            return false;
    }
    return true;
}

static bool start_column(struct fitter *fitter, struct progress *progress)
{
    struct bound_column *bound = &fitter->sheets[MAIN_SHEET].binding.columns[progress->column];
    size_t count = levels_of(fitter, progress->column) + 1;
    free(progress->counts);
    progress->counts = calloc(count, sizeof *progress->counts);
    bound->numbers = calloc(count, sizeof *bound->numbers);
    return progress->counts && bound->numbers;
}

static bool run(struct fitter *fitter, size_t unit)
{
    (void)unit;
    struct progress *progress = fitter->scratch;
    while (progress->step == steps_of(fitter, progress->column)) {
        progress->column++;
        progress->step = 0;
    }
    size_t step = progress->step++;
    if (step == 0 && !start_column(fitter, progress))
        return false;
    if (step > counting_steps(fitter))
        return name_chunk(fitter, progress, step - counting_steps(fitter) - 1);
    if (step < counting_steps(fitter))
        count_chunk(fitter, progress, step);
    else
        choose_slots(fitter, progress);
    return true;
}

static void discard(void *scratch)
{
    free(((struct progress *)scratch)->counts);
    free(scratch);
}

const struct stage levels_stage = {begin, run, NULL, discard, .parallel = false};
