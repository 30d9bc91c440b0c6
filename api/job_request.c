/*
 * JSON and forms are both brought to one flat object, keyed by dotted path, and that is read
 * against the field table. Names come first, because they decide which params there are.
 */
#include "api/job_request.h"

#include "api/field_value.h"
#include "api/value.h"

#include <stdlib.h>
#include <string.h>

struct reading {
    json_t *given;     /* path -> value; from a form, path -> array of each part's text */
    json_t *inherited; /* path -> value, for what is not given; may be NULL */
    bool from_form;
    const struct table *table; /* may be NULL */
    struct job_request *request;
    struct job_fields fields;
    const char *set_by[MAX_JOB_FIELDS]; /* the path that gave each field its value */
};

void job_request_free(struct job_request *request)
{
    free(request->dataset);
    free(request->validation_dataset);
    free(request->name);
    free(request->from);
    train_config_free(&request->config);
    *request = (struct job_request){0};
}

/* The parts of a list are joined into one. */
static enum error_code value_of_parts(const struct reading *reading, const struct job_field *field,
                                      const char *path, const json_t *parts, json_t **value,
                                      struct error *err)
{
    if (!field_is_list(field) && json_array_size(parts) > 1)
        return value_refuse_repeat(path, err);
    for (size_t i = 0; i < json_array_size(parts); i++) {
        const char *text = json_string_value(json_array_get(parts, i));
        if (!*text)
            return value_refuse_empty(path, err);
        json_t *part = field_json_of_text(field, text, reading->table);
        bool joined = part && (!*value || json_array_extend(*value, part) == 0);
        if (*value)
            json_decref(part);
        else
            *value = part;
        if (!joined)
            return error_no_memory(err);
    }
    return ERR_NONE;
}

static enum error_code read_field(struct reading *reading, const struct job_field *field,
                                  const char *path, const json_t *given, struct error *err)
{
    const char **set_by = &reading->set_by[field - reading->fields.items];
    /* Null leaves a field out, but it is also how a config shows that one is off. */
    if (!json_is_null(given) || field->zero_is_null)
        reading->request->config.open &= ~field->settles;
    if (json_is_null(given))
        return ERR_NONE;
    if (*set_by)
        return value_refuse_repeat(field->path, err);
    *set_by = path;
    if (!reading->from_form)
        return field_set(field, path, given, reading->request, err);
    json_t *value = NULL;
    enum error_code code = value_of_parts(reading, field, path, given, &value, err);
    if (!code)
        code = field_set(field, path, value, reading->request, err);
    json_decref(value);
    return code;
}

static enum error_code refuse_path(const struct reading *reading, const char *path,
                                   struct error *err)
{
    static const char *const in_url[] = {"wait", "format", "types", "every"};
    for (size_t i = 0; i < COUNT(in_url); i++) {
        if (strcmp(path, in_url[i]) == 0)
            return error_set(err, ERR_UNKNOWN_FIELD, path,
                             "unknown field \"%s\"; an option of the answer goes in the URL, as "
                             "?%s=, and a dataset option starts with \"data.\"",
                             path, path);
    }
    for (size_t i = 0; reading->from_form && read_option_at(i); i++) {
        const char *option = read_option_at(i)->name;
        if (strncmp(option, path, strcspn(option, ".") + 1) == 0)
            return error_set(err, ERR_UNKNOWN_FIELD, path,
                             "unknown field \"%.64s\"; did you mean the dataset option "
                             "\"data.%.64s\"?",
                             path, path);
    }
    return job_fields_refuse(&reading->fields, path, err);
}

/* Under any of its names, and even as null. */
static bool is_given(const struct reading *reading, const struct job_field *field)
{
    const char *path;
    json_t *value;
    json_object_foreach(reading->given, path, value)
    {
        if (job_fields_find(&reading->fields, path) == field)
            return true;
    }
    return false;
}

/* Another optimizer or schedule than the inherited one starts from its own defaults. */
static bool has_new_owner(const struct reading *reading, const struct job_field *param)
{
    const struct job_field *owner = param;
    while (owner > reading->fields.items && owner->kind != FIELD_SETTINGS)
        owner--;
    if (owner == param || owner->kind != FIELD_SETTINGS ||
        strncmp(owner->path, param->path, (size_t)(field_leaf(owner) - owner->path)) != 0)
        return false;
    const struct settings *chosen = (const void *)((const char *)reading->request + owner->offset);
    const char *inherited = json_string_value(json_object_get(reading->inherited, owner->path));
    return !inherited || strcmp(inherited, owner->table(chosen->index)->name) != 0;
}

