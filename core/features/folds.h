/* Deals the usable rows into folds. */
#ifndef DESCENT_FEATURES_FOLDS_H
#define DESCENT_FEATURES_FOLDS_H

#include "core/features/split.h"

/* The most folds, up to `wanted`, that `kept` usable rows can fill. 1 if they are too few. */
size_t folds_possible(const struct binding *binding, size_t group, size_t kept, size_t wanted);

#endif
