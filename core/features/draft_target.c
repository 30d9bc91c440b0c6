/* The task, the classes and the positive class. */
#include "core/features/draft.h"

#include "core/base/text.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { AUTO_CLASSES = 10, LABEL_SIZE = 32 };

static enum error_code refuse_target(const struct column *column, const char *field,
                                     const char *fault, struct error *err)
{
    error_set(err, ERR_INVALID, field, "the target \"%.64s\" %s", column->name, fault);
    return error_locate(err, 0, column->name);
}

static enum error_code refuse_classes(const struct column *column, struct error *err)
{
    char fault[128];
    text_format(fault, sizeof fault, "has over %d distinct values, too many to be classes%s",
                MAX_CLASSES, column->type == COLUMN_NUMBER ? "; use task=regression" : "");
    return refuse_target(column, "target", fault, err);
}

static enum error_code check_target(const struct column *column, size_t rows, enum task task,
                                    struct error *err)
{
    size_t present = rows - column->missing;
    if (present == 0)
        return refuse_target(column, "target", "is blank in every row", err);
    if (column->type == COLUMN_DATE)
        return refuse_target(column, "target",
                             "holds dates; predict a number such as a count of days, or read the "
                             "column as a category with the types option",
                             err);
    if (column->type == COLUMN_CATEGORY && task == TASK_REGRESSION)
        return refuse_target(column, "task",
                             "holds text, and regression needs numbers; use task=classification, "
                             "or read the column as numbers with the types option",
                             err);
    if (column->distinct < 2 && task != TASK_REGRESSION)
        return refuse_target(column, "target",
                             "has the same value in every row: one class only, so there is "
                             "nothing to tell apart",
                             err);
    if (column->type == COLUMN_CATEGORY && present >= 50 && column->n_levels > present / 10 * 9)
        return refuse_target(column, "target",
                             "has a new text in nearly every row, so there are no classes to learn",
                             err);
    return column->n_levels > MAX_CLASSES ? refuse_classes(column, err) : ERR_NONE;
}

static bool is_classification(const struct column *column, enum task task, struct notices *notices)
{
    if (task != TASK_AUTO)
        return task == TASK_CLASSIFICATION;
    if (column->type == COLUMN_CATEGORY || column->distinct == 2)
        return true;
    if (!column->whole || column->distinct > AUTO_CLASSES)
        return false;
    notices_add(notices, "task_guessed", column->name,
                "the target \"%.64s\" has only %zu distinct whole numbers, so they are taken as "
                "classes; task=regression predicts a quantity instead",
                column->name, column->distinct);
    return true;
}

static bool add_text_classes(struct encoded_target *target, const struct table *table,
                             size_t column)
{
    size_t count = table_column(table, column)->n_levels;
    struct sorted_name *names = calloc(count, sizeof *names);
    target->classes = calloc(count, sizeof *target->classes);
    for (uint32_t level = 0; names && level < count; level++)
        names[level].name = table_level_name(table, column, level);
    bool room = names && target->classes && sort_names(names, count);
    for (size_t i = 0; room && i < count; i++)
        room = vocabulary_add(&target->labels, names[i].name);
    free(names);
    return room;
}

/* Gathers distinct values into `classes`, and stops at one more than MAX_CLASSES. */
static bool gather_values(const struct table *table, size_t column, struct target_class *classes,
                          size_t most, size_t *count)
{
    struct key_map seen = {0};
    bool room = true;
    for (size_t b = 0; room && seen.count < most && b * BLOCK_ROWS < table_rows(table); b++) {
        struct row_block block = block_at(b, table_rows(table));
        double values[BLOCK_ROWS];
        table_numbers(table, column, block.first, block.count, values);
        for (size_t i = 0; room && seen.count < most && i < block.count; i++) {
            if (isnan(values[i]))
                continue;
            uint32_t number = key_map_number(&seen, key_of_number(values[i]));
            room = number != NOT_FOUND;
            if (room)
                classes[number].value = values[i] + 0.0;
        }
    }
    *count = seen.count;
    key_map_free(&seen);
    return room;
}

static int by_value(const void *a, const void *b)
{
    double left = ((const struct target_class *)a)->value;
    double right = ((const struct target_class *)b)->value;
    return (left > right) - (left < right);
}

