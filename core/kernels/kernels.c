#include "core/kernels/kernels.h"

#include "core/base/memory.h"
#include "core/base/random.h"

#include <stdlib.h>
#include <string.h>

extern const struct kernels kernels_avx512, kernels_avx2, kernels_baseline, kernels_portable16;

static bool always(void)
{
    return true;
}

static bool never(void)
{
    return false;
}

#ifdef __x86_64__
static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avx512(void)
{
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
           __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
}

static bool has_avx512_bf16(void)
{
    return __builtin_cpu_supports("avx512bf16");
}
#endif

static const struct {
    const struct kernels *kernels;
    bool (*runs_here)(void);
    bool (*has_bf16)(void);
} instruction_sets[] = {
#ifdef __x86_64__
    {&kernels_avx512, has_avx512, has_avx512_bf16},
    {&kernels_avx2, has_avx2, never},
#endif
    {&kernels_baseline, always, never},
    /* AVX-512's tiles and bfloat16 in plain C: slow, but it lets any machine check them. */
    {&kernels_portable16, always, always},
};

const struct kernels *kernels_available(size_t index)
{
    for (size_t i = 0; i < COUNT(instruction_sets); i++)
        if (instruction_sets[i].runs_here() && index-- == 0)
            return instruction_sets[i].kernels;
    return NULL;
}

bool kernels_have_bf16(const struct kernels *kernels)
{
    for (size_t i = 0; i < COUNT(instruction_sets); i++)
        if (instruction_sets[i].kernels == kernels)
            return instruction_sets[i].has_bf16();
    return false;
}

enum error_code kernels_choose(const struct kernels **kernels, struct error *err)
{
    const char *forced = getenv("DESCENTD_ISA");
    for (size_t i = 0; (*kernels = kernels_available(i)); i++)
        if (!forced || !*forced || strcmp(forced, (*kernels)->name) == 0)
            return ERR_NONE;
    error_set(err, ERR_UNKNOWN_NAME, NULL,
              "DESCENTD_ISA is \"%.32s\", which this processor cannot run; unset it, or try \"%s\"",
              forced, kernels_available(0)->name);
    return ERR_UNKNOWN_NAME;
}

size_t product_scratch(const struct kernels *kernels, size_t rows, size_t width)
{
    const size_t padding = 2 * (size_t)MAX_LANES;
    rows += padding;
    width += padding;
    return 2 * kernels->panel * size_max(rows, width) + rows * width;
}

struct shuffle shuffle_create(uint32_t rows, uint64_t key)
{
    struct shuffle shuffle = {.rows = rows, .low_bits = 1};
    while ((uint64_t)1 << (2 * shuffle.low_bits) < rows)
        shuffle.low_bits++;
    shuffle.high_count = (uint32_t)divide_up(rows, (size_t)1 << shuffle.low_bits);
    for (size_t i = 0; i < COUNT(shuffle.keys); i++)
        shuffle.keys[i] = (uint32_t)random_at(key, i);
    return shuffle;
}
