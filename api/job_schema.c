#include "api/job_schema.h"

#include "api/field_value.h"

#include <math.h>

static json_t *number_schema(const char *type, const struct range *range)
{
    json_t *schema = json_pack("{ss}", "type", type);
    if (isfinite(range->low))
        schema = json_with(schema, range->low_open ? "exclusiveMinimum" : "minimum",
                           json_real(range->low));
    if (isfinite(range->high))
        schema = json_with(schema, range->high_open ? "exclusiveMaximum" : "maximum",
                           json_real(range->high));
    return schema;
}

static json_t *names_schema(const struct job_field *field)
{
    json_t *names = field->choices ? json_strings(field->choices) : json_array();
    for (size_t i = 0; field->table && field->table(i); i++)
        names = json_with_item(names, json_string(field->table(i)->name));
    return json_pack("{ss so}", "type", "string", "enum", names);
}

static json_t *list_schema(const struct job_field *field, json_t *items)
{
    json_t *schema = json_pack("{ss so sI}", "type", "array", "items", items, "minItems",
                               (json_int_t)field->min_items);
    if (field->max_items)
        schema = json_with(schema, "maxItems", json_integer((json_int_t)field->max_items));
    return schema;
}

static json_t *value_schema(const struct job_field *field)
{
    switch (field->kind) {
    case FIELD_REAL:
        return number_schema("number", &field->range);
    case FIELD_INTEGER:
        if (field->zero_word)
            return json_pack("{s[o{ss}]}", "anyOf", number_schema("integer", &field->range),
                             "const", field->zero_word);
        return number_schema("integer", &field->range);
    case FIELD_BOOLEAN:
        return json_pack("{ss}", "type", "boolean");
    case FIELD_CHOICE:
    case FIELD_VARIANT:
    case FIELD_SETTINGS:
        return names_schema(field);
    case FIELD_INTEGERS:
        return list_schema(field, number_schema("integer", &field->range));
    case FIELD_COLUMNS:
        return list_schema(field, json_pack("{ss}", "type", "string"));
    case FIELD_LABEL:
        return json_pack("{s[sss]}", "type", "string", "number", "boolean");
    case FIELD_TEXT:
        break;
    }
    return json_pack("{ss}", "type", "string");
}

static json_t *described(json_t *schema, const struct job_field *field,
                         const struct job_request *defaults)
{
    json_t *fallback = field_get(field, defaults);
    if (!json_is_null(fallback))
        schema = json_with(schema, "default", fallback);
    return json_with(schema, "description", json_string(field->summary ? field->summary : ""));
}

/* In JSON, null asks for the default. */
static json_t *member_schema(const struct job_field *field, const struct job_request *defaults)
{
    json_t *schema = value_schema(field);
    if (!field->required)
        schema = json_pack("{s[o{ss}]}", "anyOf", schema, "type", "null");
    return described(schema, field, defaults);
}

static json_t *closed_object(json_t *properties)
{
    return json_pack("{ss so sb}", "type", "object", "properties", properties,
                     "additionalProperties", false);
}

/* The fields of the default job, with one variant chosen. */
struct choice {
    struct job_request request;
    struct job_fields fields;
    const struct job_field *owner; /* its params follow it */
    size_t n_params;
};

static void choose(variant_table *table, size_t index, struct choice *choice)
{
    choice->request = job_request_default();
    struct train_config *config = &choice->request.config;
    *(table == optimizer_variant ? &config->optimizer : &config->schedule) =
        settings_default(table, index);
    job_fields_of(&choice->request, &choice->fields);
    for (choice->owner = choice->fields.items; choice->owner->table != table;)
        choice->owner++;
    choice->n_params = table(index)->n_params;
}

json_t *job_schema_params(variant_table *table, size_t index)
{
    struct choice choice;
    choose(table, index, &choice);
    json_t *params = json_object();
    for (size_t i = 1; i <= choice.n_params; i++) {
        const struct job_field *field = choice.owner + i;
        params = json_with(params, field_leaf(field),
                           described(value_schema(field), field, &choice.request));
    }
    return params;
}