static enum error_code inherit(struct reading *reading, bool names, struct error *err)
{
    const char *path;
    json_t *value;
    json_object_foreach(reading->inherited, path, value)
    {
        const struct job_field *field = job_fields_find(&reading->fields, path);
        if (field && names == (field->kind == FIELD_SETTINGS) && !json_is_null(value) &&
            !is_given(reading, field) && !has_new_owner(reading, field) &&
            field_set(field, path, value, reading->request, err))
            return err->code;
    }
    return ERR_NONE;
}

static enum error_code read_pass(struct reading *reading, bool names, struct error *err)
{
    const char *path;
    json_t *given;
    job_fields_of(reading->request, &reading->fields);
    memset(reading->set_by, 0, sizeof reading->set_by);
    json_object_foreach(reading->given, path, given)
    {
        const struct job_field *field = job_fields_find(&reading->fields, path);
        if (!field && !names)
            return refuse_path(reading, path, err);
        if (field && names == (field->kind == FIELD_SETTINGS) &&
            read_field(reading, field, path, given, err))
            return err->code;
    }
    return inherit(reading, names, err);
}

static bool applies(const struct job_field *field, const struct job_request *request)
{
    return !field->condition || field->condition->holds(request);
}

static enum error_code check_together(const struct reading *reading, struct error *err)
{
    for (size_t i = 0; i < reading->fields.count; i++) {
        const struct job_field *field = &reading->fields.items[i];
        const char *path = reading->set_by[i];
        if (!path && field->required && (!reading->inherited || is_given(reading, field)))
            return error_set(err, ERR_MISSING_FIELD, field->path, "%s is required. %s", field->path,
                             field->summary);
        if (path && !applies(field, reading->request))
            return error_set(err, ERR_INVALID, path, "%s applies only %s", path,
                             field->condition->text);
    }
    return ERR_NONE;
}

/* A job that names any part of these knows what it wants, and gets nothing that it did not ask for.
 */
static bool is_textbook(const struct job_field *field)
{
    static const char *const groups[] = {"model.", "optimizer.", "schedule.", "batch_size"};
    for (size_t i = 0; i < COUNT(groups); i++)
        if (strncmp(field->path, groups[i], strlen(groups[i])) == 0)
            return true;
    return false;
}

static enum error_code choose_preset(struct reading *reading, struct error *err)
{
    struct job_request *request = reading->request;
    const char *path;
    json_t *given;
    if (reading->inherited)
        return ERR_NONE; /* it leaves nothing open */
    job_fields_of(request, &reading->fields);
    request->preset = PRESET_RECIPE;
    json_object_foreach(reading->given, path, given)
    {
        const struct job_field *field = job_fields_find(&reading->fields, path);
        /* The params of other optimizers and schedules are not among the fields yet. */
        if (!json_is_null(given) && (!field || is_textbook(field)))
            request->preset = PRESET_TEXTBOOK;
    }
    given = json_object_get(reading->given, "preset");
    if (given &&
        read_field(reading, job_fields_find(&reading->fields, "preset"), "preset", given, err))
        return err->code;
    if (request->preset == PRESET_RECIPE)
        request->config = recipe_config();
    return ERR_NONE;
}

/* The recipe's settings are for its own optimizer; another keeps its defaults. */
static enum error_code read_names(struct reading *reading, struct error *err)
{
    struct train_config *config = &reading->request->config;
    const struct settings preset = config->optimizer;
    if (read_pass(reading, true, err))
        return err->code;
    if (config->optimizer.index == preset.index)
        config->optimizer = preset;
    return ERR_NONE;
}

/* Releases `given`, and the request too if `code` or the reading is a failure. */
static enum error_code finish_reading(struct reading *reading, enum error_code code,
                                      struct error *err)
{
    if (!code && (choose_preset(reading, err) || read_names(reading, err) ||
                  read_pass(reading, false, err) || check_together(reading, err)))
        code = err->code;
    json_decref(reading->given);
    json_decref(reading->inherited);
    if (code)
        job_request_free(reading->request);
    return code;
}

static enum error_code add_given(json_t *given, const char *path, json_t *value, struct error *err)
{
    if (json_object_get(given, path))
        return value_refuse_repeat(path, err);
    return json_object_set(given, path, value) == 0 ? ERR_NONE : error_no_memory(err);
}

static enum error_code add_group(json_t *given, const struct job_field *first, const char *name,
                                 json_t *group, struct error *err)
{
    const char *key;
    json_t *value;
    /* An empty object asks for the defaults, and what is off by default has none. */
    if (first->zero_is_null && !json_object_size(group))
        return error_set(err, ERR_MISSING_FIELD, first->path, "%s needs its %s", name,
                         field_leaf(first));
    json_object_foreach(group, key, value)
    {
        char path[sizeof err->field];
        text_format(path, sizeof path, "%s.%s", name, key);
        if (add_given(given, path, value, err))
            return err->code;
    }
    return ERR_NONE;
}

