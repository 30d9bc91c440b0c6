#include "core/base/range.h"

#include <float.h>

/* The kernels flush denormals, so to them anything below FLT_MIN is zero. */
static double narrowed(double value)
{
    return fabs(value) < FLT_MIN ? 0 : (float)value;
}

enum error_code range_check(const struct range *range, double value, const char *field,
                            struct error *err)
{
    bool inside = fabs(value) <= FLT_MAX &&
                  (range->low_open ? narrowed(value) > range->low : value >= range->low) &&
                  (range->high_open ? narrowed(value) < range->high : value <= range->high);
    if (inside)
        return ERR_NONE;
    return error_set(err, ERR_OUT_OF_RANGE, field,
                     "%s: expected a number %s (in single precision), got %.15g", field,
                     range->text, value);
}
