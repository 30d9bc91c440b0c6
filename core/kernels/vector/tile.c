#include "core/kernels/vector/tile.h"

enum tile_kind { PLAIN, FETCHING, CHOSEN_ROWS, BF16, TILE_KINDS };

/* A constant in each copy of the tile, so that the sums live in registers. */
struct tile_shape {
    size_t rows, vectors;
    enum tile_kind kind;
};

#define EACH_SUM(shape, r, v)                      \
    UNROLLED                                       \
    for (size_t(r) = 0; (r) < (shape).rows; (r)++) \
        UNROLLED                                   \
    for (size_t(v) = 0; (v) < (shape).vectors; (v)++)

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
    const uint32_t *b_ids;
    size_t a_row, a_column, b_row;
    struct fetch fetch;
};

INLINE struct tile_place tile_place(const struct strip *s, size_t row)
{
    return (struct tile_place){s->a + row * s->a_row, s->b.data,   s->b_ids, s->a_row,
                               s->a_column,           s->b.stride, {0}};
}

INLINE void tile_advance(tile_sums sums, struct tile_place *at, struct tile_shape shape)
{
    const float *b = shape.kind == CHOSEN_ROWS ? at->b + *at->b_ids++ * at->b_row : at->b;
    vec across[TILE_VECTORS];
    UNROLLED
    for (size_t v = 0; v < shape.vectors; v++)
        across[v] = vec_load(b + v * LANES);
    EACH_SUM (shape, r, v)
        sums[r][v] =
            tile_step(sums[r][v], vec_splat(at->a[r * at->a_row]), across[v], shape.kind == BF16);
    at->a += at->a_column;
    if (shape.kind != CHOSEN_ROWS)
        at->b += at->b_row;
}

INLINE void tile_multiply(tile_sums sums, struct tile_place *at, size_t depth,
                          struct tile_shape shape)
{
    for (; depth >= 2; depth -= 2) {
        if (shape.kind == FETCHING || shape.kind == CHOSEN_ROWS)
            fetch_step(&at->fetch);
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

INLINE void claim_tile(const float *first, size_t stride, struct tile_shape shape)
{
    EACH_SUM (shape, r, v)
        if (v * LANES % LINE_FLOATS == 0)
            __builtin_prefetch(first + r * stride + v * LANES, 1);
}

/* Tiles of one shape, from `row` to before `end`. */
INLINE void run_tiles(const struct strip *s, size_t row, size_t end, struct tile_shape shape)
{
    for (; row < end; row += shape.rows) {
        if (s->claim)
            claim_tile(s->claim + row * s->out_stride, s->out_stride, shape);
        tile_sums sums;
        struct tile_place place = tile_place(s, row);
        if (shape.kind == FETCHING || shape.kind == CHOSEN_ROWS)
            place.fetch = lookahead_take(s->lookahead, s->b.rows / 2, s->a);
        tile_start(sums, s, row * s->out_stride, shape);
        tile_multiply(sums, &place, s->b.rows, shape);
        tile_end(sums, s, row * s->out_stride, shape);
    }
}

typedef void tile_function(const struct strip *s, size_t row, size_t end);

#define EACH_HEIGHT(X, v, kind) \
    X(1, v, kind) X(2, v, kind) X(3, v, kind) X(4, v, kind) X(5, v, kind) X(6, v, kind)
#if TILE_VECTORS == 2
#define EACH_SIZE(X, kind) EACH_HEIGHT(X, 1, kind) EACH_HEIGHT(X, 2, kind)
#else
#define EACH_SIZE(X, kind) \
    EACH_HEIGHT(X, 1, kind) EACH_HEIGHT(X, 2, kind) EACH_HEIGHT(X, 3, kind) EACH_HEIGHT(X, 4, kind)
#endif
#define EACH_FLOAT_TILE(X) \
    EACH_SIZE(X, PLAIN) EACH_HEIGHT(X, TILE_VECTORS, CHOSEN_ROWS) X(6, TILE_VECTORS, FETCHING)
#if HAS_BF16
#define EACH_TILE(X) EACH_FLOAT_TILE(X) EACH_SIZE(X, BF16)
#else
#define EACH_TILE(X) EACH_FLOAT_TILE(X)
#endif

#define DEFINE_TILE(r, v, kind)                                                         \
    static void tiles_##r##_##v##_##kind(const struct strip *s, size_t row, size_t end) \
    {                                                                                   \
        run_tiles(s, row, end, (struct tile_shape){r, v, kind});                        \
    }
EACH_TILE(DEFINE_TILE)

#define LIST_TILE(r, v, kind) [kind][(v)-1][(r)-1] = tiles_##r##_##v##_##kind,
static tile_function *const tiles[TILE_KINDS][TILE_VECTORS][TILE_ROWS] = {EACH_TILE(LIST_TILE)};

void KERNEL(multiply_strip)(const struct strip *strip)
{
    enum tile_kind kind = strip->b_ids ? CHOSEN_ROWS : HAS_BF16 && strip->bf16 ? BF16 : PLAIN;
    tile_function *const *by_height = tiles[kind][strip->b.width / LANES - 1];
    /* Short tiles wait on their sums' latency, so the last two share what is left over. */
    const size_t rows = strip->rows, odd = rows % TILE_ROWS;
    size_t row = odd && rows > TILE_ROWS ? rows - odd - TILE_ROWS : rows - odd;
    if (kind == PLAIN && strip->lookahead && strip->b.width == PANEL)
        tiles[FETCHING][TILE_VECTORS - 1][TILE_ROWS - 1](strip, 0, row);
    else if (row)
        by_height[TILE_ROWS - 1](strip, 0, row);
    while (row < rows) {
        size_t height = next_share(rows - row, TILE_ROWS);
        size_t end = 2 * height == rows - row ? rows : row + height;
        by_height[height - 1](strip, row, end);
        row = end;
    }
}
