#include "core/table/json_scan.h"

#include "core/table/decimal.h"
#include "core/table/limits.h"

#include <utf8proc.h>

enum { LONGEST_WORD = sizeof "-Infinity" };

bool scan_fail(struct scanner *scanner, const char *expected)
{
    scanner->expected = scanner->at < scanner->end ? expected : NULL;
    return false;
}

static bool scan_string(struct scanner *scanner, struct token *string)
{
    const char *start = scanner->at + 1;
    const char *at = start;
    string->kind = TOKEN_STRING;
    string->escaped = false;
    while ((at = find_any(at, scanner->end, '"', '"', '\n', '\\')) < scanner->end && *at == '\\') {
        string->escaped = true;
        at += at + 1 < scanner->end ? 2 : 1;
    }
    string->text = span_between(start, at);
    scanner->at = at;
    if (at == scanner->end || *at != '"')
        return scan_fail(scanner, "a closing quote before the end of the line");
    scanner->at++;
    return true;
}

bool scan_remarks(struct scanner *scanner)
{
    bool found = false;
    for (char c; (c = scan_peek(scanner)) == '/' || c == '#' || c == '`'; found = true)
        scanner->at = line_end(scanner->at, scanner->end);
    return found;
}

bool scan_key(struct scanner *scanner, struct token *key)
{
    if (scan_peek(scanner) != '"')
        return scan_fail(scanner, "a name in double quotes");
    return scan_string(scanner, key) && (scan_if(scanner, ':') || scan_fail(scanner, "a colon"));
}

bool scan_next(struct scanner *scanner, char closer, bool *more)
{
    bool comma = scan_if(scanner, ',');
    *more = !scan_if(scanner, closer);
    return comma || !*more || scan_fail(scanner, closer == '}' ? "a comma or }" : "a comma or ]");
}

static bool scan_container(struct scanner *scanner, unsigned depth)
{
    char closer = *scanner->at == '{' ? '}' : ']';
    scanner->too_deep = depth >= MAX_JSON_DEPTH;
    if (scanner->too_deep)
        return false;
    scanner->at++;
    for (bool more = !scan_if(scanner, closer); more;) {
        struct token token;
        if ((closer == '}' && !scan_key(scanner, &token)) ||
            !scan_value(scanner, depth + 1, &token) || !scan_next(scanner, closer, &more))
            return false;
    }
    return true;
}

static bool scan_word(struct scanner *scanner, const char *word)
{
    bool found = span_starts(span_between(scanner->at, scanner->end), word);
    scanner->at += found ? strlen(word) : 0;
    return found;
}

static bool scan_number(struct scanner *scanner, struct token *value)
{
    struct decimal decimal = decimal_read(scanner->at, scanner->end, '.');
    /* What is left of a cut word or exponent must not look like a fault. */
    const char *rest = decimal.end;
    while (rest < scanner->end && rest - scanner->at < LONGEST_WORD + (decimal.end - scanner->at) &&
           (is_letter(*rest) || *rest == '-' || *rest == '+'))
        rest++;
    bool found = decimal.end > scanner->at && rest < scanner->end;
    if (found || rest == scanner->end)
        scanner->at = found ? decimal.end : rest;
    value->number = decimal.value;
    return found || scan_fail(scanner, "a value");
}

bool scan_value(struct scanner *scanner, unsigned depth, struct token *value)
{
    char first = scan_peek(scanner);
    const char *start = scanner->at;
    bool done = true;
    if (first == '"')
        return scan_string(scanner, value);
    if (first == '{' || first == '[') {
        value->kind = TOKEN_CONTAINER;
        done = scan_container(scanner, depth);
    } else if (first == 'n' && scan_word(scanner, "null")) {
        value->kind = TOKEN_NULL;
    } else if (first > '9' && (scan_word(scanner, "true") || scan_word(scanner, "false"))) {
        value->kind = TOKEN_BOOLEAN;
    } else {
        value->kind = TOKEN_NUMBER;
        done = scan_number(scanner, value);
    }
    value->text = span_between(start, scanner->at);
    return done;
}

/* The code unit of the \uXXXX at `at`, or -1. */
static int32_t code_unit(const char *at, const char *end)
{
    int32_t unit = 0;
    if (end - at < 6 || at[0] != '\\' || at[1] != 'u')
        return -1;
    for (int i = 2; i < 6; i++) {
        char letter = (char)(at[i] | 0x20);
        if (!is_digit(at[i]) && (letter < 'a' || letter > 'f'))
            return -1;
        unit = unit * 16 + (is_digit(at[i]) ? at[i] - '0' : letter - 'a' + 10);
    }
    return unit;
}

/* The character that the escape at `*at` stands for, or 0 if it is no text. */
static int32_t take_escape(const char **at, const char *end)
{
    static const char written[] = "\"\\/bfnrt";
    static const char meant[] = "\"\\/\b\f\n\r\t";
    const char *simple = memchr(written, (*at)[1], sizeof written - 1);
    if (simple) {
        *at += 2;
        return meant[simple - written];
    }
    int32_t point = code_unit(*at, end);
    int32_t low = point >= 0xd800 && point < 0xdc00 ? code_unit(*at + 6, end) : -1;
    if (low >= 0xdc00 && low < 0xe000) {
        *at += 12;
        return 0x10000 + ((point - 0xd800) << 10) + (low - 0xdc00);
    }
    if (point <= 0 || !utf8proc_codepoint_valid(point))
        return 0;
    *at += 6;
    return point;
}

bool scan_unescape(struct scanner *scanner, const struct token *string, struct bytes *out)
{
    for (const char *at = string->text.text, *end = span_end(string->text); at < end;) {
        const char *escape = memchr(at, '\\', (size_t)(end - at));
        bytes_put(out, at, (size_t)((escape ? escape : end) - at));
        if (!escape)
            break;
        at = escape;
        utf8proc_uint8_t encoded[4];
        int32_t point = take_escape(&at, end);
        if (!point) {
            scanner->at = escape;
            return scan_fail(scanner, "an escape that stands for a character of text");
        }
        bytes_put(out, encoded, (size_t)utf8proc_encode_char(point, encoded));
    }
    return true;
}