static json_t *members_schema(const struct job_field *first, size_t count,
                              const struct job_request *defaults)
{
    json_t *properties = json_object();
    for (const struct job_field *field = first; field < first + count; field++)
        properties = json_with(properties, field_leaf(field), member_schema(field, defaults));
    return properties;
}

static json_t *variant_schema(const struct job_field *owner, size_t index,
                              const struct job_request *defaults)
{
    struct choice choice;
    choose(owner->table, index, &choice);
    const struct variant *variant = owner->table(index);
    json_t *properties = json_pack("{s{ss}}", "name", "const", variant->name);
    json_t *schema = closed_object(json_with_members(
        properties, members_schema(choice.owner + 1, choice.n_params, &choice.request)));
    schema = json_with(schema, "title", json_string(variant->name));
    const struct settings *usual = (const void *)((const char *)defaults + owner->offset);
    return index == usual->index ? schema : json_with(schema, "required", json_pack("[s]", "name"));
}

static json_t *group_schema(const struct job_field *first, size_t count,
                            const struct job_request *defaults)
{
    json_t *forms = json_pack("[o{ss}]", value_schema(first), "type", "null");
    if (first->kind != FIELD_SETTINGS)
        forms = json_with_item(forms, closed_object(members_schema(first, count, defaults)));
    for (size_t i = 0; first->kind == FIELD_SETTINGS && first->table(i); i++)
        forms = json_with_item(forms, variant_schema(first, i, defaults));
    return described(json_pack("{so}", "anyOf", forms), first, defaults);
}

json_t *job_schema_request(void)
{
    struct job_request defaults = job_request_default();
    struct job_fields fields;
    job_fields_of(&defaults, &fields);
    json_t *properties = json_object();
    json_t *required = json_array();
    for (size_t i = 0, count; i < fields.count; i += count) {
        const struct job_field *field = &fields.items[i];
        struct field_group group = job_fields_group(&fields, i);
        count = group.count;
        properties = json_with(properties, group.name,
                               field->shorthand ? group_schema(field, count, &defaults)
                                                : member_schema(field, &defaults));
        if (field->required)
            required = json_with_item(required, json_string(field->path));
    }
    return json_with(closed_object(properties), "anyOf",
                     json_pack("[{so}{s[s]}]", "required", required, "required", "from"));
}

json_t *job_schema_names(void)
{
    struct job_request defaults = job_request_default();
    struct job_fields fields;
    job_fields_of(&defaults, &fields);
    json_t *names = json_array();
    for (size_t i = 0; i < fields.count; i += job_fields_group(&fields, i).count)
        names = json_with_item(names, json_string(job_fields_group(&fields, i).name));
    return names;
}

/* Variants share params with other defaults and ranges, so these give only the type. */
static json_t *with_param_parts(json_t *parts, variant_table *table)
{
    for (size_t index = 0; table(index); index++) {
        struct choice choice;
        choose(table, index, &choice);
        for (size_t i = 1; i <= choice.n_params; i++) {
            struct job_field field = choice.owner[i];
            field.range = (struct range){.low = -INFINITY, .high = INFINITY};
            parts = json_with(parts, field.path, value_schema(&field));
        }
    }
    return parts;
}

json_t *job_schema_parts(void)
{
    struct job_request defaults = job_request_default();
    struct job_fields fields;
    job_fields_of(&defaults, &fields);
    json_t *parts = json_object();
    for (size_t i = 0; i < fields.count; i++) {
        const struct job_field *field = &fields.items[i];
        json_t *schema = described(value_schema(field), field, &defaults);
        if (field->shorthand)
            parts = json_with(parts, job_fields_group(&fields, i).name, json_incref(schema));
        parts = json_with(parts, field->path, schema);
    }
    return with_param_parts(with_param_parts(parts, optimizer_variant), schedule_variant);
}
