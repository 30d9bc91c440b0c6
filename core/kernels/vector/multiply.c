/* Matrix products, cut into strips that stay in cache while tiles run down them. */
#include "core/kernels/vector/tile.h"

enum {
    DEPTH_BLOCK = 288,
    /* When `a` is read down its columns, each step of the sum also takes a cache line of it. */
    TRANSPOSED_DEPTH_BLOCK = 128,
    UPDATE_ROWS = 1536 / PANEL,
};

#if HAS_BF16
/* Packs neighbouring rows into one. An odd last row is paired with zeros. */
static struct matrix pair_rows(const struct matrix *in, float *out, size_t stride)
{
    for (size_t r = 0; r < in->rows; r += 2) {
        const float *even = in->data + r * in->stride;
        for (size_t c = 0; c < in->width; c += LANES) {
            vec odd = r + 1 < in->rows ? vec_load(even + in->stride + c) : (vec){0};
            vec_store(out + r / 2 * stride + c, vec_zip_bf16(vec_load(even + c), odd));
        }
    }
    return (struct matrix){out, divide_up(in->rows, 2), in->width, stride};
}

/* Packs neighbouring columns into one. `in` is padded, but its width may be any number. */
static void pair_columns(const struct matrix *in, float *out, size_t stride)
{
    for (size_t r = 0; r < in->rows; r++) {
        const float *row = in->data + r * in->stride;
        for (size_t c = 0; c < in->width; c += 2 * (size_t)LANES) {
            vec high = c + LANES < in->width ? vec_load(row + c + LANES) : (vec){0};
            vec_store(out + r * stride + c / 2, vec_to_bf16(vec_load(row + c), high));
        }
    }
}

/* Makes `a` bfloat16, with neighbours along the summed axis sharing a float's place. */
static void pair_left(struct strip *p, size_t depth, float *out)
{
    const size_t rows = p->rows;
    if (p->a_column == 1) {
        size_t stride = (divide_up(depth, 2 * (size_t)LANES) | 1) * LANES;
        pair_columns(&(struct matrix){p->a, rows, depth, p->a_row}, out, stride);
        p->a_row = stride;
    } else {
        size_t stride = (divide_up(rows, LANES) | 1) * LANES;
        pair_rows(&(struct matrix){p->a, depth, rows, p->a_column}, out, stride);
        p->a_column = stride;
    }
    p->a = out;
}
#endif

/* The scratch holds two panels of this size, then the packed left factor. */
static size_t scratch_panel(size_t depth)
{
    return PANEL * round_up(depth, 2 * (size_t)MAX_LANES);
}

INLINE void start_strips(struct strip *strip, const struct product *p, size_t depth)
{
    strip->rows = p->rows;
    strip->bf16 = p->bf16;
    strip->b_ids = NULL;
    strip->claim = NULL;
    strip->lookahead = p->lookahead;
    strip->a = p->a;
    strip->a_row = p->a_row;
    strip->a_column = p->a_column;
#if HAS_BF16
    if (p->bf16)
        pair_left(strip, depth, p->scratch + 2 * scratch_panel(depth));
#endif
    (void)depth;
}

/* Even parts of at most about `most`, so that bfloat16's pairs stay together. */
INLINE size_t next_block(size_t left, size_t most)
{
    return left <= most ? left : round_up(divide_up(left, divide_up(left, most)), 2);
}

/* Runs the strip over `b` in blocks of rows that stay in the first cache. */
INLINE void sum_over(struct strip *strip, struct matrix b, size_t block, enum ending ending)
{
    const float *a = strip->a;
    const uint32_t *b_ids = strip->b_ids;
    strip->b = b;
    do {
        strip->b.rows = next_block(b.rows, block);
        b.rows -= strip->b.rows;
        strip->ending = b.rows ? END_STORE : ending;
        KERNEL(multiply_strip)(strip);
        strip->a += strip->b.rows * strip->a_column;
        if (strip->b_ids)
            strip->b_ids += strip->b.rows;
        else
            strip->b.data += strip->b.rows * b.stride;
        strip->accumulate = true;
    } while (b.rows);
    strip->b_ids = b_ids;
    strip->a = a;
}

/* A few tiles' weights are contiguous in their panel, so their gradient stays in the first cache.
 */
static void update_panel(struct strip *strip, const struct product *p, size_t column,
                         struct matrix b)
{
    _Alignas(CACHE_LINE) float gradient[(UPDATE_ROWS + TILE_ROWS) * PANEL];
    const float *a = strip->a;
    strip->out = gradient;
    strip->out_stride = b.width;
    strip->bias = NULL;
    for (size_t row = 0; row < p->rows; row += strip->rows) {
        size_t left = p->rows - row;
        strip->rows = left < UPDATE_ROWS + TILE_ROWS ? left : UPDATE_ROWS;
        strip->a = a + row * strip->a_row;
        strip->accumulate = false;
        if (p->contended)
            strip->claim = p->update->weights + column * p->rows + row * b.width;
        sum_over(strip, b, TRANSPOSED_DEPTH_BLOCK, END_STORE);
        KERNEL(update)
        (p->update, column * p->rows + row * b.width, gradient, strip->rows * b.width);
    }
    strip->a = a;
    strip->out = NULL;
}

/* Whether the rows of `b` in hand begin and end the sum. */
struct depth_part {
    bool first, last;
};

