/* Dot products of rows, for outputs too narrow to fill a vector. */
#include "core/kernels/vector/entries.h"

typedef vec dot_sums[DOT_COLUMNS][DOT_ROWS];

struct dot_tile {
    const struct matrix *x, *y;
    const uint32_t *x_ids;
    struct lookahead *lookahead;
    size_t x_first, y_first;
};

/* Adds the products in `panels` panels of `vectors` each, from `column` on. */
INLINE void dot_panels(dot_sums sums, const struct dot_tile *tile, size_t column, size_t panels,
                       size_t vectors, size_t columns)
{
    const struct matrix x = matrix_panel(tile->x, column), y = matrix_panel(tile->y, column);
    const size_t x_step = tile->x->stride ? PANEL : PANEL * x.rows;
    const size_t y_step = tile->y->stride ? PANEL : PANEL * y.rows;
    size_t x_rows[DOT_ROWS];
    UNROLLED
    for (size_t i = 0; i < DOT_ROWS; i++) {
        size_t row = size_min(tile->x_first + i, x.rows - 1);
        x_rows[i] = (tile->x_ids ? tile->x_ids[row] : row) * x.stride;
    }
    const float *x_at = x.data;
    const float *y_at = y.data + tile->y_first * y.stride;
    struct fetch fetch = lookahead_take(column ? NULL : tile->lookahead, panels * vectors, y_at);
    for (; panels; panels--, x_at += x_step, y_at += y_step) {
#pragma GCC unroll 4
        for (size_t at = 0; at < vectors * LANES; at += LANES) {
            fetch_step(&fetch);
            vec from_y[DOT_COLUMNS];
            UNROLLED
            for (size_t j = 0; j < columns; j++)
                from_y[j] = vec_load(y_at + j * y.stride + at);
            UNROLLED
            for (size_t i = 0; i < DOT_ROWS; i++) {
                vec from_x = vec_load(x_at + x_rows[i] + at);
                UNROLLED
                for (size_t j = 0; j < columns; j++)
                    sums[j][i] = vec_add_product(sums[j][i], from_x, from_y[j]);
            }
        }
    }
}

INLINE void dot_tile(const struct dot_tile *tile, const float *bias, float *out, size_t stride,
                     size_t columns)
{
    dot_sums sums;
    UNROLLED
    for (size_t j = 0; j < columns; j++)
        UNROLLED
    for (size_t i = 0; i < DOT_ROWS; i++)
        sums[j][i] = (vec){0};
    size_t panels = tile->x->width / PANEL, rest = tile->x->width % PANEL;
    if (panels)
        dot_panels(sums, tile, 0, panels, TILE_VECTORS, columns);
    if (rest)
        dot_panels(sums, tile, panels * PANEL, 1, rest / LANES, columns);
    UNROLLED
    for (size_t j = 0; j < columns; j++) {
        quad totals = vec_sum_four(sums[j][0], sums[j][1], sums[j][2], sums[j][3]);
        size_t row = tile->y_first + j;
        *(quad *)(out + row * stride + tile->x_first) = totals + (bias ? bias[row] : 0);
    }
}

void KERNEL(dot_rows)(const struct matrix *x, const uint32_t *x_ids, const struct matrix *y,
                      const float *bias, float *out, size_t stride, struct lookahead *lookahead)
{
    struct dot_tile tile = {.x = x, .x_ids = x_ids, .y = y, .lookahead = lookahead};
    for (; tile.x_first < tile.x->rows; tile.x_first += DOT_ROWS) {
        lookahead_fetch_short(lookahead, DOT_ROWS);
        size_t columns;
        for (tile.y_first = 0; tile.y_first < tile.y->rows; tile.y_first += columns) {
            columns = next_share(tile.y->rows - tile.y_first, DOT_COLUMNS);
            UNROLLED
            for (size_t constant = 1; constant <= DOT_COLUMNS; constant++)
                if (columns == constant)
                    dot_tile(&tile, bias, out, stride, constant);
        }
    }
}
