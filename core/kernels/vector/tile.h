/* The register tile of a matrix product, run down one panel. */
#ifndef DESCENT_KERNELS_TILE_H
#define DESCENT_KERNELS_TILE_H

#include "core/kernels/vector/entries.h"

/* A product whose `b` is one panel, stored row by row. The fields are those of a product. */
struct strip {
    const float *a;
    size_t rows, a_row, a_column;
    struct matrix b;
    const uint32_t *b_ids; /* only for a panel of full width */
    float *out;
    size_t out_stride;
    const float *bias, *gate;
    const float *claim; /* laid out as `out`, and about to be written; may be NULL */
    enum ending ending;
    bool accumulate, bf16;
    struct lookahead *lookahead;
};

void KERNEL(multiply_strip)(const struct strip *strip);

#endif
