/* The kernels under their names for one instruction set. kernels.h describes them. */
#ifndef DESCENT_KERNELS_ENTRIES_H
#define DESCENT_KERNELS_ENTRIES_H

#include "core/base/memory.h"
#include "core/kernels/kernels.h"
#include "core/kernels/vector/vec.h"

#define JOIN(name, isa) name##_##isa
#define NAME_FOR(name, isa) JOIN(name, isa)
#define KERNEL(name) NAME_FOR(name, ISA)

#define KERNEL_NAMES(X)    \
    X(multiply)            \
    X(multiply_transposed) \
    X(dot_rows)            \
    X(activate)            \
    X(score)               \
    X(single_steps)        \
    X(single)              \
    X(gather)              \
    X(lookup_add)          \
    X(lookup_scatter)      \
    X(update)              \
    X(add)                 \
    X(sum_columns)         \
    X(sum)                 \
    X(sum_squares)         \
    X(shuffle)

#define DECLARE_KERNEL(name) extern __typeof__(*((struct kernels *)0)->name) KERNEL(name);
KERNEL_NAMES(DECLARE_KERNEL)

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

/* Fetches the bytes that `multiply_adds` of work have paid for. */
INLINE void lookahead_advance(struct lookahead *ahead, size_t multiply_adds)
{
    if (!ahead)
        return;
    size_t at = ahead->fetched;
    size_t due = ahead->due + (multiply_adds * ahead->bytes_per_work >> LOOKAHEAD_WORK_BITS);
    for (const size_t size = ahead->row_bytes; ahead->rows < ahead->rows_end; ahead->rows++) {
        const char *row = ahead->base + *ahead->rows * ahead->stride_bytes;
        for (size_t end = size_min(due, size); at < end; at += CACHE_LINE)
            __builtin_prefetch(row + at, 0, 2);
        if (due < size)
            break;
        __builtin_prefetch(row + size - 1, 0, 2);
        due -= size;
        at = 0;
    }
    ahead->fetched = at;
    ahead->due = due;
}

#endif
