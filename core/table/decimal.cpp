#include "core/table/decimal.h"

#include <fast_float/fast_float.h>
#include <limits>

__attribute__((flatten)) decimal decimal_read(const char *start, const char *end, char mark)
{
    double value = std::numeric_limits<double>::quiet_NaN();
    const fast_float::parse_options options(fast_float::chars_format::general, mark);
    const char *stop = fast_float::from_chars_advanced(start, end, value, options).ptr;
    return {stop, value};
}
