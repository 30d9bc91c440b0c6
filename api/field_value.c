#include "api/field_value.h"

#include "api/value.h"
#include "api/write.h"

#include <stdlib.h>
#include <string.h>

static json_t *number_or_string(const char *text)
{
    double number;
    return value_parse_number(text, &number) ? json_real(number) : json_string(text);
}

static json_t *list_of_text(const struct job_field *field, const char *text,
                            const struct table *table)
{
    size_t column;
    struct error unused;
    if (field->kind == FIELD_COLUMNS && table &&
        !table_find_column(table, text, field->path, &column, &unused))
        return json_pack("[s]", text);
    char *copy = strdup(text);
    json_t *list = copy ? json_array() : NULL;
    for (char *rest = copy, *item; (item = value_next_item(&rest));)
        list = json_with_item(list, field->kind == FIELD_COLUMNS ? json_string(item)
                                                                 : number_or_string(item));
    free(copy);
    return list;
}

json_t *field_json_of_text(const struct job_field *field, const char *text,
                           const struct table *table)
{
    bool truth;
    if (field_is_list(field))
        return list_of_text(field, text, table);
    if (field->kind == FIELD_REAL || field->kind == FIELD_INTEGER)
        return number_or_string(text);
    if (field->kind == FIELD_BOOLEAN && value_parse_boolean(text, &truth))
        return json_boolean(truth);
    return json_string(text);
}

static enum error_code refuse_type(const char *path, const char *expected, const json_t *value,
                                   struct error *err)
{
    struct bytes got = {0};
    json_write(&got, value);
    if (got.failed)
        error_no_memory(err);
    else
        error_set(err, ERR_WRONG_TYPE, path, "%s: expected %s, got %.*s", path, expected,
                  (int)size_min(got.size, 64), got.data);
    bytes_free(&got);
    return err->code;
}

static void store_number(const struct job_field *field, void *place, double number)
{
    switch (field->storage) {
    case STORED_DOUBLE:
        *(double *)place = number;
        break;
    case STORED_U64:
        *(uint64_t *)place = (uint64_t)number;
        break;
    case STORED_U32:
        *(uint32_t *)place = (uint32_t)number;
        break;
    case STORED_BOOL:
        *(bool *)place = number != 0;
        break;
    }
}

static double load_number(const struct job_field *field, const void *place)
{
    switch (field->storage) {
    case STORED_U64:
        return (double)*(const uint64_t *)place;
    case STORED_U32:
        return *(const uint32_t *)place;
    case STORED_BOOL:
        return *(const bool *)place;
    case STORED_DOUBLE:
        break;
    }
    return *(const double *)place;
}

static enum error_code read_number(const struct job_field *field, const char *path,
                                   const json_t *value, double *number, struct error *err)
{
    const char *word = field->zero_word;
    *number = json_number_value(value);
    if (word && json_is_string(value) && strcmp(json_string_value(value), word) == 0)
        return ERR_NONE;
    if (json_is_number(value))
        return field->kind == FIELD_REAL ? range_check(&field->range, *number, path, err)
                                         : value_check_whole(&field->range, *number, path, err);
    char expected[128];
    text_format(expected, sizeof expected, "a %snumber %s%s%s%s",
                field->kind == FIELD_REAL ? "" : "whole ", field->range.text, word ? " or \"" : "",
                word ? word : "", word ? "\"" : "");
    return refuse_type(path, expected, value, err);
}

static enum error_code set_name(const struct job_field *field, const char *path,
                                const json_t *value, void *place, struct error *err)
{
    const char *name = json_string_value(value);
    size_t index;
    if (!name)
        return refuse_type(path, "a name", value, err);
    if (field->kind == FIELD_CHOICE ? value_find_choice(field->choices, name, path, &index, err)
                                    : variant_find(field->table, name, path, &index, err))
        return err->code;
    if (field->kind == FIELD_SETTINGS)
        *(struct settings *)place = settings_default(field->table, index);
    else
        store_number(field, place, (double)index);
    return ERR_NONE;
}

static enum error_code set_text(const struct job_field *field, const char *path,
                                const json_t *value, char **place, struct error *err)
{
    struct bytes text = {0};
    size_t length = json_string_length(value);
    if (field->kind == FIELD_LABEL && (json_is_number(value) || json_is_boolean(value)))
        json_write(&text, value);
    else if (!json_is_string(value) || (!length && !field->max_bytes))
        return refuse_type(path, field->max_bytes ? "text" : "a name", value, err);
    else if (field->max_bytes && length > field->max_bytes)
        return error_set(err, ERR_OUT_OF_RANGE, path, "%s: expected at most %zu bytes, got %zu",
                         path, field->max_bytes, length);
    else
        write_text(&text, json_string_value(value));
    bytes_put(&text, "", 1);
    *place = text.data;
    return text.failed ? error_no_memory(err) : ERR_NONE;
}