/* Text that reads back as `value`, and is a JSON number. */
static void format_label(double value, char label[LABEL_SIZE])
{
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        text_format(label, LABEL_SIZE, "%.*g", digits, value);
        if (strtod(label, NULL) == value)
            return;
    }
}

/* Each class takes the first spelling that the table kept for its value, or else the plainest. */
static bool label_numbers(struct encoded_target *target, const struct table *table, size_t column,
                          size_t count)
{
    const char **written = calloc(count + 1, sizeof *written);
    for (struct spelled_number spelled = {0};
         written && table_next_spelling(table, column, &spelled);) {
        uint32_t number = key_map_get(&target->by_value, key_of_number(spelled.value));
        if (number != NOT_FOUND && !written[number])
            written[number] = spelled.text;
    }
    bool room = written != NULL;
    for (size_t i = 0; room && i < count; i++) {
        char label[LABEL_SIZE];
        format_label(target->classes[i].value, label);
        room = vocabulary_add(&target->labels, written[i] ? written[i] : label);
    }
    free(written);
    return room;
}

static enum error_code add_number_classes(struct encoded_target *target, const struct table *table,
                                          size_t position, struct error *err)
{
    const struct column *column = table_column(table, position);
    size_t most = column->distinct <= DISTINCT_CAP ? column->distinct : MAX_CLASSES + 1;
    size_t count;
    target->classes = calloc(most, sizeof *target->classes);
    if (!target->classes || !gather_values(table, position, target->classes, most, &count))
        return error_no_memory(err);
    if (count > MAX_CLASSES)
        return refuse_classes(column, err);
    qsort(target->classes, count, sizeof *target->classes, by_value);
    for (uint32_t i = 0; i < count; i++)
        if (key_map_add(&target->by_value, key_of_number(target->classes[i].value), i) == NOT_FOUND)
            return error_no_memory(err);
    return label_numbers(target, table, position, count) ? ERR_NONE : error_no_memory(err);
}

static enum error_code choose_positive(struct encoded_target *target, const char *positive,
                                       struct error *err)
{
    target->positive = 1;
    if (!positive)
        return ERR_NONE;
    if (target->labels.count != 2)
        return error_set(
            err, ERR_INVALID, "positive",
            "positive: it names one of two classes, and this job has %zu; leave it out",
            target->labels.count);
    uint32_t number;
    if (!vocabulary_match(&target->labels, positive, &number))
        return error_no_memory(err);
    char *end;
    double value = strtod(positive, &end);
    if (number == NOT_FOUND && end != positive && !*end)
        number = key_map_get(&target->by_value, key_of_number(value));
    if (number == NOT_FOUND)
        return error_set(err, ERR_UNKNOWN_NAME, "positive",
                         "positive: \"%.64s\" is no class; the classes are \"%.64s\" and \"%.64s\"",
                         positive, vocabulary_name(&target->labels, 0),
                         vocabulary_name(&target->labels, 1));
    target->positive = number;
    return ERR_NONE;
}

enum error_code draft_target(struct draft *draft, const struct feature_config *config,
                             const struct table *table, struct notices *notices, struct error *err)
{
    const struct column *column = table_column(table, draft->target);
    struct encoded_target *target = &draft->encoding->target;
    if (check_target(column, table_rows(table), config->task, err))
        return err->code;
    target->name = strdup(column->name);
    target->type = column->type;
    target->form = column->form;
    target->style = column->style;
    target->balanced = config->balance_classes;
    if (!target->name)
        return error_no_memory(err);

    if (!is_classification(column, config->task, notices)) {
        if (config->balance_classes)
            return error_set(err, ERR_INVALID, "class_weight",
                             "class_weight: this job is a regression, which has no classes; leave "
                             "it out, or name a column of row weights as weight");
    } else if (column->type == COLUMN_NUMBER) {
        if (add_number_classes(target, table, draft->target, err))
            return err->code;
    } else if (!add_text_classes(target, table, draft->target)) {
        return error_no_memory(err);
    }
    if (config->balance_classes)
        notices_add(notices, "class_weight", NULL,
                    "balanced class weights shift the probabilities towards the rarer classes, so "
                    "they no longer match how often each class occurs");
    return choose_positive(target, config->positive, err);
}
