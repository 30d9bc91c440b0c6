/* Means and variances that lose nothing to a large offset. */
#ifndef DESCENT_FEATURES_MOMENTS_H
#define DESCENT_FEATURES_MOMENTS_H

#include <stddef.h>

/* Starts as {0}. The sums are of distances from `origin`, the first value. */
struct moments {
    double count, origin, sum, squares;
};

static inline void moments_add(struct moments *moments, double value)
{
    if (moments->count == 0)
        moments->origin = value;
    double distance = value - moments->origin;
    moments->count++;
    moments->sum += distance;
    moments->squares += distance * distance;
}

/* Adds each of `values` times `unit`. */
void moments_add_all(struct moments *moments, const double *values, size_t count, double unit);
void moments_merge(struct moments *moments, const struct moments *more);

/* Both are 0 without values. */
double moments_mean(const struct moments *moments);
/* The population's standard deviation; 0 where the values differ by rounding alone. */
double moments_deviation(const struct moments *moments);

/* A power of two that keeps the squares of values from `min` to `max` within range. */
double moments_unit(double min, double max);

#endif
