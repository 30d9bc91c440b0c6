#include "core/features/binding.h"

#include "core/base/text.h"

#include <math.h>
#include <stdlib.h>

enum error_code require_settled(const struct column *column, const char *field, struct error *err)
{
    if (!column->unsettled)
        return ERR_NONE;
    error_set(err, ERR_INVALID, field,
              "the dates in column \"%.64s\" could be day first or month first; read the table "
              "with date_order=dmy or date_order=mdy (data.date_order when training or predicting "
              "from a file)",
              column->name);
    return error_locate(err, 0, column->name);
}

enum error_code require_weights(const struct column *column, const char *field, struct error *err)
{
    if (column->type != COLUMN_NUMBER)
        error_set(err, ERR_WRONG_TYPE, field, "weights are numbers, but \"%.64s\" is a %s column",
                  column->name, column_type_name(column->type));
    else if (column->min < 0)
        error_set(err, ERR_OUT_OF_RANGE, field,
                  "weights cannot be negative, but column \"%.64s\" holds %g", column->name,
                  column->min);
    else
        return ERR_NONE;
    return error_locate(err, 0, column->name);
}

static enum error_code refuse_absent(const struct binding *binding, const char *name,
                                     const char *field, struct error *err)
{
    const struct encoding *encoding = binding->encoding;
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; i < table_columns(binding->table); i++) {
        const char *other = table_column(binding->table, i)->name;
        if (vocabulary_find(&encoding->names, other) == NOT_FOUND)
            nearest_offer(&nearest, other);
    }
    char advice[128] = "add it, with empty cells where it is unknown";
    if (name == encoding->target.name)
        text_format(advice, sizeof advice, "it is the target to compare with");
    if (nearest.best && nearest.distance <= 2 && nearest.distance < strlen(name) / 2)
        text_format(advice, sizeof advice, "is it \"%.64s\"?", nearest.best);
    error_set(err, ERR_UNKNOWN_COLUMN, field,
              "the model needs the column \"%.64s\", which the table lacks; %s", name, advice);
    return error_locate(err, 0, name);
}

static bool match_levels(struct bound_column *bound, const struct table *table,
                         const struct vocabulary *levels)
{
    size_t count = table_column(table, bound->column)->n_levels;
    bound->numbers = calloc(count + 1, sizeof *bound->numbers);
    bool room = bound->numbers != NULL;
    for (uint32_t level = 0; room && level < count; level++)
        room = vocabulary_match(levels, table_level_name(table, bound->column, level),
                                &bound->numbers[level]);
    return room;
}

static enum error_code bind(const struct binding *binding, struct bound_column *bound,
                            const char *name, enum column_type type,
                            const struct vocabulary *levels, const char *field, struct error *err)
{
    if (bound->column == NO_COLUMN)
        return refuse_absent(binding, name, field, err);
    const struct column *column = table_column(binding->table, bound->column);
    bound->blank = column->missing == table_rows(binding->table);
    if (bound->blank)
        return ERR_NONE;
    if (column->type != type) {
        error_set(err, ERR_WRONG_TYPE, field,
                  "column \"%.64s\" was read as a %s, but the model takes it as a %s", name,
                  column_type_name(column->type), column_type_name(type));
        return error_locate(err, 0, name);
    }
    /* A category has no levels until it is fitted. */
    if (type == COLUMN_CATEGORY && levels->count && !match_levels(bound, binding->table, levels))
        return error_no_memory(err);
    return require_settled(column, field ? field : "data.date_order", err);
}

/* By exact name: reading with the encoding's hints gave each column the training table's. */
static void find_columns(struct binding *binding, enum binding_use use)
{
    const struct encoding *encoding = binding->encoding;
    for (size_t i = 0; i < encoding->names.count; i++)
        binding->columns[i].column = NO_COLUMN;
    for (size_t i = 0; i < table_columns(binding->table); i++) {
        const struct column *column = table_column(binding->table, i);
        uint32_t number = vocabulary_find(&encoding->names, column->name);
        if (number != NOT_FOUND)
            binding->columns[number].column = i;
        if (use != BIND_WITH_TARGET)
            continue;
        if (strcmp(column->name, encoding->target.name) == 0)
            binding->target.column = i;
        if (encoding->weight && strcmp(column->name, encoding->weight) == 0 &&
            column->missing < table_rows(binding->table))
            binding->weight = i;
    }
}

