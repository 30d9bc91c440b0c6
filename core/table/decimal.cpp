#include "core/table/decimal.h"

#include <cmath>
#include <fast_float/fast_float.h>
#include <limits>

/* There is text at `start`. */
static decimal read_one(const char *start, const char *end, char mark)
{
    /* Signs come at random, and fast_float's branch on one costs as much as the digits do. */
    const int negative = *start == '-';
    const char *digits = start + negative;
    double value = std::numeric_limits<double>::quiet_NaN();
    if (digits == end || *digits == '-')
        return {start, value};
    const fast_float::parse_options options(fast_float::chars_format::general, mark);
    const char *stop = fast_float::from_chars_advanced(digits, end, value, options).ptr;
    return {stop == digits ? start : stop, value * (1 - 2 * negative)};
}

__attribute__((flatten)) decimal decimal_read(const char *start, const char *end, char mark)
{
    return start == end ? decimal{start, NAN} : read_one(start, end, mark);
}

template <char Mark>
__attribute__((flatten, noinline)) static size_t
read_run(const char *start, const char *end, char delimiter, size_t most, decimal *numbers)
{
    decimal *next = numbers;
    for (const decimal *last = numbers + most; next < last && start < end;) {
        const decimal number = read_one(start, end, Mark);
        if (number.end == end || !std::isfinite(number.value))
            break;
        *next++ = number;
        if (*number.end != delimiter)
            break;
        start = number.end + 1;
    }
    return static_cast<size_t>(next - numbers);
}

size_t decimal_read_run(const char *start, const char *end, char mark, char delimiter, size_t most,
                        decimal *numbers)
{
    return mark == '.' ? read_run<'.'>(start, end, delimiter, most, numbers)
                       : read_run<','>(start, end, delimiter, most, numbers);
}
