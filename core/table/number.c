#include "core/table/number.h"

#include "core/base/memory.h"
#include "core/table/decimal.h"

#include <math.h>

enum { MAX_NUMBER_BYTES = 400 };

/* A unit's place here is its bit. A measure needs a space before it, since 5m or 2g is a name. */
static const char *const units[] = {"$", "%", "US$", "R$", "A$", "C$", "USD", "EUR", "GBP", "CHF",
                                    "JPY", "CAD", "AUD", "INR", "CNY", "kr",
                                    /* measures */
                                    "kg", "g", "mg", "lb", "lbs", "oz", "km", "m", "cm", "mm", "ft",
                                    "mi", "km/h", "mph", "l", "ml", "s", "ms", "min", "h", "kW",
                                    "kWh", "^C", "^F"};

enum { FIRST_MEASURE = 16 };

static uint64_t unit_of(struct span word, bool may_be_measure)
{
    for (size_t i = 0; i < (may_be_measure ? COUNT(units) : FIRST_MEASURE); i++)
        if (span_among(word, (const char *const[]){units[i], NULL}))
            return (uint64_t)1 << i;
    return 0;
}

/* The signs found around the digits. */
struct dressing {
    int signs, opened, closed, units;
    bool negative, after_digits;
    uint64_t unit;
};

/* Passes over signs, brackets, spaces and units. NULL at a word that is no unit. */
static const char *undress(const char *at, struct dressing *dressing)
{
    while (*at) {
        const char *word = at;
        while (is_letter(*at) || *at == '$' || *at == '%' || *at == '/' || *at == '^')
            at++;
        if (at > word) {
            bool apart = dressing->after_digits && (word[-1] == ' ' || *word == '^');
            if (!(dressing->unit = unit_of(span_between(word, at), apart)))
                return NULL;
            dressing->units++;
        } else if (strchr("+-() ", *at)) {
            dressing->signs += *at == '+' || *at == '-';
            dressing->negative |= *at == '-' || *at == '(';
            dressing->opened += *at == '(';
            dressing->closed += *at == ')';
            at++;
        } else {
            break;
        }
    }
    return at;
}

static bool is_separator(char c)
{
    return c == '.' || c == ',' || c == ' ' || c == '\'';
}

/* The digits and the separators among them, without any exponent. */
static struct span digits_at(const char *start)
{
    const char *at = start;
    while (is_digit(*at) || *at == '.' || (is_separator(*at) && is_digit(at[1])))
        at++;
    return span_between(start, at);
}

static const char *after_exponent(const char *at)
{
    if ((*at | 0x20) != 'e')
        return at;
    const char *digits = at + 1 + (at[1] == '+' || at[1] == '-');
    return is_digit(*digits) ? digits + strspn(digits, "0123456789") : at;
}

/* Whole digits in threes, or in twos before the last three as in India, or with no separator. */
static bool is_well_grouped(struct span whole, char *separator)
{
    size_t run = 0;
    size_t middle = 0;
    *separator = '\0';
    for (size_t i = 0; i < whole.size; i++) {
        if (is_digit(whole.text[i])) {
            run++;
            continue;
        }
        if (*separator) {
            bool fits = run == 3 || (run == 2 && *separator == ',');
            if (!fits || whole.text[i] != *separator || (middle && run != middle))
                return false;
            middle = run;
        } else if (run < 1 || run > 3 || whole.text[0] == '0') {
            return false;
        }
        *separator = whole.text[i];
        run = 0;
    }
    return !*separator || run == 3;
}

/* Finds the decimal mark: `*mark` is its place, or digits.size if there is none. */
static bool find_mark(struct span digits, char preferred, bool exponent, size_t *mark,
                      enum mark_sign *sign)
{
    size_t last = digits.size;
    while (last && is_digit(digits.text[last - 1]))
        last--;
    char c = last ? digits.text[last - 1] : '\0';
    bool is_mark = (c == '.' || c == ',') && !memchr(digits.text, c, last - 1);
    *mark = is_mark ? last - 1 : digits.size;
    char group;
    if (!is_well_grouped((struct span){digits.text, *mark}, &group))
        return false;
    if (is_mark && !group && !exponent && number_may_be_grouped(digits, *mark)) {
        *sign = c == '.' ? SIGN_DOT_OR_GROUP : SIGN_COMMA_OR_GROUP;
        *mark = c == preferred ? *mark : digits.size;
    } else if (is_mark) {
        *sign = c == '.' ? SIGN_DOT : SIGN_COMMA;
    } else {
        *sign = group == ',' ? SIGN_DOT : group == '.' ? SIGN_COMMA : SIGN_NONE;
    }
    return true;
}

/* Spreadsheets guard a number from being reformatted as '123 or ="123". */
static struct span without_guard(struct span text)
{
    if (span_starts(text, "'"))
        return (struct span){text.text + 1, text.size - 1};
    if (text.size > 3 && span_starts(text, "=\"") && text.text[text.size - 1] == '"')
        return (struct span){text.text + 2, text.size - 3};
    return text;
}

bool number_read(struct span text, char mark, struct number *number)
{
    char ascii[MAX_NUMBER_BYTES];
    struct dressing before = {0};
    if (!span_to_ascii(without_guard(text), ascii, sizeof ascii))
        return false;
    const char *start = undress(ascii, &before);
    if (!start || *start == '\'')
        return false;
    struct span digits = digits_at(start);
    if (!digits.size)
        return false;
    const char *end = after_exponent(span_end(digits));
    struct dressing after = {.after_digits = true};
    const char *rest = undress(end, &after);
    size_t place;
    if (!rest || *rest || before.closed || after.opened || before.opened != after.closed ||
        before.signs + after.signs + before.opened > 1 || before.units + after.units > 1 ||
        !find_mark(digits, mark, end > span_end(digits), &place, &number->sign))
        return false;
    /* Ledgers write 12.50- for a debit, but 200011- is a reference and 5+ a class. */
    if (after.signs && (!after.negative || place == digits.size))
        return false;

    char plain[MAX_NUMBER_BYTES];
    size_t size = 0;
    for (size_t i = 0; start + i < end; i++)
        if (!is_separator(start[i]))
            plain[size++] = start[i];
        else if (i == place)
            plain[size++] = '.';
    struct decimal decimal = decimal_read(plain, plain + size, '.');
    number->value = before.negative || after.negative ? -decimal.value : decimal.value;
    number->unit = before.unit | after.unit;
    return decimal.end == plain + size && isfinite(decimal.value);
}
