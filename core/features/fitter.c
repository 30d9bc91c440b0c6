#include "core/features/stages.h"

#include "core/base/clock.h"
#include "core/features/census.h"

#include <stdlib.h>

/* With fewer cells than this, waking the team takes longer than the work. */
enum { TEAM_CELLS = 1 << 16 };

struct features *features_retain(struct features *features)
{
    atomic_fetch_add(&features->references, 1);
    return features;
}

void features_release(struct features *features)
{
    if (!features || atomic_fetch_sub(&features->references, 1) > 1)
        return;
    encoding_release(features->encoding);
    samples_free(&features->train);
    samples_free(&features->validation);
    free(features->scored.class_rows);
    notices_free(&features->notices);
    free(features);
}

static enum error_code open_sheet(struct fitter *fitter, struct sheet *sheet,
                                  const struct table *table, struct split_request request,
                                  struct error *err)
{
    if (binding_create(&sheet->binding, fitter->draft.encoding, table, BIND_WITH_TARGET, NULL, err))
        return err->code;
    sheet->rows = table_rows(table);
    sheet->blocks = divide_up(sheet->rows, BLOCK_ROWS);
    sheet->sides = array_alloc(sheet->rows, sizeof *sheet->sides);
    sheet->first_rows = array_alloc(sheet->blocks, sizeof *sheet->first_rows);
    request.binding = &sheet->binding;
    sheet->splitter = splitter_create(&request, sheet->sides);
    return sheet->sides && sheet->first_rows && sheet->splitter ? ERR_NONE : error_no_memory(err);
}

static enum error_code finish_draft(struct fitter *fitter, struct error *err)
{
    const struct feature_source *source = &fitter->source;
    struct draft *draft = &fitter->draft;
    /* features_resolve has given these notices. */
    struct notices repeated = {0};
    enum error_code code = draft_create(draft, fitter->config, source->table, &repeated, err);
    notices_free(&repeated);
    if (code)
        return code;
    fitter->features->encoding = encoding_retain(draft->encoding);
    fitter->features->n_folds = fitter->config->validation_folds;
    struct split_request request = {
        .side = SIDE_TRAIN,
        .fraction = source->validation || fitter->config->validation_folds
                        ? 0
                        : fitter->config->validation_fraction,
        .time = draft->time,
        .group = draft->group,
        .seed = fitter->seed,
    };
    code = open_sheet(fitter, &fitter->sheets[MAIN_SHEET], source->table, request, err);
    request.side = SIDE_VALIDATION;
    if (code || !source->validation)
        return code;
    return open_sheet(fitter, &fitter->sheets[VALIDATION_SHEET], source->validation, request, err);
}

static bool begin_split(struct fitter *fitter)
{
    for (size_t i = 0; i < SHEETS && fitter->sheets[i].splitter; i++)
        fitter->units += splitter_steps(fitter->sheets[i].splitter);
    return true;
}

static bool run_split(struct fitter *fitter, size_t unit)
{
    size_t main_steps = splitter_steps(fitter->sheets[MAIN_SHEET].splitter);
    if (unit < main_steps)
        return splitter_step(fitter->sheets[MAIN_SHEET].splitter, unit);
    return splitter_step(fitter->sheets[VALIDATION_SHEET].splitter, unit - main_steps);
}

/* A unit for each block of each sheet. */
static bool begin_blocks(struct fitter *fitter)
{
    fitter->units = fitter->sheets[MAIN_SHEET].blocks + fitter->sheets[VALIDATION_SHEET].blocks;
    return true;
}

/* Turns `*unit` into the number of a block in the sheet that it returns. */
static struct sheet *sheet_of(struct fitter *fitter, size_t *unit)
{
    if (*unit < fitter->sheets[MAIN_SHEET].blocks)
        return &fitter->sheets[MAIN_SHEET];
    *unit -= fitter->sheets[MAIN_SHEET].blocks;
    return &fitter->sheets[VALIDATION_SHEET];
}

static bool run_seating(struct fitter *fitter, size_t unit)
{
    struct sheet *sheet = sheet_of(fitter, &unit);
    struct row_block block = block_at(unit, sheet->rows);
    for (unsigned side = 0; side < SIDES; side++) {
        size_t count = 0;
        for (size_t i = 0; i < block.count; i++)
            count += sheet->sides[block.first + i] == side;
        sheet->first_rows[unit][side] = fitter->rows[side];
        fitter->rows[side] += count;
    }
    if (!sheet->folds)
        return true;
    memcpy(sheet->first_rows[unit], fitter->fold_rows, sizeof fitter->fold_rows);
    for (size_t row = block.first; row < block.first + block.count; row++)
        fitter->fold_rows[sheet->folds[row]] += sheet->sides[row] == SIDE_TRAIN;
    return true;
}

