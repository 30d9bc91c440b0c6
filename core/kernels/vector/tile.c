#include "core/kernels/vector/tile.h"

/* A constant in each copy of the tile, so that the sums live in registers. */
struct tile_shape {
    size_t rows, vectors;
    bool bf16;
};

#define EACH_SUM(shape, r, v)                 \
    UNROLLED                                  \
    for (size_t r = 0; r < (shape).rows; r++) \
        UNROLLED                              \
    for (size_t v = 0; v < (shape).vectors; v++)

typedef vec tile_sums[TILE_ROWS][TILE_VECTORS];

INLINE void tile_start(tile_sums sums, const struct product *p, size_t at, struct tile_shape shape)
{
    if (p->accumulate) {
        EACH_SUM (shape, r, v)
            sums[r][v] = vec_load(p->out + at + r * p->out_stride + v * LANES);
    } else if (p->bias) {
        EACH_SUM (shape, r, v)
            sums[r][v] = vec_load(p->bias + v * LANES);
    } else {
        EACH_SUM (shape, r, v)
            sums[r][v] = (vec){0};
    }
}

INLINE void tile_multiply(tile_sums sums, const struct product *p, size_t row,
                          struct tile_shape shape)
{
    const size_t a_row = p->a_row, a_column = p->a_column, b_row = p->b.stride;
    const float *a = p->a + row * a_row;
    const float *b = p->b.data;
#pragma GCC unroll 2
    for (size_t left = p->b.rows; left; left--, a += a_column, b += b_row) {
        vec across[TILE_VECTORS];
        UNROLLED
        for (size_t v = 0; v < shape.vectors; v++)
            across[v] = vec_load(b + v * LANES);
        EACH_SUM (shape, r, v) {
            vec down = vec_splat(a[r * a_row]);
#if HAS_BF16
            if (shape.bf16) {
                sums[r][v] = vec_fma_bf16(down, across[v], sums[r][v]);
                continue;
            }
#endif
            sums[r][v] = vec_fma(down, across[v], sums[r][v]);
        }
    }
}

INLINE void tile_end(tile_sums sums, const struct product *p, size_t at, struct tile_shape shape)
{
    float *out = p->out + at;
    const size_t stride = p->out_stride;
    if (p->ending == END_RELU) {
        EACH_SUM (shape, r, v)
            sums[r][v] = vec_max((vec){0}, sums[r][v]);
    } else if (p->ending == END_GATE) {
        const float *gate = p->gate + at;
        EACH_SUM (shape, r, v)
            sums[r][v] = vec_keep(vec_load(gate + r * stride + v * LANES) > 0.0F, sums[r][v]);
    } else if (p->ending == END_SCALE) {
        EACH_SUM (shape, r, v)
            sums[r][v] *= vec_load(out + r * stride + v * LANES);
    }
    EACH_SUM (shape, r, v)
        vec_store(out + r * stride + v * LANES, sums[r][v]);
}

/* A tile's weights are contiguous in their panel, so its gradient never leaves the first cache. */
INLINE void tile_update(tile_sums sums, const struct product *p, size_t row,
                        struct tile_shape shape)
{
    _Alignas(CACHE_LINE) float gradient[TILE_ROWS * PANEL];
    const size_t width = shape.vectors * LANES;
    EACH_SUM (shape, r, v)
        vec_store(gradient + r * width + v * LANES, sums[r][v]);
    KERNEL(update)(p->update, row * width, gradient, shape.rows * width);
}

INLINE void tile(const struct product *p, size_t row, struct tile_shape shape)
{
    tile_sums sums;
    tile_start(sums, p, row * p->out_stride, shape);
    tile_multiply(sums, p, row, shape);
    if (p->ending == END_UPDATE)
        tile_update(sums, p, row, shape);
    else
        tile_end(sums, p, row * p->out_stride, shape);
}

typedef void tile_function(const struct product *p, size_t row);

#define EACH_HEIGHT(X, v, bf16) \
    X(1, v, bf16) X(2, v, bf16) X(3, v, bf16) X(4, v, bf16) X(5, v, bf16) X(6, v, bf16)
#if TILE_VECTORS == 2
#define EACH_SIZE(X, bf16) EACH_HEIGHT(X, 1, bf16) EACH_HEIGHT(X, 2, bf16)
#else
#define EACH_SIZE(X, bf16) \
    EACH_HEIGHT(X, 1, bf16) EACH_HEIGHT(X, 2, bf16) EACH_HEIGHT(X, 3, bf16) EACH_HEIGHT(X, 4, bf16)
#endif
#if HAS_BF16
#define EACH_TILE(X) EACH_SIZE(X, 0) EACH_SIZE(X, 1)
#else
#define EACH_TILE(X) EACH_SIZE(X, 0)
#endif

#define DEFINE_TILE(r, v, bf16)                                              \
    static void tile_##r##_##v##_##bf16(const struct product *p, size_t row) \
    {                                                                        \
        tile(p, row, (struct tile_shape){r, v, bf16});                       \
    }
EACH_TILE(DEFINE_TILE)

#define LIST_TILE(r, v, bf16) [bf16][(v)-1][(r)-1] = tile_##r##_##v##_##bf16,
static tile_function *const tiles[2][TILE_VECTORS][TILE_ROWS] = {EACH_TILE(LIST_TILE)};

void KERNEL(multiply_strip)(const struct strip *strip)
{
    const struct product *p = &strip->product;
    tile_function *const *by_height = tiles[p->bf16][p->b.width / LANES - 1];
    for (size_t row = 0, height; row < p->rows; row += height) {
        height = next_share(p->rows - row, TILE_ROWS);
        lookahead_advance(p->lookahead);
        by_height[height - 1](p, row);
    }
}
