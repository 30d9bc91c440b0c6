/* An estimate of a job's memory, from what is known before it starts. */
#ifndef DESCENT_TRAIN_FOOTPRINT_H
#define DESCENT_TRAIN_FOOTPRINT_H

#include "core/train/config.h"

struct train_outline footprint_of(const struct train_config *config,
                                  const struct network_shape *shape,
                                  const struct feature_outline *outline,
                                  const struct feature_source *source);

#endif
