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

INLINE vec tile_step(vec sum, vec down, vec across, bool bf16)
{
#if HAS_BF16
    if (bf16)
        return vec_add_bf16_products(sum, down, across);
#endif
    (void)bf16;
    return vec_add_product(sum, down, across);
}

/* Where a tile has got to along the summed axis. */
struct tile_place {
    const float *a, *b;
    size_t a_row, a_column, b_row;
};

INLINE struct tile_place tile_place(const struct strip *s, size_t row)
{
    return (struct tile_place){s->a + row * s->a_row, s->b.data, s->a_row, s->a_column,
                               s->b.stride};
}

INLINE void tile_advance(tile_sums sums, struct tile_place *at, struct tile_shape shape)
{
    vec across[TILE_VECTORS];
    UNROLLED
    for (size_t v = 0; v < shape.vectors; v++)
        across[v] = vec_load(at->b + v * LANES);
    EACH_SUM (shape, r, v)
        sums[r][v] = tile_step(sums[r][v], vec_splat(at->a[r * at->a_row]), across[v], shape.bf16);
    at->a += at->a_column;
    at->b += at->b_row;
}

INLINE void tile_multiply(tile_sums sums, struct tile_place *at, size_t depth,
                          struct tile_shape shape)
{
    for (; depth >= 2; depth -= 2) {
        tile_advance(sums, at, shape);
        tile_advance(sums, at, shape);
    }
    if (depth)
        tile_advance(sums, at, shape);
}

INLINE void tile_start(tile_sums sums, const struct strip *s, size_t at, struct tile_shape shape)
{
    if (s->accumulate) {
        const float *out = s->out + at;
        EACH_SUM (shape, r, v)
            sums[r][v] = vec_load(out + r * s->out_stride + v * LANES);
    } else if (s->bias) {
        EACH_SUM (shape, r, v)
            sums[r][v] = vec_load(s->bias + v * LANES);
    } else {
        EACH_SUM (shape, r, v)
            sums[r][v] = (vec){0};
    }
}

INLINE void tile_end(tile_sums sums, const struct strip *s, size_t at, struct tile_shape shape)
{
    float *out = s->out + at;
    const size_t stride = s->out_stride;
    if (s->ending == END_RELU) {
        EACH_SUM (shape, r, v)
            sums[r][v] = vec_max((vec){0}, sums[r][v]);
    } else if (s->ending == END_GATE) {
        const float *gate = s->gate + at;
        EACH_SUM (shape, r, v)
            sums[r][v] = vec_keep(vec_load(gate + r * stride + v * LANES) > 0.0F, sums[r][v]);
    } else if (s->ending == END_SCALE) {
        EACH_SUM (shape, r, v)
            sums[r][v] *= vec_load(out + r * stride + v * LANES);
    }
    EACH_SUM (shape, r, v)
        vec_store(out + r * stride + v * LANES, sums[r][v]);
}

/* Tiles of one shape, from `row` to before `end`. */
INLINE void run_tiles(const struct strip *s, size_t row, size_t end, struct tile_shape shape)
{
    for (; row < end; row += shape.rows) {
        lookahead_advance(s->lookahead, shape.rows * shape.vectors * LANES * s->b.rows);
        tile_sums sums;
        struct tile_place place = tile_place(s, row);
        tile_start(sums, s, row * s->out_stride, shape);
        tile_multiply(sums, &place, s->b.rows, shape);
        tile_end(sums, s, row * s->out_stride, shape);
    }
}

typedef void tile_function(const struct strip *s, size_t row, size_t end);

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

#define DEFINE_TILE(r, v, bf16)                                                        \
    static void tile_##r##_##v##_##bf16(const struct strip *s, size_t row, size_t end) \
    {                                                                                  \
        run_tiles(s, row, end, (struct tile_shape){r, v, bf16});                       \
    }
EACH_TILE(DEFINE_TILE)

#define LIST_TILE(r, v, bf16) [bf16][(v)-1][(r)-1] = tile_##r##_##v##_##bf16,
static tile_function *const tiles[2][TILE_VECTORS][TILE_ROWS] = {EACH_TILE(LIST_TILE)};

void KERNEL(multiply_strip)(const struct strip *strip)
{
    tile_function *const *by_height = tiles[HAS_BF16 && strip->bf16][strip->b.width / LANES - 1];
    /* Short tiles wait on their sums' latency, so the last two share what is left over. */
    const size_t rows = strip->rows, odd = rows % TILE_ROWS;
    size_t row = odd && rows > TILE_ROWS ? rows - odd - TILE_ROWS : rows - odd;
    if (row)
        by_height[TILE_ROWS - 1](strip, 0, row);
    while (row < rows) {
        size_t height = next_share(rows - row, TILE_ROWS);
        size_t end = 2 * height == rows - row ? rows : row + height;
        by_height[height - 1](strip, row, end);
        row = end;
    }
}
