/* The values that a numeric setting may take. */
#ifndef DESCENT_BASE_RANGE_H
#define DESCENT_BASE_RANGE_H

#include "core/base/error.h"

#include <math.h>
#include <stdbool.h>

struct range {
    double low, high;
    bool low_open, high_open;
    const char *text; /* completes "expected a number …" */
};

/* clang-format off */
#define ABOVE(low) {(low), INFINITY, true, true, "above " #low}
#define AT_LEAST(low) {(low), INFINITY, false, true, "of at least " #low}
#define BETWEEN(low, high) {(low), (high), false, false, "from " #low " to " #high}
#define HALF_OPEN(low, high) {(low), (high), false, true, "of at least " #low " and below " #high}
#define ABOVE_UP_TO(low, high) {(low), (high), true, false, "above " #low " and at most " #high}
#define OPEN(low, high) {(low), (high), true, true, "above " #low " and below " #high}
/* clang-format on */

/* Open ends are also checked after narrowing to float, where 0.99999999 becomes 1. */
enum error_code range_check(const struct range *range, double value, const char *field,
                            struct error *err);

#endif
