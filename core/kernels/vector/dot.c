/* Dot products of rows, for outputs too narrow to fill a vector. */
#include "core/kernels/vector/entries.h"

typedef vec dot_sums[DOT_COLUMNS][DOT_ROWS];

/* Panels of one width: all the full ones, or the narrower last. */
struct span {
    size_t panels;
    struct matrix x, y; /* their first panels */
    size_t x_step, y_step;
    const float *x_rows[DOT_ROWS];
};

INLINE void span_init(struct span *span, const struct matrix *x, const struct matrix *y,
                      size_t column, size_t panels)
{
    span->panels = panels;
    span->x = matrix_panel(x, column);
    span->y = matrix_panel(y, column);
    span->x_step = x->stride ? PANEL : PANEL * x->rows;
    span->y_step = y->stride ? PANEL : PANEL * y->rows;
}

/* A tile that reaches past the last row repeats it. */
INLINE void span_enter_rows(struct span *span, const uint32_t *ids, size_t first)
{
    UNROLLED
    for (size_t i = 0; i < DOT_ROWS; i++) {
        size_t row = size_min(first + i, span->x.rows - 1);
        span->x_rows[i] = span->x.data + (ids ? ids[row] : row) * span->x.stride;
    }
}

INLINE void dot_span(dot_sums sums, const struct span *span, size_t y_first, size_t columns,
                     size_t width, struct fetch fetch)
{
    const size_t y_stride = span->y.stride, x_step = span->x_step, y_step = span->y_step;
    const float *y = span->y.data + y_first * y_stride;
    for (size_t x = 0, end = span->panels * x_step; x < end; x += x_step, y += y_step) {
#pragma GCC unroll 4
        for (size_t at = 0; at < width; at += LANES) {
            fetch_step(&fetch);
            vec from_y[DOT_COLUMNS];
            UNROLLED
            for (size_t j = 0; j < columns; j++)
                from_y[j] = vec_load(y + j * y_stride + at);
            UNROLLED
            for (size_t i = 0; i < DOT_ROWS; i++) {
                vec from_x = vec_load(span->x_rows[i] + x + at);
                UNROLLED
                for (size_t j = 0; j < columns; j++)
                    sums[j][i] = vec_add_product(sums[j][i], from_x, from_y[j]);
            }
        }
    }
}

struct dots {
    struct span full, last;
    const float *bias;
    float *out;
    size_t stride;
    struct lookahead *lookahead;
};

INLINE void dot_tile(const struct dots *dots, size_t y_first, size_t columns)
{
    dot_sums sums;
    UNROLLED
    for (size_t j = 0; j < columns; j++)
        UNROLLED
    for (size_t i = 0; i < DOT_ROWS; i++)
        sums[j][i] = (vec){0};
    dot_span(sums, &dots->full, y_first, columns, PANEL,
             lookahead_take(dots->lookahead, dots->full.panels * TILE_VECTORS, dots));
    if (dots->last.panels)
        dot_span(sums, &dots->last, y_first, columns, dots->last.x.width,
                 (struct fetch){(const char *)dots, 0});
    UNROLLED
    for (size_t j = 0; j < columns; j++) {
        quad totals = vec_sum_four(sums[j][0], sums[j][1], sums[j][2], sums[j][3]);
        size_t row = y_first + j;
        *(quad *)(dots->out + row * dots->stride) = totals + (dots->bias ? dots->bias[row] : 0);
    }
}

void KERNEL(dot_rows)(const struct matrix *x, const uint32_t *x_ids, const struct matrix *y,
                      const float *bias, float *out, size_t stride, struct lookahead *lookahead)
{
    struct dots dots;
    dots.bias = bias;
    dots.stride = stride;
    dots.lookahead = lookahead;
    span_init(&dots.full, x, y, 0, x->width / PANEL);
    span_init(&dots.last, x, y, dots.full.panels * PANEL, x->width % PANEL != 0);
    for (size_t first = 0; first < x->rows; first += DOT_ROWS) {
        lookahead_fetch_short(lookahead, DOT_ROWS);
        span_enter_rows(&dots.full, x_ids, first);
        if (dots.last.panels)
            span_enter_rows(&dots.last, x_ids, first);
        dots.out = out + first;
        for (size_t y_first = 0, columns; y_first < y->rows; y_first += columns) {
            columns = next_share(y->rows - y_first, DOT_COLUMNS);
            UNROLLED
            for (size_t constant = 1; constant <= DOT_COLUMNS; constant++)
                if (columns == constant)
                    dot_tile(&dots, y_first, constant);
        }
    }
}
