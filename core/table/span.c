#include "core/table/span.h"

#include "core/base/memory.h"
#include "core/table/table.h"

#include <stdlib.h>
#include <strings.h>
#include <utf8proc.h>

enum { EXCERPT_BYTES = 60 };

/* The size of the character at `at`, or 0 if it is not valid. */
static size_t decode(const char *at, const char *end, int32_t *point)
{
    utf8proc_ssize_t size = utf8proc_iterate((const utf8proc_uint8_t *)at, end - at, point);
    return size > 0 ? (size_t)size : 0;
}

static bool is_continuation(char c)
{
    return (c & 0xc0) == 0x80;
}

/* Zero-width spaces, direction marks and byte-order marks. */
static bool is_invisible(int32_t point)
{
    return point == 0x200b || point == 0x200e || point == 0x200f || point == 0x061c ||
           point == 0x2060 || point == 0xfeff;
}

static bool is_space(int32_t point)
{
    if (point < 0x80)
        return point == ' ' || (point >= '\t' && point <= '\r');
    return is_invisible(point) || utf8proc_category(point) == UTF8PROC_CATEGORY_ZS;
}

struct span span_trim_slowly(struct span span)
{
    const char *start = span.text;
    const char *end = span_end(span);
    int32_t point;
    while (start < end && *start == ' ')
        start++;
    for (size_t size; start < end && (size = decode(start, end, &point)) && is_space(point);)
        start += size;
    while (start < end) {
        const char *last = end - 1;
        while (last > start && end - last < 4 && is_continuation(*last))
            last--;
        if (decode(last, end, &point) != (size_t)(end - last) || !is_space(point))
            break;
        end = last;
    }
    return span_between(start, end);
}

bool span_among(struct span span, const char *const *words)
{
    for (; span.size && *words; words++)
        if (((*words)[0] | 0x20) == (span.text[0] | 0x20) && strlen(*words) == span.size &&
            strncasecmp(*words, span.text, span.size) == 0)
            return true;
    return false;
}

bool span_is_ascii(struct span span)
{
    unsigned bits = 0;
    for (size_t i = 0; i < span.size; i++)
        bits |= (unsigned char)span.text[i];
    return bits < 0x80;
}

int span_excerpt_size(struct span span)
{
    size_t size = size_min(span.size, EXCERPT_BYTES);
    while (size && size < span.size && is_continuation(span.text[size]))
        size--;
    return (int)size;
}

struct span span_normalize(struct span span, bool fold, struct bytes *room)
{
    room->size = 0;
    if (span_is_ascii(span)) {
        char *folded = fold ? bytes_extend(room, span.size) : NULL;
        for (size_t i = 0; folded && i < span.size; i++)
            folded[i] = (char)(is_letter(span.text[i]) ? span.text[i] | 0x20 : span.text[i]);
        return folded ? (struct span){folded, span.size} : span;
    }
    utf8proc_uint8_t *mapped = NULL;
    utf8proc_ssize_t size = utf8proc_map(
        (const utf8proc_uint8_t *)span.text, (utf8proc_ssize_t)span.size, &mapped,
        UTF8PROC_STABLE | UTF8PROC_COMPOSE | (fold ? UTF8PROC_CASEFOLD | UTF8PROC_COMPAT : 0));
    room->failed |= size == UTF8PROC_ERROR_NOMEM;
    if (size >= 0)
        bytes_put(room, mapped, (size_t)size);
    free(mapped);
    return size < 0 || room->failed ? span : (struct span){room->data, room->size};
}

struct span span_level_key(struct span span, struct bytes *room)
{
    struct span key = span_normalize(span, true, room);
    key.size -= key.size > 1 && key.text[key.size - 1] == '.' && key.text[key.size - 2] != '.';
    return key;
}

char *level_key(const char *text)
{
    struct bytes room = {0};
    struct span key = span_level_key(span_trim(span_of(text)), &room);
    char *copy = room.failed ? NULL : strndup(key.text, key.size);
    bytes_free(&room);
    return copy;
}

/* Unicode keeps each script's digits in one run from zero, and runs may adjoin. */
static char digit_of(int32_t point)
{
    int before = 0;
    while (utf8proc_category(point - before - 1) == UTF8PROC_CATEGORY_ND)
        before++;
    return (char)('0' + before % 10);
}

