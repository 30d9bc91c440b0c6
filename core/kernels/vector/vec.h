/* The vector type and its primitives: all that differs between instruction sets is here. */
#ifndef DESCENT_KERNELS_VEC_H
#define DESCENT_KERNELS_VEC_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifndef ISA
#define ISA baseline
#define LANES 4
#endif

#if defined(__x86_64__)
#include <immintrin.h>
#else
#include <arm_neon.h>
#endif

/* Copying the kernels out is only for speed, and takes minutes to compile in the checking builds.
 */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__) || \
    (LANES == 16 && !defined(__AVX512F__))
#define INLINE static inline
#define UNROLLED
#else
#define INLINE static inline __attribute__((always_inline))
/* For loops over a tile's registers, which stay registers only if every index is a constant. */
#define UNROLLED _Pragma("GCC unroll 16")
#endif

/* A tile takes three quarters of the registers: there are 16 or 32. */
#if LANES == 16 || defined(__aarch64__)
#define TILE_VECTORS 4
#else
#define TILE_VECTORS 2
#endif
#define PANEL ((size_t)TILE_VECTORS * LANES)

#define HAS_BF16 (LANES == 16)

#define VECTOR_OF(type, lanes) type __attribute__((vector_size((lanes)*4), aligned(4), may_alias))
typedef VECTOR_OF(float, LANES) vec;
typedef VECTOR_OF(int32_t, LANES) ivec;
typedef VECTOR_OF(uint32_t, LANES) uvec;
typedef VECTOR_OF(float, 4) quad;
typedef VECTOR_OF(float, 8) octet;

/* Lists f(first lane) for each group of four lanes. */
#if LANES == 4
#define EACH_QUAD(f) f(0)
#elif LANES == 8
#define EACH_QUAD(f) f(0), f(4)
#else
#define EACH_QUAD(f) f(0), f(4), f(8), f(12)
#endif

/* Picks this instruction set's own operation, where the language has no operator for it. */
#if LANES == 16 && defined(__AVX512F__)
#define NATIVE(x86, arm) _mm512_##x86
#elif LANES == 8
#define NATIVE(x86, arm) _mm256_##x86
#elif LANES == 4 && defined(__x86_64__)
#define NATIVE(x86, arm) _mm_##x86
#elif LANES == 4
#define NATIVE(x86, arm) arm
#endif

/*
 * Has `value` in a register at this very point. Left alone, GCC hoists a tile's loads above its
 * multiply-adds, runs out of registers and spills the sums.
 */
#if !defined(NATIVE)
#define VEC_PIN(value) (void)(value)
#elif defined(__x86_64__)
#define VEC_PIN(value) __asm__ volatile("" : "+v"(value))
#else
#define VEC_PIN(value) __asm__ volatile("" : "+w"(value))
#endif

INLINE vec vec_load(const float *from)
{
    return *(const vec *)from;
}

INLINE void vec_store(float *to, vec value)
{
    *(vec *)to = value;
}

INLINE vec vec_splat(float value)
{
#ifdef NATIVE
    return NATIVE(set1_ps, vdupq_n_f32)(value);
#else
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (vec)(bits | (uvec){0});
#endif
}

INLINE ivec vec_lane_numbers(void)
{
#define FOUR_FROM(i) (i), (i) + 1, (i) + 2, (i) + 3
    return (ivec){EACH_QUAD(FOUR_FROM)};
}

/* All ones in the first `count` lanes. */
INLINE ivec vec_first_lanes(size_t count)
{
    return vec_lane_numbers() < (int32_t)(count < LANES ? count : LANES);
}

INLINE vec vec_keep(ivec mask, vec value)
{
    return (vec)(mask & (ivec)value);
}

INLINE vec vec_select(ivec mask, vec yes, vec no)
{
    return (vec)((mask & (ivec)yes) | (~mask & (ivec)no));
}

INLINE vec vec_abs(vec value)
{
    return (vec)((ivec)value & INT32_MAX);
}

INLINE vec vec_with_sign(vec magnitude, vec sign)
{
    return (vec)((ivec)magnitude | ((ivec)sign & INT32_MIN));
}

/* a * b + c, always rounded the same way. */
INLINE vec vec_fma(vec a, vec b, vec c)
{
#if defined(NATIVE) && defined(__FMA__)
    return NATIVE(fmadd_ps, )(a, b, c);
#elif defined(NATIVE) && defined(__aarch64__)
    return vfmaq_f32(c, a, b);
#else
    return a * b + c;
#endif
}

/* A tile's step: `sum` plus a * b, in the order written. */
INLINE vec vec_add_product(vec sum, vec a, vec b)
{
#if defined(NATIVE) && defined(__FMA__)
    /* Spelled out, or GCC sums into a factor's register and then copies the sum back. */
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
    sum = vec_fma(a, b, sum);
    VEC_PIN(sum);
#endif
    return sum;
}

/* In these two a NaN in `value` comes through, so that divergence is never hidden. */
INLINE vec vec_max(vec bound, vec value)
{
#ifdef NATIVE
    return NATIVE(max_ps, vmaxq_f32)(bound, value);
#else
    return vec_select(bound > value, bound, value);
#endif
}

INLINE vec vec_min(vec bound, vec value)
{
#ifdef NATIVE
    return NATIVE(min_ps, vminq_f32)(bound, value);
#else
    return vec_select(bound < value, bound, value);
#endif
}

