/*
 * Prints the instruction set in use and one core's multiply-add rate, in operations a second,
 * with every operand in a register. DESCENTD_ISA chooses the set as it does for the daemon.
 * Usage: limit fp32|bf16
 */
#include "core/base/clock.h"
#include "core/base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#define IN_REGISTER "+v"
enum { CHAINS = 12 };
#else
#define IN_REGISTER "+w"
enum { CHAINS = 24 };
#endif

enum { ROUNDS = 100000 };

/* Independent sums hide the latency. The empty asm keeps the compiler from sharing their work. */
#define DEFINE_BURST(name, lanes, multiply_add)                                  \
    static void name(void)                                                       \
    {                                                                            \
        typedef float vec __attribute__((vector_size((lanes) * sizeof(float)))); \
        vec sums[CHAINS] = {0};                                                  \
        vec factor = sums[0] + 1;                                                \
        for (int round = 0; round < ROUNDS; round++) {                           \
            _Pragma("GCC unroll 24") for (int i = 0; i < CHAINS; i++)            \
            {                                                                    \
                vec sum = sums[i];                                               \
                __asm__ volatile("" : IN_REGISTER(factor), IN_REGISTER(sum));    \
                sums[i] = (multiply_add);                                        \
            }                                                                    \
        }                                                                        \
    }

DEFINE_BURST(burst_baseline, 4, sum + factor * factor)

#ifdef __x86_64__
__attribute__((target("avx2,fma"))) static void burst_avx2(void);
__attribute__((target("avx512f"))) static void burst_avx512(void);
__attribute__((target("avx512f,avx512bf16"))) static void burst_bf16(void);
DEFINE_BURST(burst_avx2, 8, _mm256_fmadd_ps(factor, factor, sum))
DEFINE_BURST(burst_avx512, 16, _mm512_fmadd_ps(factor, factor, sum))
DEFINE_BURST(burst_bf16, 16, _mm512_dpbf16_ps(sum, (__m512bh)factor, (__m512bh)factor))
#endif

struct instruction {
    const char *isa, *precision;
    bool supported;
    int products;
    void (*burst)(void);
};

static double operations_per_second(const struct instruction *instruction)
{
    double start = clock_seconds(), elapsed, bursts = 0;
    do {
        instruction->burst();
        bursts++;
        elapsed = clock_seconds() - start;
    } while (elapsed < 0.15);
    return bursts * ROUNDS * CHAINS * instruction->products * 2 / elapsed;
}

int main(int argc, char **argv)
{
    const struct instruction widest_first[] = {
#ifdef __x86_64__
        {"avx512", "bf16", __builtin_cpu_supports("avx512bf16"), 32, burst_bf16},
        {"avx512", "fp32", __builtin_cpu_supports("avx512f"), 16, burst_avx512},
        {"avx2", "fp32", __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"), 8,
         burst_avx2},
#endif
        {"baseline", "fp32", true, 4, burst_baseline},
    };
    const char *precision = argc > 1 ? argv[1] : "fp32";
    const char *forced = getenv("DESCENTD_ISA");
    for (size_t i = 0; i < COUNT(widest_first); i++) {
        const struct instruction *row = &widest_first[i];
        if (row->supported && strcmp(row->precision, precision) == 0 &&
            (!forced || !*forced || strcmp(row->isa, forced) == 0)) {
            printf("%s %.0f\n", row->isa, operations_per_second(row));
            return EXIT_SUCCESS;
        }
    }
    fprintf(stderr, "no %s instruction to measure\n", precision);
    return EXIT_FAILURE;
}
