#include "api/value.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool value_parse_number(const char *text, double *number)
{
    char *end;
    *number = strtod(text, &end);
    return end != text && !end[strspn(end, " ")] && isfinite(*number);
}

bool value_parse_boolean(const char *text, bool *truth)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *truth = i % 2;
            return true;
        }
    }
    return false;
}

enum error_code value_check_whole(const struct range *range, double number, const char *field,
                                  struct error *err)
{
    bool whole = number == floor(number);
    if (whole && fabs(number) <= MAX_WHOLE && !range_check(range, number, field, err))
        return ERR_NONE;
    return error_set(err, whole ? ERR_OUT_OF_RANGE : ERR_WRONG_TYPE, field,
                     "%s: expected a whole number %s, got %.16g", field, range->text, number);
}

enum error_code value_find_choice(const char *const *choices, const char *text, const char *field,
                                  size_t *index, struct error *err)
{
    for (size_t i = 0; choices[i]; i++) {
        if (strcmp(choices[i], text) == 0) {
            *index = i;
            return ERR_NONE;
        }
    }
    struct choices offered = {.nearest.typed = text};
    for (size_t i = 0; choices[i]; i++)
        choices_offer(&offered, choices[i]);
    return choices_refuse(&offered, field, err);
}

enum error_code value_refuse_repeat(const char *field, struct error *err)
{
    return error_set(err, ERR_INVALID, field, "%.64s is given twice; give it once", field);
}

enum error_code value_refuse_empty(const char *field, struct error *err)
{
    return error_set(err, ERR_INVALID, field,
                     "%s is empty; give it a value or leave it out. curl's -F cuts a value at "
                     "\";\", and --form-string does not",
                     field);
}

char *value_next_item(char **rest)
{
    while (*rest) {
        char *item = strsep(rest, ",");
        item += strspn(item, " ");
        size_t length = strlen(item);
        while (length && item[length - 1] == ' ')
            item[--length] = '\0';
        if (length)
            return item;
    }
    return NULL;
}
