/* Numbers as people write them: 1 234,5 and $1,200.50 and (3.5) and 12%. */
#ifndef DESCENT_TABLE_NUMBER_H
#define DESCENT_TABLE_NUMBER_H

#include "core/table/span.h"

/* What a number shows of the decimal mark. */
enum mark_sign {
    SIGN_NONE,
    SIGN_DOT,
    SIGN_COMMA,
    SIGN_DOT_OR_GROUP,   /* 1.234 */
    SIGN_COMMA_OR_GROUP, /* 1,234 */
    SIGN_COUNT,
};

struct number {
    double value;
    enum mark_sign sign;
    uint64_t unit; /* a bit of its own for the unit that was dropped, or 0 */
};

/* `mark` decides only what could be read both ways. `text` is trimmed. */
bool number_read(struct span text, char mark, struct number *number);

/* Whether digits with one separator, at `mark`, could be thousands as well as a fraction. */
static inline bool number_may_be_grouped(struct span digits, size_t mark)
{
    return mark + 4 == digits.size && mark >= 1 && mark <= 3 && digits.text[0] != '0' &&
           is_digit(digits.text[mark + 1]) && is_digit(digits.text[mark + 2]);
}

/* Whole digits that a double would not give back: 007, or a key of 16 digits or more. */
static inline bool number_is_code(struct span digits)
{
    return ((digits.size > 1) & (digits.text[0] == '0')) | (digits.size >= 16);
}

/* Such as the postal code 08123. Shorter ones are more often hours or months. */
static inline bool number_is_padded(struct span digits)
{
    return digits.size >= 5 && digits.text[0] == '0' && is_digit(digits.text[1]);
}

#endif
