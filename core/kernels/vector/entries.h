/* The kernels under their names for one instruction set. kernels.h describes them. */
#ifndef DESCENT_KERNELS_ENTRIES_H
#define DESCENT_KERNELS_ENTRIES_H

#include "core/base/memory.h"
#include "core/kernels/kernels.h"
#include "core/kernels/vector/vec.h"

#define JOIN(name, isa) name##_##isa
#define NAME_FOR(name, isa) JOIN(name, isa)
#define KERNEL(name) NAME_FOR(name, ISA)

#define KERNEL_NAMES(X)         \
    X(multiply)                 \
    X(multiply_transposed)      \
    X(dot_rows)                 \
    X(activate)                 \
    X(score)                    \
    X(single_steps)             \
    X(single)                   \
    X(gather)                   \
    X(lookup_add)               \
    X(lookup_scatter)           \
    X(embed_periodic)           \
    X(embed_periodic_gradient)  \
    X(embed_piecewise)          \
    X(embed_piecewise_gradient) \
    X(scale_inputs)             \
    X(scale_inputs_back)        \
    X(blend)                    \
    X(update)                   \
    X(add)                      \
    X(sum_columns)              \
    X(sum)                      \
    X(sum_squares)              \
    X(shuffle)

#define DECLARE_KERNEL(name) extern __typeof__(*((struct kernels *)0)->name) KERNEL(name);
KERNEL_NAMES(DECLARE_KERNEL)

/* A tile of dot products is four rows of x by up to this many of y. */
enum { DOT_ROWS = 4, DOT_COLUMNS = TILE_VECTORS == 2 ? 3 : 5 };

/* The columns of `matrix` from `column` to the end of that panel, stored row by row. */
INLINE struct matrix matrix_panel(const struct matrix *matrix, size_t column)
{
    size_t width = size_min(PANEL, matrix->width - column);
    if (matrix->stride)
        return (struct matrix){matrix->data + column, matrix->rows, width, matrix->stride};
    return (struct matrix){matrix->data + column * matrix->rows, matrix->rows, width, width};
}

/* Cuts what is `left` into equal parts of at most `most`: 16 by 6 is 6, 5, 5 and not 6, 6, 4. */
INLINE size_t next_share(size_t left, size_t most)
{
    if (left <= most)
        return left;
    return left <= 2 * most ? (left + 1) / 2 : most;
}

enum { LINE_FLOATS = CACHE_LINE / sizeof(float) };

INLINE void lookahead_fetch_short(struct lookahead *ahead, size_t rows)
{
    if (!ahead || ahead->floats > SHORT_ROW)
        return;
    for (; rows && ahead->rows < ahead->rows_end; rows--) {
        const float *row = ahead->base + *ahead->rows++ * ahead->stride;
        for (size_t c = 0; c < ahead->floats; c += LINE_FLOATS)
            __builtin_prefetch(row + c, 0, 2);
        __builtin_prefetch(row + ahead->floats - 1, 0, 2);
    }
}

/* What one tile fetches. Bursts between tiles would stall, and their loops be mispredicted. */
struct fetch {
    const char *at;
    size_t step;
};

/* For a tile of `steps` steps. With no row to take, it keeps asking for `idle`, which is at hand.
 */
INLINE struct fetch lookahead_take(struct lookahead *ahead, size_t steps, const void *idle)
{
    if (!ahead || ahead->floats <= SHORT_ROW || ahead->rows == ahead->rows_end || !steps)
        return (struct fetch){idle, 0};
    ahead->credit += ahead->n_rows;
    if (ahead->credit < ahead->n_tiles)
        return (struct fetch){idle, 0};
    ahead->credit -= ahead->n_tiles;
    return (struct fetch){(const char *)(ahead->base + *ahead->rows++ * ahead->stride),
                          (uint32_t)(ahead->floats * sizeof(float) + CACHE_LINE) / (uint32_t)steps};
}

INLINE void fetch_step(struct fetch *fetch)
{
    __builtin_prefetch(fetch->at, 0, 2);
    fetch->at += fetch->step;
}

#endif