/* The product's columns from `column` on, given their panel `b`. */
INLINE void multiply_panel(struct strip *strip, const struct product *p, size_t column,
                           struct matrix b, struct depth_part part)
{
    if (p->ending == END_UPDATE) {
        update_panel(strip, p, column, b);
        return;
    }
    strip->out = p->out + (p->out_stride ? column : column * p->rows);
    strip->out_stride = p->out_stride ? p->out_stride : b.width;
    strip->bias = p->bias ? p->bias + column : NULL;
    strip->gate = p->gate ? p->gate + column : NULL;
    strip->accumulate = p->accumulate || !part.first;
    strip->claim = p->contended ? strip->out + TILE_ROWS * strip->out_stride : NULL;
    size_t block = p->a_row == 1 ? TRANSPOSED_DEPTH_BLOCK : DEPTH_BLOCK;
    /* END_SCALE needs what `out` holds, so unfinished sums cannot be kept there. */
    sum_over(strip, b, p->ending == END_SCALE ? b.rows : block, part.last ? p->ending : END_STORE);
}

/* The part of the product that `rows` rows of `b` from `first` on account for. */
INLINE void multiply_part(struct strip *strip, const struct product *p, size_t first, size_t rows)
{
    for (size_t column = 0; column < p->b.width; column += PANEL) {
        struct matrix b = matrix_panel(&p->b, column);
        b.data += first * b.stride;
        b.rows = rows;
        strip->b_ids = p->b_rows.ids;
        if (strip->b_ids && column + PANEL > p->b_rows.columns) {
            struct matrix ragged = {b.data, b.rows, p->b_rows.columns - column, b.stride};
            KERNEL(gather)(&ragged, strip->b_ids, p->scratch, b.width);
            b = (struct matrix){p->scratch, b.rows, b.width, b.width};
            strip->b_ids = NULL;
        }
#if HAS_BF16
        if (p->bf16)
            b = pair_rows(&b, p->scratch, b.width);
#endif
        multiply_panel(strip, p, column, b, (struct depth_part){!first, first + rows == p->b.rows});
    }
}

void KERNEL(multiply)(const struct product *p)
{
    struct strip strip;
    start_strips(&strip, p, p->b.rows);
    /* Long rows of `a` are taken in parts that stay in the second cache while the panels pass. */
    const bool whole = p->b.stride || p->ending == END_SCALE || p->ending == END_UPDATE;
    const size_t packing = HAS_BF16 && p->bf16 ? 2 : 1;
    size_t first = 0;
    do {
        size_t rows = whole ? p->b.rows : next_block(p->b.rows - first, packing * DEPTH_BLOCK);
        multiply_part(&strip, p, first, rows);
        strip.a += rows / packing * strip.a_column;
        first += rows;
    } while (first < p->b.rows);
}

/* out[c * stride + r] = in[r][c], for whole vectors of rows and a width that four divides. */
static void transpose(const struct matrix *in, size_t rows, float *out, size_t stride)
{
    const size_t in_stride = in->stride, width = in->width;
    for (size_t r = 0; r < rows; r += LANES) {
        const float *from = in->data + r * in_stride;
        for (size_t c = 0; c < width; c += 4) {
            vec block[4];
            UNROLLED
            for (size_t i = 0; i < 4; i++)
                block[i] = vec_load_quads(from + i * in_stride + c, 4 * in_stride);
            vec_transpose_quads(block);
            UNROLLED
            for (size_t i = 0; i < 4; i++)
                vec_store(out + (c + i) * stride + r, block[i]);
        }
    }
}

/* Rows of `b` from `first`, as a panel of its transpose. Rows past its end come out as zeros. */
static struct matrix transposed_panel(const struct product *p, size_t first)
{
    size_t rows = size_min(PANEL, p->b.rows - first);
    struct matrix panel = {p->scratch, 0, round_up(rows, LANES), round_up(rows, LANES)};
    float *staging = p->scratch + scratch_panel(p->b.width);
    for (size_t column = 0; column < p->b.width; column += PANEL) {
        struct matrix part = matrix_panel(&p->b, column);
        part.data += first * part.stride;
        part.rows = rows;
        bool staged = p->bf16 || rows < panel.width;
#if HAS_BF16
        if (p->bf16) {
            size_t stride = round_up(part.width / 2, LANES);
            pair_columns(&part, staging, stride);
            part = (struct matrix){staging, rows, part.width / 2, stride};
        }
#endif
        if (staged && !p->bf16)
            part.data = memcpy(staging, part.data, rows * part.stride * sizeof(float));
        if (staged)
            memset(staging + rows * part.stride, 0,
                   (panel.width - rows) * part.stride * sizeof(float));
        transpose(&part, panel.width, p->scratch + panel.rows * panel.stride, panel.stride);
        panel.rows += part.width;
    }
    return panel;
}

/* With few rows, transposing `b` would cost more than dot products do. */
static void multiply_few_rows(const struct product *p)
{
    size_t width = round_up(p->b.rows, LANES);
    KERNEL(dot_rows)
    (&p->b, NULL, &(struct matrix){p->a, p->rows, p->b.width, p->a_row}, NULL, p->scratch, width,
     NULL);
    for (size_t r = 0; r < p->rows; r++) {
        for (size_t c = 0; c < width; c += LANES) {
            size_t at = r * p->out_stride + c;
            vec sums =
                vec_keep(vec_first_lanes(p->b.rows - c), vec_load(p->scratch + r * width + c));
            if (p->ending == END_GATE)
                sums = vec_keep(vec_load(p->gate + at) > 0.0F, sums);
            else if (p->ending == END_SCALE)
                sums *= vec_load(p->out + at);
            vec_store(p->out + at, sums);
        }
    }
}

void KERNEL(multiply_transposed)(const struct product *product)
{
    if (product->few_rows) {
        multiply_few_rows(product);
        return;
    }
    struct strip strip;
    start_strips(&strip, product, product->b.width);
    for (size_t first = 0; first < product->b.rows; first += PANEL)
        multiply_panel(&strip, product, first, transposed_panel(product, first),
                       (struct depth_part){true, true});
}
