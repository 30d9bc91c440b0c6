#include "core/table/decimal.h"

#include <fast_float/fast_float.h>
#include <limits>

__attribute__((flatten)) decimal decimal_read(const char *start, const char *end, char mark)
{
    /* Signs come at random, and fast_float's branch on one costs as much as the digits do. */
    const int negative = end - start > 1 ? (start[0] == '-') & (start[1] != '-') : 0;
    const char *digits = start + negative;
    double value = std::numeric_limits<double>::quiet_NaN();
    const fast_float::parse_options options(fast_float::chars_format::general, mark);
    const char *stop = fast_float::from_chars_advanced(digits, end, value, options).ptr;
    return {stop == digits ? start : stop, value * (1 - 2 * negative)};
}
