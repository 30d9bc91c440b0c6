#include "api/number.h"

#include <charconv>
#include <cmath>
#include <limits>

template <typename Real> static size_t format_real(char *out, Real value)
{
    /* Left alone, a million would be 1e+06, which JSON readers take for a fraction. */
    const Real exact_below = 2 / std::numeric_limits<Real>::epsilon();
    char *end = out + NUMBER_SIZE - 1;
    if (std::fabs(value) < exact_below && static_cast<Real>(static_cast<int64_t>(value)) == value)
        return std::to_chars(out, end, static_cast<int64_t>(value)).ptr - out;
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
