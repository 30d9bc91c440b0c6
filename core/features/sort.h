#ifndef DESCENT_FEATURES_SORT_H
#define DESCENT_FEATURES_SORT_H

#include <stddef.h>
#include <stdint.h>

/* Ascending, in linear time. `scratch` has room for `count` keys, which is below 2^32. */
void sort_keys(uint32_t *keys, uint32_t *scratch, size_t count);

/* Interpolated between its neighbours. Reorders the `count` values, of which none is NaN. */
double quantile_of(double *values, size_t count, double share);

#endif
