#include "tests/support/expect.h"

#include <stdio.h>

/* Reachable from here, so a leak checker leaves it alone. */
static struct bytes kept;

void *keep(void *memory)
{
    assert_non_null(memory);
    bytes_put(&kept, &memory, sizeof memory);
    return memory;
}

json_t *keep_json(json_t *json)
{
    return keep(json);
}

char *keep_text(struct bytes *text)
{
    bytes_put(text, "", 1);
    assert_false(text->failed);
    char *data = keep(text->data);
    *text = (struct bytes){0};
    return data;
}

__attribute__((format(printf, 1, 0))) static char *format_list(const char *pattern, va_list args)
{
    char *text;
    assert_true(vasprintf(&text, pattern, args) >= 0);
    return keep(text);
}

char *format(const char *pattern, ...)
{
    va_list args;
    va_start(args, pattern);
    char *text = format_list(pattern, args);
    va_end(args);
    return text;
}

char *quoted(const char *pattern, ...)
{
    va_list args;
    va_start(args, pattern);
    char *text = format_list(pattern, args);
    va_end(args);
    for (char *mark = text; (mark = strchr(mark, '\''));)
        *mark = '"';
    return text;
}

char *file_text(const char *path)
{
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    char *text = NULL;
    size_t size = 0;
    bool empty = getdelim(&text, &size, '\0', file) < 0;
    fclose(file);
    keep(text);
    return empty ? "" : text;
}

size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    /* Not strstr, which AddressSanitizer makes read all the rest at each call. */
    for (size_t length = strlen(part); *text; text++)
        count += *text == *part && strncmp(text, part, length) == 0;
    return count;
}

json_t *parse(const char *text)
{
    json_error_t fault;
    json_t *json = json_loads(text, JSON_REJECT_DUPLICATES, &fault);
    if (!json)
        fail_msg("not JSON (%s): %.500s", fault.text, text);
    return keep_json(json);
}

char *dump(const json_t *json)
{
    struct bytes text = {0};
    json_write(&text, json);
    return keep_text(&text);
}

const json_t *at(const json_t *json, const char *path)
{
    const json_t *node = json;
    char copy[256];
    text_format(copy, sizeof copy, "%s", path);
    for (char *rest = *path ? copy : NULL; rest;) {
        const char *step = strsep(&rest, ".");
        node = json_is_array(node) ? json_array_get(node, strtoul(step, NULL, 10))
                                   : json_object_get(node, step);
    }
    if (!node)
        fail_msg("no %s in %.2000s", path, json ? dump(json) : "nothing");
    return node;
}

const char *text_at(const json_t *json, const char *path)
{
    if (!json_is_string(at(json, path)))
        fail_msg("%s is no string in %.2000s", path, dump(json));
    return json_string_value(at(json, path));
}

double number_at(const json_t *json, const char *path)
{
    if (!json_is_number(at(json, path)))
        fail_msg("%s is no number in %.2000s", path, dump(json));
    return json_number_value(at(json, path));
}

size_t size_at(const json_t *json, const char *path)
{
    if (!json_is_array(at(json, path)))
        fail_msg("%s is no array in %.2000s", path, dump(json));
    return json_array_size(at(json, path));
}

void assert_contains_at(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("no \"%s\" in \"%.2000s\"\n", part, text ? text : "");
    _fail(file, line);
}