static enum error_code flatten_json(struct reading *reading, const json_t *json, json_t **flat,
                                    struct error *err)
{
    const char *key;
    json_t *value;
    if (!json_is_object(json))
        return error_set(err, ERR_WRONG_TYPE, NULL,
                         "a job is a JSON object, such as {\"dataset\": ID, \"target\": COLUMN}");
    if (!(*flat = json_object()))
        return error_no_memory(err);
    job_fields_of(reading->request, &reading->fields);
    json_object_foreach((json_t *)json, key, value)
    {
        const struct job_field *field = job_fields_find(&reading->fields, key);
        bool group = field && strcmp(field->path, key) != 0 && json_is_object(value);
        if (group ? add_group(*flat, field, key, value, err) : add_given(*flat, key, value, err))
            return err->code;
    }
    return ERR_NONE;
}

/* The `from` that was given may be an alias, and the inherited one is the id. */
static enum error_code take_inherited(struct reading *reading, const json_t *inherited,
                                      struct error *err)
{
    if (!inherited)
        return ERR_NONE;
    json_object_del(reading->given, "from");
    return flatten_json(reading, inherited, &reading->inherited, err);
}

enum error_code job_request_inherit_json(const json_t *inherited, const json_t *json,
                                         struct job_request *request, struct error *err)
{
    *request = job_request_default();
    struct reading reading = {.request = request};
    enum error_code code = flatten_json(&reading, json, &reading.given, err);
    return finish_reading(&reading, code ? code : take_inherited(&reading, inherited, err), err);
}

enum error_code job_request_from_json(const json_t *json, struct job_request *request,
                                      struct error *err)
{
    return job_request_inherit_json(NULL, json, request, err);
}

static json_t *with_part(json_t *given, const char *name, const char *text)
{
    json_t *parts = json_object_get(given, name);
    parts = parts ? json_incref(parts) : json_array();
    return json_with(given, name, json_with_item(parts, json_string(text)));
}

enum error_code job_request_inherit_form(const json_t *inherited, const struct form *form,
                                         const char *dataset, const struct table *table,
                                         struct job_request *request, struct error *err)
{
    *request = job_request_default();
    json_t *given = json_object();
    for (size_t i = 0; i < form->count; i++) {
        const struct form_part *part = &form->parts[i];
        if (strcmp(part->name, "data") != 0 && strncmp(part->name, "data.", strlen("data.")) != 0)
            given = with_part(given, part->name, part->value);
    }
    enum error_code code = ERR_NONE;
    if (dataset && form_get(form, "dataset"))
        code = error_set(err, ERR_INVALID, "dataset",
                         "send a data part or name a dataset, but not both");
    else if (!dataset && !form_get(form, "dataset") && !inherited)
        code = error_set(err, ERR_MISSING_FIELD, "data",
                         "send a table, as in -F data=@table.csv, or name a stored dataset");
    else if (!(given = dataset ? with_part(given, "dataset", dataset) : given))
        code = error_no_memory(err);
    struct reading reading = {
        .given = given, .from_form = true, .table = table, .request = request};
    return finish_reading(&reading, code ? code : take_inherited(&reading, inherited, err), err);
}

enum error_code job_request_from_form(const struct form *form, const char *dataset,
                                      const struct table *table, struct job_request *request,
                                      struct error *err)
{
    return job_request_inherit_form(NULL, form, dataset, table, request, err);
}

/* The fields from `first` on that share its group. */
static json_t *group_json(const struct job_field *first, size_t count,
                          const struct job_request *request)
{
    json_t *group = json_object();
    bool lone = first->shorthand == SHORT_BOTH_WAYS && applies(first, request);
    for (const struct job_field *field = first; field < first + count; field++) {
        if (!applies(field, request))
            continue;
        json_t *value = field_get(field, request);
        lone &= field == first || json_is_null(value);
        group = json_with(group, field_leaf(field), value);
    }
    if (!lone)
        return group;
    json_decref(group);
    return field_get(first, request);
}

json_t *job_request_json(const struct job_request *request)
{
    struct job_fields fields;
    job_fields_of(request, &fields);
    json_t *json = json_object();
    for (size_t i = 0, count; i < fields.count; i += count) {
        const struct job_field *field = &fields.items[i];
        struct field_group group = job_fields_group(&fields, i);
        count = group.count;
        json = json_with(json, group.name,
                         field->shorthand ? group_json(field, count, request)
                                          : field_get(field, request));
    }
    return json;
}
