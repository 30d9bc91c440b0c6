#include "core/base/text.h"

#include "core/base/memory.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <utf8proc.h>

enum { COMPARED_BYTES = 64, LETTERS_PER_SLIP = 3 };

void text_vformat(char *out, size_t size, const char *format, va_list args)
{
    if (vsnprintf(out, size, format, args) < 0)
        out[0] = '\0';
    for (size_t at = 0, length = strlen(out); at < length;) {
        utf8proc_int32_t point;
        utf8proc_ssize_t used = utf8proc_iterate((const utf8proc_uint8_t *)out + at,
                                                 (utf8proc_ssize_t)(length - at), &point);
        if (used > 0)
            at += (size_t)used;
        else
            out[at++] = '?';
    }
}

void text_format(char *out, size_t size, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    text_vformat(out, size, format, args);
    va_end(args);
}

static int same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Edits from `a` to `b`, letter case aside. Swapping two neighbours is one edit. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t n = strnlen(a, COMPARED_BYTES);
    size_t m = strnlen(b, COMPARED_BYTES);
    unsigned char edits[COMPARED_BYTES + 1][COMPARED_BYTES + 1] = {{0}};
    for (size_t i = 0; i <= n; i++) {
        for (size_t j = 0; j <= m; j++) {
            size_t best = i + j;
            if (i && j)
                best = size_min(size_min(edits[i - 1][j], edits[i][j - 1]) + 1,
                                edits[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = size_min(best, edits[i - 2][j - 2] + 1U);
            edits[i][j] = (unsigned char)best;
        }
    }
    return edits[n][m];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t distance = edit_distance(nearest->typed, name);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

bool nearest_is_close(const struct nearest *nearest)
{
    if (!nearest->best)
        return false;
    size_t typed = strnlen(nearest->typed, COMPARED_BYTES);
    size_t best = strnlen(nearest->best, COMPARED_BYTES);
    return nearest->distance <= divide_up(size_max(typed, best), LETTERS_PER_SLIP);
}

struct suggestion suggest(const char *name, bool close)
{
    struct suggestion suggestion = {0};
    text_format(suggestion.text, sizeof suggestion.text, "%s \"%.128s\"%s",
                close ? "did you mean" : "the nearest valid one is", name, close ? "?" : ".");
    return suggestion;
}

struct suggestion nearest_suggest(const struct nearest *nearest)
{
    return suggest(nearest->best ? nearest->best : "", nearest_is_close(nearest));
}

void choices_offer(struct choices *choices, const char *name)
{
    size_t used = strlen(choices->listed);
    nearest_offer(&choices->nearest, name);
    text_format(choices->listed + used, sizeof choices->listed - used, "%s%s", used ? ", " : "",
                name);
}

enum error_code choices_refuse(const struct choices *choices, const char *field, struct error *err)
{
    return error_set(
        err, ERR_UNKNOWN_NAME, field, "%s: unknown name \"%.64s\"; %s The choices are %s", field,
        choices->nearest.typed, nearest_suggest(&choices->nearest).text, choices->listed);
}
