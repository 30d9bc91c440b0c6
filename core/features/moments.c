#include "core/features/moments.h"

#include <float.h>
#include <math.h>

typedef double pair __attribute__((vector_size(16), aligned(sizeof(double)), may_alias));

void moments_add_all(struct moments *moments, const double *values, size_t count, double unit)
{
    if (count && moments->count == 0)
        moments->origin = values[0] * unit;
    const double origin = moments->origin;
    pair sums[2] = {{0}};
    pair squares[2] = {{0}};
    size_t done = 0;
    for (; done + 4 <= count; done += 4) {
#pragma GCC unroll 2
        for (size_t half = 0; half < 2; half++) {
            pair distance = *(const pair *)(values + done + 2 * half) * unit - origin;
            sums[half] += distance;
            squares[half] += distance * distance;
        }
    }
    moments->count += (double)done;
    moments->sum += (sums[0][0] + sums[0][1]) + (sums[1][0] + sums[1][1]);
    moments->squares += (squares[0][0] + squares[0][1]) + (squares[1][0] + squares[1][1]);
    for (; done < count; done++)
        moments_add(moments, values[done] * unit);
}

void moments_merge(struct moments *moments, const struct moments *more)
{
    if (moments->count == 0) {
        *moments = *more;
    } else if (more->count > 0) {
        double shift = more->origin - moments->origin;
        moments->count += more->count;
        moments->sum += more->sum + more->count * shift;
        moments->squares += more->squares + shift * (2 * more->sum + more->count * shift);
    }
}

double moments_mean(const struct moments *moments)
{
    return moments->count > 0 ? moments->origin + moments->sum / moments->count : 0;
}

double moments_deviation(const struct moments *moments)
{
    if (moments->count == 0)
        return 0;
    double offset = moments->sum / moments->count;
    double deviation = sqrt(fmax(0, moments->squares / moments->count - offset * offset));
    return deviation > 2 * DBL_EPSILON * fabs(moments_mean(moments)) ? deviation : 0;
}

double moments_unit(double min, double max)
{
    double largest = fmax(fabs(min), fabs(max));
    if (largest > 0x1p480)
        return 0x1p-544;
    return largest < 0x1p-400 ? 0x1p544 : 1;
}