static enum error_code finish_seating(struct fitter *fitter, struct error *err)
{
    (void)err;
    struct sheet *sheet = &fitter->sheets[MAIN_SHEET];
    struct notices *notices = &fitter->features->notices;
    size_t held = fitter->source.validation ? 0 : fitter->rows[SIDE_VALIDATION];
    size_t kept = fitter->rows[SIDE_TRAIN] + held;
    size_t *fold_start = fitter->features->fold_start;
    for (size_t k = 0; k < fitter->features->n_folds; k++)
        fold_start[k + 1] = fold_start[k] + fitter->fold_rows[k];
    splitter_free(sheet->splitter);
    sheet->splitter = NULL;
    fitter->features->dropped_rows = sheet->rows - kept;
    notice_dropped(&sheet->binding, kept, notices);
    if (!fitter->rows[SIDE_VALIDATION] && fitter->config->validation_fraction > 0 &&
        !fitter->config->validation_folds)
        notice_no_validation(fitter->draft.group != NO_COLUMN  ? " or groups"
                             : fitter->draft.time != NO_COLUMN ? " or times"
                                                               : "",
                             kept, notices);
    return ERR_NONE;
}

/* Now that there are levels to match. */
static enum error_code bind_validation(struct fitter *fitter, struct error *err)
{
    struct binding *binding = &fitter->sheets[VALIDATION_SHEET].binding;
    struct notices found = {0};
    binding_free(binding);
    enum error_code code =
        binding_create(binding, fitter->draft.encoding, fitter->source.validation, BIND_WITH_TARGET,
                       "validation.dataset", err);
    if (!code)
        code = binding_review(binding, false, &found, err);
    if (!code)
        notice_dropped(binding, fitter->rows[SIDE_VALIDATION], &found);
    for (size_t i = 0; i < found.count; i++)
        notices_add(&fitter->features->notices, found.items[i].code, found.items[i].column,
                    "in the validation dataset, %s", found.items[i].message);
    fitter->features->notices.failed |= found.failed;
    notices_free(&found);
    return code;
}

static enum error_code finish_encoding(struct fitter *fitter, struct error *err)
{
    struct encoding *encoding = fitter->draft.encoding;
    struct features *features = fitter->features;
    if (!encoding_complete(encoding))
        return error_no_memory(err);
    if (encoding->n_dense + encoding->n_sparse == 0)
        return error_set(err, ERR_INVALID, "features",
                         "no usable input column: the training rows set none of the features");
    if (fitter->source.validation && bind_validation(fitter, err))
        return err->code;
    const struct sheet *held = &fitter->sheets[fitter->source.validation != NULL];
    bool room =
        samples_allocate(&features->train, &fitter->sheets[MAIN_SHEET].binding,
                         fitter->rows[SIDE_TRAIN]) &&
        samples_allocate(&features->validation, &held->binding, fitter->rows[SIDE_VALIDATION]);
    return room ? ERR_NONE : error_no_memory(err);
}

static bool place_block(struct fitter *fitter, size_t unit,
                        void (*encode)(const struct binding *, const struct placement *))
{
    const struct sheet *sheet = sheet_of(fitter, &unit);
    struct placement placement = {
        .block = block_at(unit, sheet->rows),
        .sides = sheet->sides + unit * BLOCK_ROWS,
        .samples = {&fitter->features->train, &fitter->features->validation},
        .folds = sheet->folds ? sheet->folds + unit * BLOCK_ROWS : NULL,
    };
    for (size_t i = 0; i < size_max(SIDES, fitter->features->n_folds + 1); i++)
        placement.first_row[i] = fitter->features->fold_start[i] + sheet->first_rows[unit][i];
    encode(&sheet->binding, &placement);
    return true;
}

static bool run_counting(struct fitter *fitter, size_t unit)
{
    return place_block(fitter, unit, encode_count);
}

static enum error_code finish_counting(struct fitter *fitter, struct error *err)
{
    struct features *features = fitter->features;
    bool room = samples_reserve_entries(&features->train, features->encoding, &(size_t){0}) &&
                samples_reserve_entries(&features->validation, features->encoding, &(size_t){0});
    return room ? ERR_NONE : error_no_memory(err);
}

static bool run_encoding(struct fitter *fitter, size_t unit)
{
    return place_block(fitter, unit, encode_block);
}

