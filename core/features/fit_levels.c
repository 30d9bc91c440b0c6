/*
 * Each category's levels, from the training rows. They are ordered by count and then by first
 * appearance, so how they are spelled never changes a result.
 */
#include "core/features/spellings.h"
#include "core/features/stages.h"

#include <stdlib.h>

enum { CHUNK_BLOCKS = 64, CHUNK_LEVELS = 4096 };

/* Levels are sorted by counting. Those with this many rows or more are few, and share a rank. */
enum { COMMON_ROWS = 255 };

struct level_count {
    uint32_t level, rows;
};

/* A column takes a unit for each chunk of its rows, then four for each chunk of its levels. */
struct progress {
    size_t column, step;
    uint32_t *rows;                 /* of each level; the last one counts the missing cells */
    struct level_count *counts;     /* sorted */
    size_t places[COMMON_ROWS + 1]; /* how many levels have each rank, then where the next goes */
    struct spelled_level spelled;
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

static size_t level_steps(const struct fitter *fitter, size_t column)
{
    return levels_of(fitter, column) / CHUNK_LEVELS + 1;
}

static size_t chunk_end(const struct fitter *fitter, const struct progress *progress, size_t chunk)
{
    return size_min((chunk + 1) * CHUNK_LEVELS, levels_of(fitter, progress->column));
}

static size_t steps_of(const struct fitter *fitter, size_t column)
{
    if (fitter->draft.encoding->columns[column].type != COLUMN_CATEGORY)
        return 0;
    return counting_steps(fitter) + 4 * level_steps(fitter, column);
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
            progress->rows[size_min(levels[i], n_levels)] +=
                sheet->sides[block.first + i] == SIDE_TRAIN;
    }
}

static size_t rank_of(uint32_t rows)
{
    return COMMON_ROWS - size_min(rows, COMMON_ROWS);
}

static void rank_chunk(const struct fitter *fitter, struct progress *progress, size_t chunk)
{
    for (size_t level = chunk * CHUNK_LEVELS; level < chunk_end(fitter, progress, chunk); level++)
        progress->places[rank_of(progress->rows[level])]++;
}

static void place_chunk(const struct fitter *fitter, struct progress *progress, size_t chunk)
{
    for (size_t rank = 0, before = 0; chunk == 0 && rank <= COMMON_ROWS; rank++) {
        size_t here = progress->places[rank];
        progress->places[rank] = before;
        before += here;
    }
    for (size_t level = chunk * CHUNK_LEVELS; level < chunk_end(fitter, progress, chunk); level++)
        progress->counts[progress->places[rank_of(progress->rows[level])]++] =
            (struct level_count){(uint32_t)level, progress->rows[level]};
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
    const size_t seen = progress->places[rank_of(1)];
    qsort(progress->counts, progress->places[0], sizeof *progress->counts, commonest_first);
    column->own_slots = (uint32_t)size_min(seen, fitter->config->max_levels);
    column->missing_slot = progress->rows[n_levels] > 0;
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
    for (size_t i = chunk * CHUNK_LEVELS; i < chunk_end(fitter, progress, chunk); i++) {
        const struct level_count *count = &progress->counts[i];
        const char *name = table_level_name(fitter->source.table, bound->column, count->level);
        if ((count->rows && !vocabulary_add(levels, name)) ||
            !vocabulary_match(levels, name, &bound->numbers[count->level]))
            return false;
    }
    return true;
}

/* An even share of the spellings for each chunk of levels. */
static bool note_chunk(struct fitter *fitter, struct progress *progress, size_t chunk)
{
    const struct table *table = fitter->source.table;
    struct encoded_column *column = &fitter->draft.encoding->columns[progress->column];
    const struct bound_column *bound =
        &fitter->sheets[MAIN_SHEET].binding.columns[progress->column];
    struct spelled_level *spelled = &progress->spelled;
    const size_t end = table_level_spellings(table, bound->column) * (chunk + 1) /
                       level_steps(fitter, progress->column);
    while (spelled->passed < end) {
        table_next_level_spelling(table, bound->column, spelled);
        bool missing = spelled->level == LEVEL_MISSING;
        uint32_t level = missing ? LEVEL_MISSING : bound->numbers[spelled->level];
        if ((missing || level != NOT_FOUND) && !spellings_note(column, spelled->text, level))
            return false;
    }
    return true;
}

static bool start_column(struct fitter *fitter, struct progress *progress)
{
    struct bound_column *bound = &fitter->sheets[MAIN_SHEET].binding.columns[progress->column];
    size_t count = levels_of(fitter, progress->column) + 1;
    free(progress->rows);
    free(progress->counts);
    progress->spelled = (struct spelled_level){0};
    memset(progress->places, 0, sizeof progress->places);
    progress->rows = calloc(count, sizeof *progress->rows);
    progress->counts = calloc(count, sizeof *progress->counts);
    bound->numbers = calloc(count, sizeof *bound->numbers);
    return progress->rows && progress->counts && bound->numbers;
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
    if (step < counting_steps(fitter)) {
        count_chunk(fitter, progress, step);
        return true;
    }
    size_t pass = (step - counting_steps(fitter)) / level_steps(fitter, progress->column);
    size_t chunk = (step - counting_steps(fitter)) % level_steps(fitter, progress->column);
    if (pass < 2) {
        (pass ? place_chunk : rank_chunk)(fitter, progress, chunk);
        return true;
    }
    if (pass == 3)
        return note_chunk(fitter, progress, chunk);
    if (chunk == 0)
        choose_slots(fitter, progress);
    return name_chunk(fitter, progress, chunk);
}

static void discard(void *scratch)
{
    struct progress *progress = scratch;
    free(progress->rows);
    free(progress->counts);
    free(progress);
}

const struct stage levels_stage = {begin, run, NULL, discard, .parallel = false};
