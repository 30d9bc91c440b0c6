/* The losses of a single output. */
#ifndef DESCENT_KERNELS_LOSSES_H
#define DESCENT_KERNELS_LOSSES_H

#include "core/kernels/kernels.h"
#include "core/kernels/vector/vec_math.h"

INLINE vec loss_of(enum loss loss, vec output, vec target, vec *slope)
{
    vec miss = output - target;
    switch (loss) {
    case LOSS_MAE:
        *slope = vec_keep(miss != 0.0F, vec_with_sign(vec_splat(1), miss));
        return vec_abs(miss);
    case LOSS_HUBER:
        *slope = vec_min(vec_splat(1), vec_max(vec_splat(-1), miss));
        return *slope * (miss - 0.5F * *slope);
    case LOSS_CROSS_ENTROPY: {
        vec decay = vec_exp(-vec_abs(output));
        *slope = vec_sigmoid_from(output, decay) - target;
        return (vec_max((vec){0}, output) - output * target) + vec_log1p(decay);
    }
    default:
        *slope = miss + miss;
        return miss * miss;
    }
}

#endif
