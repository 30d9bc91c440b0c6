#include "core/base/random.h"
#include "core/kernels/vector/entries.h"
#include "core/kernels/vector/vec_math.h"

INLINE vec activation_of(enum activation activation, vec x, vec *slope)
{
    switch (activation) {
    case ACT_TANH: {
        vec y = vec_tanh(x);
        *slope = 1.0F - y * y;
        return y;
    }
    case ACT_SIGMOID: {
        vec y = vec_sigmoid(x);
        *slope = y - y * y;
        return y;
    }
    case ACT_SILU: {
        vec gate = vec_sigmoid(x);
        vec y = x * gate;
        *slope = gate + y * (1.0F - gate);
        return y;
    }
    case ACT_GELU: {
        vec density;
        vec gate = vec_normal_cdf(x, &density);
        *slope = gate + x * density;
        return x * gate;
    }
    default:
        *slope = vec_keep(x > 0.0F, vec_splat(1));
        return vec_max((vec){0}, x);
    }
}

INLINE void activate_rows(struct activate job, enum activation activation, bool drops)
{
    const int32_t drop_below = (int32_t)((double)job.dropout * INT32_MAX);
    const vec kept = vec_splat(1 / (1 - job.dropout));
    for (size_t r = 0; r < job.rows; r++) {
        uint32_t row_key =
            drops ? (uint32_t)(random_at(job.key, job.first_row + r) + job.first_unit) : 0;
        ivec unit = vec_lane_numbers();
        for (size_t c = 0; c < job.units; c += LANES, unit += LANES) {
            size_t at = r * job.stride + c;
            ivec live = unit < (int32_t)job.units;
            vec slope;
            vec value = activation_of(activation, vec_load(job.values + at), &slope);
            if (drops) {
                live &= (ivec)(vec_hash((uvec)unit + row_key) >> 1) >= drop_below;
                value *= kept;
                slope *= kept;
            }
            vec_store(job.values + at, vec_keep(live, value));
            if (job.slopes)
                vec_store(job.slopes + at, vec_keep(live, slope));
        }
    }
}

void KERNEL(activate)(const struct activate *activate)
{
    UNROLLED
    for (int constant = 0; constant < ACT_COUNT; constant++) {
        if ((int)activate->activation != constant)
            continue;
        if (activate->dropout > 0)
            activate_rows(*activate, constant, true);
        else
            activate_rows(*activate, constant, false);
    }
}
