#include "api/form.h"

#include "api/value.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

static bool is_text(const char *text, size_t size)
{
    utf8proc_ssize_t points =
        utf8proc_decompose((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)size, NULL, 0, 0);
    return points >= 0 && !memchr(text, '\0', size);
}

enum error_code form_add(struct form *form, const char *name, const char *value, size_t value_size,
                         struct error *err)
{
    if (!value_size)
        value = "";
    if (!is_text(name, strlen(name)) || !is_text(value, value_size))
        return error_set(err, ERR_INVALID, name, "%.64s: expected UTF-8 text", name);
    struct form_part part = {strdup(name), strndup(value, value_size)};
    if (!part.name || !part.value ||
        !array_reserve(&form->parts, &form->capacity, form->count + 1, sizeof part)) {
        free(part.name);
        free(part.value);
        return error_no_memory(err);
    }
    form->parts[form->count++] = part;
    return ERR_NONE;
}

void form_free(struct form *form)
{
    for (size_t i = 0; i < form->count; i++) {
        free(form->parts[i].name);
        free(form->parts[i].value);
    }
    free(form->parts);
    *form = (struct form){0};
}

const char *form_get(const struct form *form, const char *name)
{
    for (size_t i = form->count; i-- > 0;) {
        if (strcmp(form->parts[i].name, name) == 0)
            return form->parts[i].value;
    }
    return NULL;
}

static bool admits(const char *known, const char *name)
{
    size_t length = strlen(known);
    return strncmp(known, name, known[length - 1] == '.' ? length : length + 1) == 0;
}

static enum error_code check_name(const char *name, const char *const *known, struct error *err)
{
    struct nearest nearest = {.typed = name};
    for (size_t i = 0; known[i]; i++) {
        if (admits(known[i], name))
            return ERR_NONE;
    }
    for (size_t i = 0; known[i]; i++)
        nearest_offer(&nearest, known[i]);
    if (!nearest.best)
        return error_set(err, ERR_UNKNOWN_FIELD, name,
                         "unknown option \"%.64s\"; this route takes none", name);
    return error_set(err, ERR_UNKNOWN_FIELD, name, "unknown option \"%.64s\"; %s", name,
                     nearest_suggest(&nearest).text);
}

enum error_code form_check_names(const struct form *form, const char *const *known,
                                 struct error *err)
{
    for (size_t i = 0; i < form->count; i++) {
        if (check_name(form->parts[i].name, known, err))
            return err->code;
    }
    return ERR_NONE;
}

static enum error_code refuse(const char *name, const char *text, const char *expected,
                              struct error *err)
{
    if (!*text)
        return value_refuse_empty(name, err);
    return error_set(err, ERR_WRONG_TYPE, name, "%s: expected %s, got \"%.64s\"", name, expected,
                     text);
}

enum error_code form_boolean(const struct form *form, const char *name, bool *value,
                             struct error *err)
{
    const char *text = form_get(form, name);
    if (text && !value_parse_boolean(text, value))
        return refuse(name, text, "true or false", err);
    return ERR_NONE;
}

enum error_code form_integer(const struct form *form, const char *name, uint64_t low, uint64_t high,
                             uint64_t *value, struct error *err)
{
    const char *text = form_get(form, name);
    double number;
    if (!text)
        return ERR_NONE;
    if (!value_parse_number(text, &number))
        return refuse(name, text, "a whole number", err);
    char bounds[64];
    text_format(bounds, sizeof bounds, "from %" PRIu64 " to %" PRIu64, low,
                high < MAX_WHOLE ? high : MAX_WHOLE);
    struct range range = {.low = (double)low, .high = (double)high, .text = bounds};
    if (value_check_whole(&range, number, name, err))
        return err->code;
    *value = (uint64_t)number;
    return ERR_NONE;
}

enum error_code form_number(const struct form *form, const char *name, const struct range *range,
                            double *value, struct error *err)
{
    const char *text = form_get(form, name);
    double number;
    if (!text)
        return ERR_NONE;
    if (!value_parse_number(text, &number))
        return refuse(name, text, "a number", err);
    if (range_check(range, number, name, err))
        return err->code;
    *value = number;
    return ERR_NONE;
}

enum error_code form_choice(const struct form *form, const char *name, const char *const *choices,
                            size_t *value, struct error *err)
{
    const char *text = form_get(form, name);
    return text ? value_find_choice(choices, text, name, value, err) : ERR_NONE;
}
