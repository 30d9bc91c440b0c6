#include "core/features/census.h"
#include "core/features/draft.h"
#include "core/features/folds.h"

#include <math.h>
#include <stdlib.h>

enum { MIN_ORDERED_ROWS = 20 };

static enum error_code check_folds(const struct feature_config *config,
                                   const struct feature_source *source, struct error *err)
{
    if (config->validation_folds < 2 || config->validation_folds > MAX_FOLDS)
        return error_set(err, ERR_OUT_OF_RANGE, "validation.folds",
                         "validation.folds: expected from 2 to %d, got %u", MAX_FOLDS,
                         config->validation_folds);
    if (source->validation)
        return error_set(err, ERR_INVALID, "validation.folds",
                         "validation.folds: give either folds or a validation dataset");
    if (config->validation_time)
        return error_set(err, ERR_INVALID, "validation.time",
                         "validation.time: folds would train on later rows than they validate on; "
                         "give validation.fraction in place of folds");
    return ERR_NONE;
}

static enum error_code check_validation(const struct feature_config *config,
                                        const struct feature_source *source, struct error *err)
{
    if (config->validation_folds)
        return check_folds(config, source, err);
    const char *field = config->validation_time ? "validation.time" : "validation.group";
    if ((config->validation_time || config->validation_group) &&
        (source->validation || config->validation_fraction == 0))
        return error_set(err, ERR_INVALID, field,
                         "%s: it chooses which rows to hold out, so it needs a fraction above 0 "
                         "and no validation dataset",
                         field);
    return ERR_NONE;
}

static enum error_code count_rows(const struct draft *draft, const struct table *table,
                                  const char *field, struct census *census, struct error *err)
{
    struct binding binding;
    enum error_code code =
        binding_create(&binding, draft->encoding, table, BIND_WITH_TARGET, field, err);
    if (!code)
        code = census_take(census, &binding, field, err);
    binding_free(&binding);
    return code;
}

static enum error_code check_rows(const struct draft *draft, const struct feature_source *source,
                                  size_t *kept, struct error *err)
{
    struct census census;
    if (count_rows(draft, source->table, "target", &census, err))
        return err->code;
    *kept = census.kept;
    if (encoding_classes(draft->encoding) && !census.varied)
        return error_set(err, ERR_INVALID, "weight",
                         "the rows with a weight above 0 hold one class only, so there is nothing "
                         "to tell apart");
    if (!source->validation)
        return ERR_NONE;
    if (!draft->encoding->names.count && table_read_as(source->validation)->format != TABLE_LIBSVM)
        return error_set(err, ERR_INVALID, "validation.dataset",
                         "validation.dataset: the training rows are LIBSVM, so these must be too");
    if (table_rows(source->validation) >= UINT32_MAX)
        return error_set(err, ERR_BAD_TABLE, "validation.dataset",
                         "validation.dataset: it has over 4 billion rows");
    return count_rows(draft, source->validation, "validation.dataset", &census, err);
}

/* Lowers the folds to what the rows can fill, which may be none. */
static enum error_code settle_folds(const struct draft *draft, struct feature_config *config,
                                    const struct table *table, size_t kept, struct notices *notices,
                                    struct error *err)
{
    const size_t wanted = config->validation_folds;
    struct binding binding;
    enum error_code code =
        binding_create(&binding, draft->encoding, table, BIND_WITH_TARGET, "target", err);
    size_t folds = code ? 0 : folds_possible(&binding, draft->group, kept, wanted);
    binding_free(&binding);
    if (code)
        return code;
    if (folds < 2 && draft->group != NO_COLUMN)
        return error_set(err, ERR_INVALID, "validation.group",
                         "validation.group: the usable rows are all of one group, which cannot be "
                         "in two folds");
    if (folds < 2)
        notice_no_validation("", kept, notices);
    else if (folds < wanted)
        notices_add(notices, "folds_lowered", NULL,
                    "there are too few rows%s for %zu folds, so there are %zu",
                    draft->group == NO_COLUMN ? "" : " or groups", wanted, folds);
    config->validation_folds = folds < 2 ? 0 : (uint32_t)folds;
    config->validation_fraction = 0;
    return ERR_NONE;
}

static bool is_ordered(const struct table *table, size_t position)
{
    bool rising = true;
    bool falling = true;
    double previous = NAN;
    for (size_t b = 0; (rising || falling) && b * BLOCK_ROWS < table_rows(table); b++) {
        struct row_block block = block_at(b, table_rows(table));
        double dates[BLOCK_ROWS];
        table_numbers(table, position, block.first, block.count, dates);
        for (size_t i = 0; i < block.count; i++) {
            rising &= !(dates[i] < previous);
            falling &= !(dates[i] > previous);
            previous = isnan(dates[i]) ? previous : dates[i];
        }
    }
    return rising || falling;
}

