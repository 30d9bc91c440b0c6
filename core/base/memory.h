/* Array sizes, checked for overflow. Everything here is released with free(). */
#ifndef DESCENT_BASE_MEMORY_H
#define DESCENT_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

enum { CACHE_LINE = 64 };

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

static inline size_t divide_up(size_t value, size_t unit)
{
    return value / unit + (value % unit != 0);
}

static inline size_t round_up(size_t value, size_t unit)
{
    return divide_up(value, unit) * unit;
}

/*
 * An uninitialised array for vector code: it starts on a cache line, is followed by one zeroed
 * line that may be read, and asks for huge pages when it is large. NULL if there is no room.
 */
void *array_alloc(size_t count, size_t size);
void *array_alloc_zeroed(size_t count, size_t size);

/* Makes room for `needed` items in the array that `array_address` points to. */
bool array_reserve(void *array_address, size_t *capacity, size_t needed, size_t size);

#endif
