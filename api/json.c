#include "api/json.h"

#include "api/number.h"
#include "api/quantity.h"
#include "api/write.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

/*
 * jansson's parser takes a failed allocation for bad syntax, or goes on without a letter. So the
 * failure is noted here, and the rest of that parse gets no memory either.
 */
static _Thread_local enum { NOT_PARSING, PARSING, STARVED } parser;

static void *allocate(size_t size)
{
    void *memory = parser == STARVED ? NULL : malloc(size);
    if (!memory && parser == PARSING)
        parser = STARVED;
    return memory;
}

void json_configure(void)
{
    json_object_seed(0);
    json_set_alloc_funcs(allocate, free);
}

enum error_code json_read(const void *data, size_t size, json_t **json, struct error *err)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    size_t skip = size >= 3 && memcmp(data, byte_order_mark, 3) == 0 ? 3 : 0;
    json_error_t fault;
    parser = PARSING;
    *json = json_loadb(size ? (const char *)data + skip : "", size - skip, JSON_REJECT_DUPLICATES,
                       &fault);
    bool starved = parser == STARVED;
    parser = NOT_PARSING;
    if (starved) {
        json_decref(*json);
        *json = NULL;
        return error_no_memory(err);
    }
    if (*json)
        return ERR_NONE;
    error_set(err, ERR_UNREADABLE, NULL, "the body is not valid JSON: %s, on line %d", fault.text,
              fault.line);
    return error_locate(err, fault.line > 0 ? (uint64_t)fault.line : 0, NULL);
}

static void write_object(struct bytes *out, const json_t *object)
{
    const char *separator = "";
    const char *key;
    json_t *value;
    write_text(out, "{");
    json_object_foreach((json_t *)object, key, value)
    {
        write_text(out, separator);
        write_json_string(out, key);
        write_text(out, ":");
        json_write(out, value);
        separator = ",";
    }
    write_text(out, "}");
}

static void write_array(struct bytes *out, const json_t *array)
{
    write_text(out, "[");
    for (size_t i = 0; i < json_array_size(array); i++) {
        write_text(out, i ? "," : "");
        json_write(out, json_array_get(array, i));
    }
    write_text(out, "]");
}

/* OpenAPI tools read JSON as YAML 1.1, where 1e-05 is a string and 1.0e-05 a number. */
static void write_real(struct bytes *out, double value)
{
    char text[NUMBER_SIZE];
    text[number_format(text, value)] = '\0';
    size_t digits = strcspn(text, ".e");
    bytes_put(out, text, digits);
    write_text(out, text[digits] == 'e' ? ".0" : "");
    write_text(out, text + digits);
}

void json_write(struct bytes *out, const json_t *json)
{
    if (!json)
        out->failed = true;
    else if (json_is_object(json))
        write_object(out, json);
    else if (json_is_array(json))
        write_array(out, json);
    else if (json_is_string(json))
        write_json_string(out, json_string_value(json));
    else if (json_is_integer(json))
        bytes_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(json));
    else if (json_is_real(json))
        write_real(out, json_real_value(json));
    else if (json_is_boolean(json))
        write_text(out, json_is_true(json) ? "true" : "false");
    else
        write_text(out, "null");
}

json_t *json_finite(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

json_t *json_time(double unix_seconds)
{
    struct quantity time = time_text(unix_seconds);
    return time.text[0] ? json_string(time.text) : json_null();
}

json_t *json_with(json_t *object, const char *key, json_t *value)
{
    if (json_object_set_new(object, key, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *json_with_item(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) == 0)
        return array;
    json_decref(array);
    return NULL;
}

json_t *json_with_members(json_t *object, json_t *value)
{
    if (json_object_update_new(object, value) == 0)
        return object;
    json_decref(object);
    return NULL;
}

json_t *json_with_text(json_t *object, const char *key, const char *text)
{
    return text && *text ? json_with(object, key, json_string(text)) : object;
}

json_t *json_strings(const char *const *strings)
{
    json_t *array = json_array();
    for (; *strings; strings++)
        array = json_with_item(array, json_string(*strings));
    return array;
}

json_t *page_json(json_t *items, const char *next)
{
    return json_pack("{so ss?}", "data", items, "next", next);
}