static void notice_date_order(const struct table *table, struct notices *notices)
{
    const char *first = NULL;
    for (size_t i = 0; i < table_columns(table); i++) {
        const struct column *column = table_column(table, i);
        if (column->type == COLUMN_DATE && column->distinct > 1 &&
            table_rows(table) - column->missing >= MIN_ORDERED_ROWS &&
            (!first || strcmp(column->name, first) < 0) && is_ordered(table, i))
            first = column->name;
    }
    if (first)
        notices_add(notices, "random_split_in_time", first,
                    "the rows are in date order but are split at random, which flatters a model "
                    "that is to forecast; validation.time=%.64s holds out the latest rows",
                    first);
}

static bool replace(char **text, const char *with)
{
    char *copy = strdup(with);
    if (!copy)
        return false;
    free(*text);
    *text = copy;
    return true;
}

/* The draft has found every one of these names. */
static bool respell(const struct table *table, char **name)
{
    struct error unused;
    size_t position;
    uint32_t index;
    if (!*name || names_feature(table, *name, &index) ||
        table_find_column(table, *name, NULL, &position, &unused))
        return true;
    return replace(name, table_column(table, position)->name);
}

static bool fill_in(struct feature_config *config, const struct encoding *encoding,
                    const struct table *table)
{
    const struct encoded_target *target = &encoding->target;
    config->task = target->labels.count ? TASK_CLASSIFICATION : TASK_REGRESSION;
    bool room = respell(table, &config->target) && respell(table, &config->weight) &&
                respell(table, &config->validation_time) &&
                respell(table, &config->validation_group);
    for (size_t i = 0; room && i < config->features.count; i++)
        room = respell(table, &config->features.items[i]);
    for (size_t i = 0; room && i < config->ignore.count; i++)
        room = respell(table, &config->ignore.items[i]);
    if (room && target->labels.count == 2)
        room = replace(&config->positive, vocabulary_name(&target->labels, target->positive));
    return room;
}

static size_t most_inputs(const struct draft *draft, const struct table *table, size_t max_levels)
{
    size_t inputs = draft->encoding->n_parts;
    for (size_t i = 0; i < table_columns(table); i++) {
        const struct column *column = table_column(table, i);
        if (column->type == COLUMN_CATEGORY &&
            vocabulary_find(&draft->encoding->names, column->name) != NOT_FOUND)
            inputs += size_min(column->n_levels, max_levels + 1) + (column->missing > 0);
    }
    if (draft->only_listed)
        return inputs + draft->listed.count;
    return inputs + size_min(table_sparse_width(table), table_sparse_entries(table));
}

static void outline_inputs(const struct draft *draft, const struct table *table,
                           struct feature_outline *outline)
{
    const struct encoding *encoding = draft->encoding;
    size_t features = draft->only_listed ? draft->listed.count : table_sparse_width(table);
    size_t entries = table_sparse_entries(table);
    /* A LIBSVM feature is dense if over half of the training rows set it. */
    size_t dense_features = size_min(features, 2 * entries / outline->train_rows);
    outline->dense_inputs = encoding->n_parts + dense_features;
    outline->number_inputs = dense_features;
    outline->entries_per_row = size_min(features, divide_up(entries, table_rows(table)));
    for (size_t i = 0; i < encoding->n_parts; i++)
        outline->number_inputs += encoding_input_is_number(encoding, i);
    for (size_t i = 0; i < encoding->names.count; i++)
        outline->entries_per_row += encoding->columns[i].type == COLUMN_CATEGORY;
}

static enum error_code resolve(struct draft *draft, struct feature_config *config,
                               const struct feature_source *source, struct feature_outline *outline,
                               struct notices *notices, struct error *err)
{
    size_t kept = 0;
    if (check_validation(config, source, err) ||
        draft_create(draft, config, source->table, notices, err) ||
        check_rows(draft, source, &kept, err) ||
        (config->validation_folds &&
         settle_folds(draft, config, source->table, kept, notices, err)))
        return err->code;
    double fraction = source->validation ? 0 : config->validation_fraction;
    bool at_random = draft->time == NO_COLUMN && draft->group == NO_COLUMN;
    size_t held = at_random ? split_quota(kept, fraction, encoding_classes(draft->encoding)) : 0;
    if (held || (at_random && config->validation_folds))
        notice_date_order(source->table, notices);
    *outline = (struct feature_outline){
        .rows = kept,
        .train_rows = kept - held,
        .inputs = most_inputs(draft, source->table, config->max_levels),
        .outputs = encoding_outputs(draft->encoding),
    };
    outline_inputs(draft, source->table, outline);
    if (notices->failed || !fill_in(config, draft->encoding, source->table))
        return error_no_memory(err);
    return ERR_NONE;
}

enum error_code features_resolve(struct feature_config *config, const struct feature_source *source,
                                 struct feature_outline *outline, struct notices *notices,
                                 struct error *err)
{
    struct draft draft = {0};
    enum error_code code = resolve(&draft, config, source, outline, notices, err);
    draft_free(&draft);
    return code;
}
