/* The register tile of a matrix product, run down one panel. */
#ifndef DESCENT_KERNELS_TILE_H
#define DESCENT_KERNELS_TILE_H

#include "core/kernels/vector/entries.h"

/* A product whose `b` is at most one panel wide and is stored row by row. */
struct strip {
    struct product product;
    const float *next_b; /* what the following strip will read, to be fetched meanwhile */
    size_t next_b_size;
};

void KERNEL(multiply_strip)(const struct strip *strip);

#endif
