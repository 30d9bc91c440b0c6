/* Borrowed text, which has no terminator and need not be valid UTF-8 yet. */
#ifndef DESCENT_TABLE_SPAN_H
#define DESCENT_TABLE_SPAN_H

#include "core/base/bytes.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct span {
    const char *text;
    size_t size;
};

/* For "%.*s": the start of a span, short enough for a message. */
#define SPAN_EXCERPT(span) span_excerpt_size(span), (span).text

static inline struct span span_of(const char *text)
{
    return (struct span){text, strlen(text)};
}

static inline struct span span_between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

static inline const char *span_end(struct span span)
{
    return span.text + span.size;
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.size == b.size && memcmp(a.text, b.text, a.size) == 0;
}

static inline bool span_starts(struct span span, const char *prefix)
{
    size_t size = strlen(prefix);
    return span.size >= size && memcmp(span.text, prefix, size) == 0;
}

static inline bool span_has(struct span span, char c)
{
    return memchr(span.text, c, span.size) != NULL;
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_letter(char c)
{
    return (c | 0x20) >= 'a' && (c | 0x20) <= 'z';
}

static inline bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

enum { LANES = 16 };

/* Bytes compared all at once: a comparison gives -1 in each lane where it holds. */
typedef signed char lanes __attribute__((vector_size(LANES), aligned(1), may_alias));

/* The first lane in which a comparison held, or LANES. */
static inline size_t lanes_first(lanes held)
{
    uint64_t halves[2];
    memcpy(halves, &held, sizeof halves);
    size_t low = halves[0] ? (size_t)__builtin_ctzll(halves[0]) / 8 : 8;
    size_t high = halves[1] ? (size_t)__builtin_ctzll(halves[1]) / 8 : 8;
    return low + (high & -(low >> 3));
}

/* The first of four characters from `at` on, or `end`. Short cells cost no wrong branch. */
static inline const char *find_any(const char *at, const char *end, char a, char b, char c, char d)
{
    for (; end - at >= LANES; at += LANES) {
        lanes text = *(const lanes *)at;
        size_t first = lanes_first((text == (signed char)a) | (text == (signed char)b) |
                                   (text == (signed char)c) | (text == (signed char)d));
        if (first < LANES)
            return at + first;
    }
    while (at < end && *at != a && *at != b && *at != c && *at != d)
        at++;
    return at;
}

struct span span_trim_slowly(struct span span);

/* Without the spaces around it, no-break and zero-width ones included. */
static inline struct span span_trim(struct span span)
{
    if (span.size && (signed char)span.text[0] > ' ' && (signed char)span.text[span.size - 1] > ' ')
        return span;
    return span_trim_slowly(span);
}

/* Whether it is one of `words`, which end with NULL, ASCII letter case aside. */
bool span_among(struct span span, const char *const *words);
bool span_is_ascii(struct span span);
int span_excerpt_size(struct span span);

/*
 * The text composed (NFC) or, if `fold`, also case-folded with full-width letters and no-break
 * spaces made plain (NFKC). It lies in `room` or in `span` itself.
 */
struct span span_normalize(struct span span, bool fold, struct bytes *room);

/* The folded text without a last full stop, which some files put at the end of each row. */
struct span span_level_key(struct span span, struct bytes *room);

/*
 * Spells a number or a date in ASCII, with a terminator: digits of any script become 0 to 9,
 * currency signs '$', and so on. False if it is too long or has some other character.
 */
bool span_to_ascii(struct span span, char *out, size_t size);

/* The end of the line that `at` is on, and the start of the next. */
const char *line_end(const char *at, const char *end);
const char *line_after(const char *at, const char *end);
/* Line ends: LF, CRLF or CR. */
uint64_t span_count_lines(struct span span);
/* The first byte that is not UTF-8 text, or NULL. */
const char *span_find_invalid(struct span span);

#endif
