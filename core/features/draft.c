#include "core/features/draft.h"

#include <stdlib.h>

static enum error_code find_role(const struct table *table, const char *name, const char *field,
                                 size_t *column, struct error *err)
{
    *column = NO_COLUMN;
    if (!name)
        return ERR_NONE;
    return table_find_column(table, name, field, column, err);
}

static enum error_code refuse_column(const struct column *column, const char *field,
                                     const char *fault, struct error *err)
{
    error_set(err, ERR_INVALID, field, "%s: column \"%.64s\" %s", field, column->name, fault);
    return error_locate(err, 0, column->name);
}

static enum error_code draft_weight(struct draft *draft, const struct table *table,
                                    struct error *err)
{
    if (draft->weight == NO_COLUMN)
        return ERR_NONE;
    const struct column *column = table_column(table, draft->weight);
    if (draft->weight == draft->target)
        return refuse_column(column, "weight", "is the target; name another", err);
    if (column->missing == table_rows(table) || column->max == 0)
        return refuse_column(column, "weight", "gives no row a weight above 0", err);
    if (require_weights(column, "weight", err))
        return err->code;
    draft->encoding->weight = strdup(column->name);
    draft->encoding->weight_style = column->style;
    return draft->encoding->weight ? ERR_NONE : error_no_memory(err);
}

static enum error_code check_split(const struct draft *draft, const struct table *table,
                                   struct error *err)
{
    if (draft->time != NO_COLUMN) {
        const struct column *column = table_column(table, draft->time);
        if (column->type == COLUMN_CATEGORY)
            return refuse_column(column, "validation.time",
                                 "holds text; name a column of dates or numbers", err);
        if (column->distinct < 2)
            return refuse_column(column, "validation.time",
                                 "has fewer than two times, so no rows are the latest", err);
        if (require_settled(column, "date_order", err))
            return err->code;
    }
    if (draft->group == NO_COLUMN)
        return ERR_NONE;
    const struct column *column = table_column(table, draft->group);
    if (draft->group == draft->target)
        return refuse_column(column, "validation.group", "is the target; name another", err);
    if (column->distinct + (column->missing > 0) < 2)
        return refuse_column(column, "validation.group",
                             "has a single group, which cannot be on both sides", err);
    return ERR_NONE;
}

enum error_code draft_create(struct draft *draft, const struct feature_config *config,
                             const struct table *table, struct notices *notices, struct error *err)
{
    if (!config->target)
        return error_set(err, ERR_MISSING_FIELD, "target", "target: name the column to predict");
    if (find_role(table, config->target, "target", &draft->target, err) ||
        find_role(table, config->weight, "weight", &draft->weight, err) ||
        find_role(table, config->validation_time, "validation.time", &draft->time, err) ||
        find_role(table, config->validation_group, "validation.group", &draft->group, err))
        return err->code;
    if (table_rows(table) == 0 || table_rows(table) >= UINT32_MAX)
        return error_set(err, ERR_BAD_TABLE, "dataset",
                         "the table has %zu rows; training takes from 2 to 4 billion",
                         table_rows(table));
    draft->encoding = encoding_create();
    if (!draft->encoding)
        return error_no_memory(err);
    draft->encoding->scale = config->scale;
    if (draft_target(draft, config, table, notices, err) || draft_weight(draft, table, err) ||
        check_split(draft, table, err) || draft_columns(draft, config, table, notices, err))
        return err->code;
    return notices->failed ? error_no_memory(err) : ERR_NONE;
}

void draft_free(struct draft *draft)
{
    encoding_release(draft->encoding);
    key_map_free(&draft->listed);
    key_map_free(&draft->ignored);
    *draft = (struct draft){0};
}

bool draft_uses_feature(const struct draft *draft, uint32_t index)
{
    return draft->only_listed ? key_map_get(&draft->listed, index) != NOT_FOUND
                              : key_map_get(&draft->ignored, index) == NOT_FOUND;
}

bool names_feature(const struct table *table, const char *name, uint32_t *index)
{
    if (strncmp(name, FEATURE_PREFIX, strlen(FEATURE_PREFIX)) != 0)
        return false;
    const char *digits = name + strlen(FEATURE_PREFIX);
    char *end;
    unsigned long long value = strtoull(digits, &end, 10);
    *index = (uint32_t)value;
    return *digits >= '0' && *digits <= '9' && !*end && value < table_sparse_width(table);
}

static int by_key(const void *a, const void *b)
{
    const struct sorted_name *left = a;
    const struct sorted_name *right = b;
    int order = strverscmp(left->key, right->key);
    return order ? order : strcmp(left->name, right->name);
}

bool sort_names(struct sorted_name *names, size_t count)
{
    size_t keyed = 0;
    while (keyed < count && (names[keyed].key = level_key(names[keyed].name)))
        keyed++;
    if (keyed == count)
        qsort(names, count, sizeof *names, by_key);
    for (size_t i = 0; i < keyed; i++)
        free(names[i].key);
    return keyed == count;
}