static enum error_code finish_review(struct fitter *fitter, struct error *err)
{
    bool room = notice_leaks(fitter->features) && !fitter->features->notices.failed;
    return room ? ERR_NONE : error_no_memory(err);
}

static const struct stage *const stages[] = {
    &(const struct stage){.finish = finish_draft},
    &(const struct stage){.begin = begin_split, .run = run_split},
    &folds_stage,
    &(const struct stage){.begin = begin_blocks, .run = run_seating, .finish = finish_seating},
    &target_stage,
    &parts_stage,
    &levels_stage,
    &features_stage,
    &sample_stage,
    &quartiles_stage,
    &(const struct stage){.finish = finish_encoding},
    &(const struct stage){
        .begin = begin_blocks, .run = run_counting, .finish = finish_counting, .parallel = true},
    &(const struct stage){.begin = begin_blocks, .run = run_encoding, .parallel = true},
    &scored_stage,
    &(const struct stage){.finish = finish_review},
};

struct shift {
    struct fitter *fitter;
    double deadline;
};

static void run_units(void *context, unsigned member, unsigned members)
{
    (void)member;
    (void)members;
    const struct shift *shift = context;
    struct fitter *fitter = shift->fitter;
    do {
        size_t unit = atomic_fetch_add(&fitter->next_unit, 1);
        if (unit >= fitter->units)
            return;
        if (!stages[fitter->stage]->run(fitter, unit))
            fitter->out_of_memory = true;
    } while (!fitter->out_of_memory && clock_seconds() < shift->deadline);
}

static unsigned members_for(const struct fitter *fitter, const struct team *team)
{
    const struct table *table = fitter->source.table;
    size_t cells = table_rows(table) * table_columns(table) + table_sparse_entries(table);
    if (!stages[fitter->stage]->parallel || cells < TEAM_CELLS)
        return 1;
    return (unsigned)size_min(team_size(team), fitter->units);
}

static void discard_scratch(struct fitter *fitter)
{
    if (fitter->scratch)
        stages[fitter->stage]->discard(fitter->scratch);
    fitter->scratch = NULL;
}

/* Runs units if there are any left, and else moves on to the next stage. */
static enum error_code advance_stage(struct fitter *fitter, double deadline, struct team *team,
                                     struct error *err)
{
    const struct stage *stage = stages[fitter->stage];
    if (!fitter->begun) {
        fitter->begun = true;
        fitter->units = 0;
        fitter->next_unit = 0;
        if (stage->begin && !stage->begin(fitter))
            return error_no_memory(err);
    }
    if (fitter->next_unit < fitter->units) {
        team_run(team, members_for(fitter, team), run_units, &(struct shift){fitter, deadline});
        return fitter->out_of_memory ? error_no_memory(err) : ERR_NONE;
    }
    if (stage->finish && stage->finish(fitter, err))
        return err->code;
    discard_scratch(fitter);
    fitter->stage++;
    fitter->begun = false;
    return ERR_NONE;
}

enum error_code fitter_advance(struct fitter *fitter, double deadline, struct team *team,
                               struct features **features, struct error *err)
{
    *features = NULL;
    while (fitter->stage < COUNT(stages)) {
        if (advance_stage(fitter, deadline, team, err))
            return err->code;
        if (fitter->stage < COUNT(stages) && clock_seconds() >= deadline)
            return ERR_NONE;
    }
    *features = features_retain(fitter->features);
    return ERR_NONE;
}

enum error_code fitter_create(const struct feature_config *config,
                              const struct feature_source *source, uint64_t seed,
                              struct fitter **fitter, struct error *err)
{
    struct features *features = calloc(1, sizeof *features);
    *fitter = features ? calloc(1, sizeof **fitter) : NULL;
    if (!*fitter) {
        free(features);
        return error_no_memory(err);
    }
    atomic_init(&features->references, 1);
    (*fitter)->config = config;
    (*fitter)->source = *source;
    (*fitter)->seed = seed;
    (*fitter)->features = features;
    return ERR_NONE;
}

void fitter_free(struct fitter *fitter)
{
    if (!fitter)
        return;
    discard_scratch(fitter);
    for (size_t i = 0; i < SHEETS; i++) {
        binding_free(&fitter->sheets[i].binding);
        splitter_free(fitter->sheets[i].splitter);
        free(fitter->sheets[i].sides);
        free(fitter->sheets[i].folds);
        free(fitter->sheets[i].first_rows);
    }
    free(fitter->sample);
    draft_free(&fitter->draft);
    features_release(fitter->features);
    free(fitter);
}
