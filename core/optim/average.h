/* The exponentially weighted average behind momentum, RMSprop, Adam and the smoothed loss. */
#ifndef DESCENT_OPTIM_AVERAGE_H
#define DESCENT_OPTIM_AVERAGE_H

#include <math.h>
#include <stdint.h>

/* For scalars and vectors alike. `rest` is 1 - beta, worked out before beta is narrowed. */
#define AVERAGE_IN(average, sample, beta, rest) ((beta) * (average) + (rest) * (sample))

/* An average that started at zero is unbiased once it is divided by this. */
static inline double average_correction(double beta, uint64_t samples)
{
    /* Past here beta^samples is below e^-40, which a double cannot tell from zero beside 1. */
    if ((double)samples * (1 - beta) > 40)
        return 1;
    return 1 - pow(beta, (double)samples);
}

#endif