enum error_code binding_create(struct binding *binding, const struct encoding *encoding,
                               const struct table *table, enum binding_use use, const char *field,
                               struct error *err)
{
    *binding = (struct binding){encoding, table, .target.column = NO_COLUMN, .weight = NO_COLUMN};
    if (encoding->n_features && table_read_as(table)->format != TABLE_LIBSVM)
        return error_set(err, ERR_INVALID, field,
                         "the model was trained on LIBSVM rows; send rows such as \"0 3:1 7:0.5\"");
    binding->columns = calloc(encoding->names.count + 1, sizeof *binding->columns);
    if (!binding->columns)
        return error_no_memory(err);
    find_columns(binding, use);
    for (size_t i = 0; i < encoding->names.count; i++)
        if (bind(binding, &binding->columns[i], vocabulary_name(&encoding->names, i),
                 encoding->columns[i].type, &encoding->columns[i].levels, field, err))
            return err->code;
    if (use != BIND_WITH_TARGET)
        return ERR_NONE;
    const struct encoded_target *target = &encoding->target;
    if (bind(binding, &binding->target, target->name, target->type, &target->labels, field, err))
        return err->code;
    if (binding->weight == NO_COLUMN)
        return ERR_NONE;
    return require_weights(table_column(table, binding->weight), field, err);
}

void binding_free(struct binding *binding)
{
    for (size_t i = 0; binding->columns && i < binding->encoding->names.count; i++)
        free(binding->columns[i].numbers);
    free(binding->columns);
    free(binding->target.numbers);
    *binding = (struct binding){0};
}

size_t binding_entries_per_row(const struct binding *binding)
{
    const struct table *table = binding->table;
    size_t entries = divide_up(table_sparse_entries(table), size_max(table_rows(table), 1));
    for (size_t i = 0; i < binding->encoding->names.count; i++)
        entries += binding->encoding->columns[i].type == COLUMN_CATEGORY;
    return entries;
}

static void fill(double *out, size_t count, double value)
{
    for (size_t i = 0; i < count; i++)
        out[i] = value;
}

void binding_numbers(const struct binding *binding, size_t column, struct row_block block,
                     double *out)
{
    const struct bound_column *bound = &binding->columns[column];
    if (bound->blank)
        fill(out, block.count, NAN);
    else
        table_numbers(binding->table, bound->column, block.first, block.count, out);
}

void binding_slots(const struct binding *binding, size_t column, struct row_block block,
                   uint32_t *out)
{
    const struct bound_column *bound = &binding->columns[column];
    const struct encoded_column encoded = binding->encoding->columns[column];
    const uint32_t missing = column_missing_slot(&encoded);
    if (bound->blank)
        memset(out, 0xff, block.count * sizeof *out);
    else
        table_levels(binding->table, bound->column, block.first, block.count, out);
    for (size_t i = 0; i < block.count; i++) {
        if (out[i] == LEVEL_MISSING) {
            out[i] = missing;
            continue;
        }
        uint32_t number = bound->numbers ? bound->numbers[out[i]] : NOT_FOUND;
        out[i] = number == NOT_FOUND ? NOT_FOUND : column_slot(&encoded, number);
    }
}

static double class_or_nan(uint32_t number)
{
    return number == NOT_FOUND ? NAN : (double)number;
}

static void read_targets(const struct binding *binding, struct row_block block, double *out)
{
    const struct encoded_target *target = &binding->encoding->target;
    const struct bound_column *bound = &binding->target;
    if (bound->blank) {
        fill(out, block.count, NAN);
    } else if (target->type == COLUMN_CATEGORY) {
        uint32_t levels[BLOCK_ROWS];
        table_levels(binding->table, bound->column, block.first, block.count, levels);
        for (size_t i = 0; i < block.count; i++)
            out[i] = levels[i] == LEVEL_MISSING ? NAN : class_or_nan(bound->numbers[levels[i]]);
    } else {
        table_numbers(binding->table, bound->column, block.first, block.count, out);
        for (size_t i = 0; target->labels.count && i < block.count; i++)
            out[i] = class_or_nan(key_map_get(&target->by_value, key_of_number(out[i])));
    }
}

void binding_labels(const struct binding *binding, struct row_block block, struct labels *labels)
{
    read_targets(binding, block, labels->target);
    if (binding->weight == NO_COLUMN) {
        fill(labels->weight, block.count, binding->encoding->mean_weight);
        return;
    }
    table_numbers(binding->table, binding->weight, block.first, block.count, labels->weight);
    for (size_t i = 0; i < block.count; i++)
        if (!(labels->weight[i] > 0))
            labels->target[i] = NAN;
}
