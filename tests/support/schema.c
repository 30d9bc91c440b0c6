#include "tests/support/schema.h"

#include "api/listings.h"
#include "tests/support/expect.h"

#include <math.h>
#include <time.h>

const json_t *schema_document(void)
{
    static json_t *document;
    if (!document)
        document = openapi_json();
    assert_non_null(document);
    return document;
}

const json_t *schema_resolve(const json_t *node)
{
    const char *reference = json_string_value(json_object_get(node, "$ref"));
    if (!reference)
        return node;
    char path[128];
    text_format(path, sizeof path, "%s", reference + strlen("#/"));
    node = schema_document();
    for (char *rest = path; rest;)
        node = json_object_get(node, strsep(&rest, "/"));
    if (!node)
        fail_msg("%s leads nowhere", reference);
    return node;
}

const json_t *schema_named(const char *name)
{
    return at(schema_document(), format("components.schemas.%s", name));
}

struct check {
    const json_t *schema, *argument, *value;
    struct error *why;
};

static bool has_type(const json_t *value, const char *type)
{
    static const char *const names[] = {
        [JSON_OBJECT] = "object",  [JSON_ARRAY] = "array", [JSON_STRING] = "string",
        [JSON_INTEGER] = "number", [JSON_REAL] = "number", [JSON_TRUE] = "boolean",
        [JSON_FALSE] = "boolean",  [JSON_NULL] = "null"};
    if (strcmp(type, "integer") == 0)
        return json_is_number(value) && fmod(json_number_value(value), 1) == 0;
    return strcmp(type, names[json_typeof(value)]) == 0;
}

static bool check_type(const struct check *check)
{
    for (size_t i = 0; i < json_array_size(check->argument); i++) {
        if (has_type(check->value, json_string_value(json_array_get(check->argument, i))))
            return true;
    }
    return json_is_string(check->argument) &&
           has_type(check->value, json_string_value(check->argument));
}

static bool check_const(const struct check *check)
{
    return json_equal(check->argument, check->value);
}

static bool check_enum(const struct check *check)
{
    for (size_t i = 0; i < json_array_size(check->argument); i++) {
        if (json_equal(json_array_get(check->argument, i), check->value))
            return true;
    }
    return false;
}

static bool check_format(const struct check *check)
{
    struct tm time;
    assert_string_equal(json_string_value(check->argument), "date-time");
    if (!json_is_string(check->value))
        return true;
    const char *rest = strptime(json_string_value(check->value), "%Y-%m-%dT%H:%M:%S", &time);
    return rest && strcmp(rest + strspn(rest, ".0123456789"), "Z") == 0;
}

#define BOUND(name, applies, measure, relation)                                \
    static bool check_##name(const struct check *check)                        \
    {                                                                          \
        double bound = json_number_value(check->argument);                     \
        return !applies(check->value) || measure(check->value) relation bound; \
    }

BOUND(minimum, json_is_number, json_number_value, >=)
BOUND(maximum, json_is_number, json_number_value, <=)
BOUND(above, json_is_number, json_number_value, >)
BOUND(below, json_is_number, json_number_value, <)
BOUND(min_items, json_is_array, json_array_size, >=)
BOUND(max_items, json_is_array, json_array_size, <=)

static bool check_required(const struct check *check)
{
    for (size_t i = 0; json_is_object(check->value) && i < json_array_size(check->argument); i++) {
        const char *key = json_string_value(json_array_get(check->argument, i));
        if (!json_object_get(check->value, key))
            return !error_set(check->why, ERR_INVALID, NULL, "%s is missing", key);
    }
    return true;
}

static bool check_member(const json_t *schema, const char *key, const json_t *value,
                         struct error *why)
{
    return schema_accepts(schema, value, why) ||
           !error_set(why, ERR_INVALID, NULL, "%s: %s", key, why->message);
}

static bool check_properties(const struct check *check)
{
    const char *key;
    json_t *member;
    json_object_foreach((json_t *)check->value, key, member)
    {
        const json_t *schema = json_object_get(check->argument, key);
        if (schema && !check_member(schema, key, member, check->why))
            return false;
    }
    return true;
}

static bool check_others(const struct check *check)
{
    const char *key;
    json_t *member;
    json_object_foreach((json_t *)check->value, key, member)
    {
        if (!json_object_get(json_object_get(check->schema, "properties"), key) &&
            !check_member(check->argument, key, member, check->why))
            return false;
    }
    return true;
}

static bool check_items(const struct check *check)
{
    for (size_t i = 0; i < json_array_size(check->value); i++) {
        if (!check_member(check->argument, "an item", json_array_get(check->value, i), check->why))
            return false;
    }
    return true;
}

static size_t count_matches(const struct check *check)
{
    size_t count = 0;
    struct error reasons = {0};
    for (size_t i = 0; i < json_array_size(check->argument); i++) {
        struct error why;
        if (schema_accepts(json_array_get(check->argument, i), check->value, &why))
            count++;
        else
            error_set(&reasons, ERR_INVALID, NULL, "%s(%s) ", reasons.message, why.message);
    }
    *check->why = reasons;
    return count;
}

static bool check_any_of(const struct check *check)
{
    return count_matches(check) > 0;
}

static bool check_one_of(const struct check *check)
{
    return count_matches(check) == 1;
}

static bool check_all_of(const struct check *check)
{
    return count_matches(check) == json_array_size(check->argument);
}

static bool check_reference(const struct check *check)
{
    return schema_accepts(schema_resolve(check->schema), check->value, check->why);
}

static const struct {
    const char *name;
    bool (*holds)(const struct check *check); /* NULL for an annotation */
} keywords[] = {
    {"$ref", check_reference},
    {"type", check_type},
    {"const", check_const},
    {"enum", check_enum},
    {"format", check_format},
    {"minimum", check_minimum},
    {"maximum", check_maximum},
    {"exclusiveMinimum", check_above},
    {"exclusiveMaximum", check_below},
    {"minItems", check_min_items},
    {"maxItems", check_max_items},
    {"required", check_required},
    {"properties", check_properties},
    {"additionalProperties", check_others},
    {"items", check_items},
    {"anyOf", check_any_of},
    {"oneOf", check_one_of},
    {"allOf", check_all_of},
    {"title", NULL},
    {"description", NULL},
    {"default", NULL},
    {"contentMediaType", NULL},
};

static bool keyword_holds(const char *name, const struct check *check)
{
    for (size_t i = 0; i < COUNT(keywords); i++) {
        if (strcmp(keywords[i].name, name) == 0)
            return !keywords[i].holds || keywords[i].holds(check);
    }
    fail_msg("the keyword %s is not checked", name);
    return false;
}

bool schema_accepts(const json_t *schema, const json_t *value, struct error *why)
{
    const char *name;
    json_t *argument;
    assert_non_null(schema);
    assert_non_null(value);
    if (json_is_false(schema))
        return !error_set(why, ERR_INVALID, NULL, "not allowed");
    json_object_foreach((json_t *)schema, name, argument)
    {
        why->code = ERR_NONE;
        if (keyword_holds(name, &(struct check){schema, argument, value, why}))
            continue;
        if (!why->code)
            error_set(why, ERR_INVALID, NULL, "fails %s", name);
        return false;
    }
    why->code = ERR_NONE;
    return true;
}

void assert_schema(const json_t *schema, const json_t *value)
{
    struct error why;
    if (!schema_accepts(schema, value, &why))
        fail_msg("against the schema: %s\n%.2000s", why.message, dump(value));
}
