#include "core/base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

void *array_alloc(size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        return NULL;
    size_t alignment = bytes >= HUGE_PAGE / 2 ? HUGE_PAGE : CACHE_LINE;
    size_t reserved = round_up(bytes + CACHE_LINE, alignment);
    char *array = aligned_alloc(alignment, reserved);
    if (!array)
        return NULL;
    /* Shuffled rows would miss the TLB on every read. Only advice, so failure is fine. */
    if (alignment == HUGE_PAGE)
        (void)madvise(array, reserved, MADV_HUGEPAGE);
    memset(array + bytes, 0, CACHE_LINE);
    return array;
}

void *array_alloc_zeroed(size_t count, size_t size)
{
    void *array = array_alloc(count, size);
    return array ? memset(array, 0, count * size) : NULL;
}

bool array_reserve(void *array_address, size_t *capacity, size_t needed, size_t size)
{
    if (needed <= *capacity)
        return true;
    size_t grown = size_max(size_max(needed, 8), *capacity + *capacity / 2);
    void *array;
    memcpy(&array, array_address, sizeof array);
    void *moved = reallocarray(array, grown, size);
    if (!moved)
        return false;
    memcpy(array_address, &moved, sizeof moved);
    *capacity = grown;
    /* cppcheck-suppress memleak ; the caller's pointer has it now */
    return true;
}