/* A lone value is a list of one. */
static size_t list_size(const json_t *list)
{
    return json_is_array(list) ? json_array_size(list) : 1;
}

static const json_t *list_item(const json_t *list, size_t index)
{
    return json_is_array(list) ? json_array_get(list, index) : list;
}

static enum error_code set_integers(const struct job_field *field, const char *path,
                                    const json_t *list, char *request, struct error *err)
{
    static const struct range stored = BETWEEN(0, 4294967295);
    uint32_t *items = (uint32_t *)(request + field->offset);
    size_t count = list_size(list);
    if (count < field->min_items || count > field->max_items)
        return error_set(err, ERR_OUT_OF_RANGE, path, "%s: expected %zu to %zu numbers, got %zu",
                         path, field->min_items, field->max_items, count);
    memset(items, 0, field->max_items * sizeof *items);
    for (size_t i = 0; i < count; i++) {
        double number;
        if (read_number(field, path, list_item(list, i), &number, err) ||
            value_check_whole(&stored, number, path, err))
            return err->code;
        items[i] = (uint32_t)number;
    }
    *(size_t *)(request + field->count_offset) = count;
    return ERR_NONE;
}

static enum error_code set_columns(const struct job_field *field, const char *path,
                                   const json_t *list, struct names *names, struct error *err)
{
    size_t count = list_size(list);
    if (count < field->min_items)
        return error_set(err, ERR_INVALID, path, "%s names no column; name one or leave it out",
                         path);
    if (count && !(names->items = calloc(count, sizeof *names->items)))
        return error_no_memory(err);
    while (names->count < count) {
        size_t i = names->count++;
        if (set_text(field, path, list_item(list, i), &names->items[i], err))
            return err->code;
    }
    return ERR_NONE;
}

enum error_code field_set(const struct job_field *field, const char *path, const json_t *value,
                          struct job_request *request, struct error *err)
{
    void *place = (char *)request + field->offset;
    double number = json_is_true(value);
    switch (field->kind) {
    case FIELD_CHOICE:
    case FIELD_VARIANT:
    case FIELD_SETTINGS:
        return set_name(field, path, value, place, err);
    case FIELD_TEXT:
    case FIELD_LABEL:
        return set_text(field, path, value, place, err);
    case FIELD_INTEGERS:
        return set_integers(field, path, value, (char *)request, err);
    case FIELD_COLUMNS:
        return set_columns(field, path, value, place, err);
    case FIELD_BOOLEAN:
        if (!json_is_boolean(value))
            return refuse_type(path, "true or false", value, err);
        break;
    case FIELD_REAL:
    case FIELD_INTEGER:
        if (read_number(field, path, value, &number, err))
            return err->code;
        break;
    }
    store_number(field, place, number);
    return ERR_NONE;
}

static json_t *get_integers(const struct job_field *field, const char *request)
{
    const uint32_t *items = (const uint32_t *)(request + field->offset);
    json_t *list = json_array();
    for (size_t i = 0; i < *(const size_t *)(request + field->count_offset); i++)
        list = json_with_item(list, json_integer(items[i]));
    return list;
}

static json_t *get_columns(const struct job_field *field, const struct names *names)
{
    if (names->count < field->min_items)
        return json_null();
    json_t *list = json_array();
    for (size_t i = 0; i < names->count; i++)
        list = json_with_item(list, json_string(names->items[i]));
    return list;
}

static json_t *get_number(const struct job_field *field, double number)
{
    if (number == 0 && field->zero_is_null)
        return json_null();
    if (number == 0 && field->zero_word)
        return json_string(field->zero_word);
    if (field->kind == FIELD_CHOICE)
        return json_string(field->choices[(size_t)number]);
    if (field->kind == FIELD_BOOLEAN)
        return json_boolean(number != 0);
    return field->kind == FIELD_REAL ? json_real(number) : json_integer((json_int_t)number);
}

/* An index past the table, such as LOSS_BY_TASK, is a choice still to be made. */
static json_t *get_variant(const struct job_field *field, size_t index)
{
    const struct variant *variant = field->table(index);
    return variant ? json_string(variant->name) : json_null();
}

json_t *field_get(const struct job_field *field, const struct job_request *request)
{
    const void *place = (const char *)request + field->offset;
    switch (field->kind) {
    case FIELD_VARIANT:
        return get_variant(field, *(const size_t *)place);
    case FIELD_SETTINGS:
        return get_variant(field, ((const struct settings *)place)->index);
    case FIELD_TEXT:
    case FIELD_LABEL:
        return json_pack("s?", *(char *const *)place);
    case FIELD_INTEGERS:
        return get_integers(field, (const char *)request);
    case FIELD_COLUMNS:
        return get_columns(field, place);
    case FIELD_REAL:
    case FIELD_INTEGER:
    case FIELD_BOOLEAN:
    case FIELD_CHOICE:
        break;
    }
    return get_number(field, load_number(field, place));
}