static char ascii_of(int32_t point)
{
    /* clang-format off */
    static const struct {
        int32_t point;
        char ascii;
    } twins[] = {
        {0x2212, '-'}, {0x2010, '-'}, {0x2011, '-'}, {0x2012, '-'}, {0x2013, '-'}, /* minus signs */
        {0x2019, '\''}, {0x00b0, '^'},                /* Swiss thousands; degrees */
        {0x066c, '\''}, {0x066b, '.'}, {0x066a, '%'}, /* Arabic thousands, decimal and percent */
        {0x5e74, '-'}, {0x6708, '-'}, {0x65e5, 'T'},  /* Chinese and Japanese year, month and day */
    };
    /* clang-format on */
    for (size_t i = 0; i < COUNT(twins); i++)
        if (twins[i].point == point)
            return twins[i].ascii;
    if (point >= 0xff01 && point <= 0xff5e) /* full-width ASCII */
        return (char)(point - 0xfee0);
    switch (utf8proc_category(point)) {
    case UTF8PROC_CATEGORY_ND:
        return digit_of(point);
    case UTF8PROC_CATEGORY_SC:
        return '$';
    case UTF8PROC_CATEGORY_ZS:
        return ' ';
    default:
        return '\0';
    }
}

bool span_to_ascii(struct span span, char *out, size_t size)
{
    if (span.size >= size)
        return false;
    for (const char *at = span.text, *end = span_end(span); at < end;) {
        int32_t point;
        if ((signed char)*at > 0) {
            *out++ = *at++;
            continue;
        }
        size_t used = decode(at, end, &point);
        if (!used || (!is_invisible(point) && !(*out++ = ascii_of(point))))
            return false;
        at += used;
    }
    *out = '\0';
    return true;
}

const char *line_end(const char *at, const char *end)
{
    return find_any(at, end, '\n', '\r', '\n', '\r');
}

const char *line_after(const char *at, const char *end)
{
    at = line_end(at, end);
    if (end - at >= 2 && at[0] == '\r' && at[1] == '\n')
        return at + 2;
    return at + (at < end);
}

/* At most INT8_MAX vectors. The byte after them is read too. */
static inline uint64_t count_line_ends(const char *text, size_t vectors, bool returns)
{
    lanes counts = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < vectors; i++) {
        lanes here = *(const lanes *)(text + i * LANES);
        counts -= here == '\n';
        if (returns)
            counts -= (here == '\r') & (*(const lanes *)(text + i * LANES + 1) != '\n');
    }
    uint64_t lines = 0;
    for (int lane = 0; lane < LANES; lane++)
        lines += (uint64_t)counts[lane];
    return lines;
}

uint64_t span_count_lines(struct span span)
{
    uint64_t lines = 0;
    size_t i = 0;
    while (i + LANES < span.size) {
        size_t vectors = size_min(INT8_MAX, (span.size - 1 - i) / LANES);
        struct span stretch = {span.text + i, vectors * LANES};
        lines += span_has(stretch, '\r') ? count_line_ends(stretch.text, vectors, true)
                                         : count_line_ends(stretch.text, vectors, false);
        i += stretch.size;
    }
    for (; i < span.size; i++)
        lines += span.text[i] == '\n' ||
                 (span.text[i] == '\r' && (i + 1 == span.size || span.text[i + 1] != '\n'));
    return lines;
}

/* Whether the next 4 × LANES bytes are all ASCII other than NUL. */
static bool is_plain_stretch(const char *at)
{
    const lanes *part = (const lanes *)at;
    lanes plain = (part[0] > 0) & (part[1] > 0) & (part[2] > 0) & (part[3] > 0);
    uint64_t halves[2];
    memcpy(halves, &plain, sizeof halves);
    return (halves[0] & halves[1]) == UINT64_MAX;
}

const char *span_find_invalid(struct span span)
{
    const char *at = span.text;
    const char *end = span_end(span);
    while (at < end) {
        while (end - at >= 4 * LANES && is_plain_stretch(at))
            at += 4 * LANES;
        for (const char *stop = end - at < 4 * LANES ? end : at + 4 * LANES; at < stop;) {
            int32_t point;
            size_t size = (signed char)*at > 0 ? 1 : decode(at, end, &point);
            if (!size || !*at)
                return at;
            at += size;
        }
    }
    return NULL;
}
