#ifndef DESCENT_OPTIM_OPTIMIZER_H
#define DESCENT_OPTIM_OPTIMIZER_H

#include "core/base/variant.h"

const struct variant *optimizer_variant(size_t index);

#endif
