#include "api/number.h"

#include <charconv>
#include <cmath>
#include <limits>

template <typename Real> static size_t format_real(char *out, Real value)
{
    /*
     * JSON readers tell integers by their spelling. Left alone, a million would be 1e+06, and 2^70
     * a row of digits that overflows.
     */
    char *end = out + NUMBER_SIZE - 1;
    if (!(std::fabs(value) < 2 / std::numeric_limits<Real>::epsilon()))
        return std::to_chars(out, end, value, std::chars_format::scientific).ptr - out;
    const auto whole = static_cast<int64_t>(value);
    if (static_cast<Real>(whole) == value)
        return std::to_chars(out, end, whole).ptr - out;
    return std::to_chars(out, end, value).ptr - out;
}

size_t number_format(char *out, double value)
{
    return format_real(out, value);
}

size_t number_format_float(char *out, float value)
{
    return format_real(out, value);
}

size_t number_format_u64(char *out, uint64_t value)
{
    return std::to_chars(out, out + NUMBER_SIZE - 1, value).ptr - out;
}