INLINE vec vec_sqrt(vec value)
{
#ifdef NATIVE
    return NATIVE(sqrt_ps, vsqrtq_f32)(value);
#else
    for (int i = 0; i < LANES; i++)
        value[i] = sqrtf(value[i]);
    return value;
#endif
}

/* Four floats from each of LANES / 4 places, `stride` apart. */
INLINE vec vec_load_quads(const float *from, size_t stride)
{
#define QUAD_AT(i) (*(const quad *)(from + (i)*stride))
#define OCTET_AT(i) \
    __builtin_shufflevector(QUAD_AT(i), QUAD_AT((i) + 1), FOUR_FROM(0), FOUR_FROM(4))
#if LANES == 4
    (void)stride;
    return *(const quad *)from;
#elif LANES == 8
    return _mm256_loadu2_m128(from + stride, from);
#else
    return __builtin_shufflevector(OCTET_AT(0), OCTET_AT(2), EACH_QUAD(FOUR_FROM));
#endif
}

/* The sum of a vector's groups of four lanes. */
INLINE quad vec_fold(vec value)
{
#if LANES == 4
    return value;
#else
#if LANES == 16
    octet half = __builtin_shufflevector(value, value, FOUR_FROM(0), FOUR_FROM(4)) +
                 __builtin_shufflevector(value, value, FOUR_FROM(8), FOUR_FROM(12));
#else
    octet half = value;
#endif
    return __builtin_shufflevector(half, half, FOUR_FROM(0)) +
           __builtin_shufflevector(half, half, FOUR_FROM(4));
#endif
}

INLINE float vec_sum(vec value)
{
    quad sums = vec_fold(value);
    sums += __builtin_shufflevector(sums, sums, 2, 3, 2, 3);
    return sums[0] + sums[1];
}

#define ZIP_LOW(i) (i), (i) + LANES, (i) + 1, (i) + LANES + 1
#define ZIP_HIGH(i) ZIP_LOW((i) + 2)
#define PAIRS_LOW(i) (i), (i) + 1, (i) + LANES, (i) + LANES + 1
#define PAIRS_HIGH(i) PAIRS_LOW((i) + 2)
#define MIX(a, b, pattern) __builtin_shufflevector(a, b, EACH_QUAD(pattern))

/* Transposes the 4 by 4 block that four vectors have in each group of four lanes. */
INLINE void vec_transpose_quads(vec v[4])
{
    vec low01 = MIX(v[0], v[1], ZIP_LOW), high01 = MIX(v[0], v[1], ZIP_HIGH);
    vec low23 = MIX(v[2], v[3], ZIP_LOW), high23 = MIX(v[2], v[3], ZIP_HIGH);
    v[0] = MIX(low01, low23, PAIRS_LOW);
    v[1] = MIX(low01, low23, PAIRS_HIGH);
    v[2] = MIX(high01, high23, PAIRS_LOW);
    v[3] = MIX(high01, high23, PAIRS_HIGH);
}

/* The sums of four vectors. */
INLINE quad vec_sum_four(vec a, vec b, vec c, vec d)
{
    vec ab = MIX(a, b, ZIP_LOW) + MIX(a, b, ZIP_HIGH);
    vec cd = MIX(c, d, ZIP_LOW) + MIX(c, d, ZIP_HIGH);
    return vec_fold(MIX(ab, cd, PAIRS_LOW) + MIX(ab, cd, PAIRS_HIGH));
}

/* A well-mixed function of each lane. */
INLINE uvec vec_hash(uvec bits)
{
    bits = (bits ^ (bits >> 16)) * 0x85ebca6bU;
    bits = (bits ^ (bits >> 13)) * 0xc2b2ae35U;
    return bits ^ (bits >> 16);
}

#if HAS_BF16
/* The 32 values of `low` and `high`, in order, rounded to bfloat16: two to a lane. */
INLINE vec vec_to_bf16(vec low, vec high)
{
#ifdef __AVX512BF16__
    return (vec)_mm512_cvtne2ps_pbh(high, low);
#else
    uint16_t halves[2 * LANES];
    for (int i = 0; i < 2 * LANES; i++) {
        uint32_t bits = ((uvec)(i < LANES ? low : high))[i % LANES];
        halves[i] = (uint16_t)((bits + 0x7fff + ((bits >> 16) & 1)) >> 16);
    }
    memcpy(&low, halves, sizeof low);
    return low;
#endif
}

/* The same, but each lane holds that lane of `even` and of `odd`. */
INLINE vec vec_zip_bf16(vec even, vec odd)
{
    typedef uint16_t halves __attribute__((vector_size(LANES * 4)));
#define ZIP_FOUR(i) ZIP_LOW(i), ZIP_HIGH(i)
    halves both = (halves)vec_to_bf16(even, odd);
    return (vec)MIX(both, both, ZIP_FOUR);
}

/* `sum` plus the products of each lane's two values in `a` and `b`. */
INLINE vec vec_add_bf16_products(vec sum, vec a, vec b)
{
#ifdef __AVX512BF16__
    sum = _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
#else
    sum += (vec)((uvec)a & 0xffff0000U) * (vec)((uvec)b & 0xffff0000U);
    sum += (vec)((uvec)a << 16) * (vec)((uvec)b << 16);
#endif
    VEC_PIN(sum);
    return sum;
}
#endif

#endif
