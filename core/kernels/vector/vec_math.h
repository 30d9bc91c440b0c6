/* Elementary functions on vectors, good to a few units in the last place. */
#ifndef DESCENT_KERNELS_VEC_MATH_H
#define DESCENT_KERNELS_VEC_MATH_H

#include "core/kernels/vector/vec.h"

#define LN2_HIGH 0.693359375F /* few bits, so that whole multiples of it are exact */
#define LN2_LOW (-2.12194440e-4F)

/* Splits e^x into scale * (1 + the result), for x at most 0. The scale is 0 below about -88. */
INLINE vec vec_exp_parts(vec x, vec *scale)
{
    const float rounder = 0x1.8p23F + 127; /* leaves the biased exponent in the low bits */
    x = vec_max(vec_splat(-88), x);
    vec shifted = x * (float)M_LOG2E + rounder;
    vec n = shifted - rounder;
    vec r = x - n * LN2_HIGH - n * LN2_LOW;
    *scale = (vec)((uvec)shifted << 23);
    vec square = r * r;
    vec tail = (1.0F / 24 + r * (1.0F / 120)) + square * (1.0F / 720 + r * (1.0F / 5040));
    return r + square * ((0.5F + r * (1.0F / 6)) + square * tail);
}

/* For x at most 0. */
INLINE vec vec_exp(vec x)
{
    vec scale;
    vec rest = vec_exp_parts(x, &scale);
    return scale + scale * rest;
}

/* log((1 + s) / (1 - s)), for |s| up to 1/3. */
INLINE vec vec_log_ratio(vec s)
{
    vec z = s * s;
    vec tail = 2.0F / 9 + z * (2.0F / 11 + z * (2.0F / 13));
    return s * (2.0F + z * (2.0F / 3 + z * (2.0F / 5 + z * (2.0F / 7 + z * tail))));
}

/* log(1 + x), for x of at least 0. */
INLINE vec vec_log1p(vec x)
{
    ivec bits = (ivec)(1.0F + x);
    ivec exponent = (bits >> 23) - 127;
    vec mantissa = (vec)((bits & 0x007fffff) | 0x3f800000);
    /* Below 2 the sum has dropped x's low bits, so x itself is used. */
    vec fraction = vec_select(exponent > 0, mantissa - 1.0F, x);
    return __builtin_convertvector(exponent, vec) * (float)M_LN2 +
           vec_log_ratio(fraction / (2.0F + fraction));
}

/* `decay` is e^-|x|. */
INLINE vec vec_sigmoid_from(vec x, vec decay)
{
    return vec_select(x >= 0.0F, vec_splat(1), decay) / (1.0F + decay);
}

INLINE vec vec_sigmoid(vec x)
{
    return vec_sigmoid_from(x, vec_exp(-vec_abs(x)));
}

INLINE vec vec_tanh(vec x)
{
    vec scale;
    vec rest = vec_exp_parts(-2.0F * vec_abs(x), &scale);
    vec below_one = (1.0F - scale) - scale * rest;
    return vec_with_sign(below_one / (2.0F - below_one), x);
}

/* The normal distribution function and its density, by Abramowitz and Stegun's 26.2.17. */
INLINE vec vec_normal_cdf(vec x, vec *density)
{
    *density = vec_exp(-0.5F * x * x) * (float)(M_2_SQRTPI * M_SQRT1_2 / 2);
    vec t = 1.0F / (1.0F + 0.2316419F * vec_abs(x));
    vec high = 1.781477937F + t * (-1.821255978F + t * 1.330274429F);
    vec tail = *density * t * (0.319381530F + t * (-0.356563782F + t * high));
    return vec_select(x >= 0.0F, 1.0F - tail, tail);
}

/* What is left of an angle in turns after the nearest whole turn; for angles below 2^22. */
INLINE vec vec_part_of_turn(vec turns)
{
    const float rounder = 0x1.8p23F;
    return turns - ((turns + rounder) - rounder);
}

/* cos(2 pi x), for |x| up to 1/2. */
INLINE vec vec_cos_turn(vec x)
{
    vec z = x * x, square = z * z;
    vec high = (60.1676347F - 25.9676056F * z) + 6.52865911F * square;
    return (1.0F - 19.7392045F * z) + square * ((64.9391175F - 85.4501404F * z) + square * high);
}

/* sin(2 pi x), for |x| up to 1/2. It serves gradients only, and is good to 1e-5. */
INLINE vec vec_sin_turn(vec x)
{
    vec z = x * x, square = z * z;
    vec high = (81.3654677F - 74.4707893F * z) + 32.7685259F * square;
    return x * ((6.28305406F - 41.3311211F * z) + square * high);
}

#endif
