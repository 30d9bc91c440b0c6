#ifndef DESCENT_OPTIM_SCHEDULE_H
#define DESCENT_OPTIM_SCHEDULE_H

#include "core/base/variant.h"

/* Each has `warmup` among its params. */
const struct variant *schedule_variant(size_t index);

#endif
