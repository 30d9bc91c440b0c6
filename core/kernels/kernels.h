/*
 * The vector kernels, as a table for each instruction set.
 *
 * Unless a kernel says otherwise, widths and counts of floats are multiples of `lanes`, and the
 * padding holds zeros. A result never depends on how its rows or columns are split between calls.
 */
#ifndef DESCENT_KERNELS_KERNELS_H
#define DESCENT_KERNELS_KERNELS_H

#include "core/base/error.h"
#include "core/features/samples.h"
#include "core/optim/step.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_LANES = 16, TILE_ROWS = 6 };

enum activation { ACT_RELU, ACT_TANH, ACT_SIGMOID, ACT_SILU, ACT_GELU, ACT_COUNT };
enum loss { LOSS_MSE, LOSS_MAE, LOSS_HUBER, LOSS_CROSS_ENTROPY, LOSS_COUNT };

/*
 * A matrix of `rows` by `width`. With a `stride` it is stored row by row. Without one it is stored
 * in panels: strips of `panel` columns (the last may be narrower), each whole before the next.
 */
struct matrix {
    const float *data;
    size_t rows, width, stride;
};

/* Rows that are used where they lie: row r is `ids[r]`. Their padding is whatever follows them. */
struct chosen {
    const uint32_t *ids;
    size_t columns; /* without that padding */
};

/* An optimizer step on some of the weights. */
struct update {
    const struct step *step;
    float *weights;
    float *state; /* of the first weight; its further values follow every `state_stride` floats */
    size_t state_stride;
    bool decays;
    bool contended; /* other cores hold copies of the weights */
};

enum { SHORT_ROW = 160 }; /* floats */

/* Rows that will be needed soon. A tile fetches a few short ones, or a long one bit by bit. */
struct lookahead {
    const float *base;
    size_t floats, stride; /* of a row */
    const uint32_t *rows, *rows_end;
    size_t n_rows, n_tiles; /* the pace: this many rows to so many tiles */
    size_t credit;
};

/* What happens to a tile of sums as it leaves the registers. */
enum ending {
    END_STORE,
    END_RELU,
    END_GATE,   /* zero where `gate` is not positive */
    END_SCALE,  /* multiplied by what `out` held */
    END_UPDATE, /* the gradient of weights in panels; `out` is unused */
};

struct product {
    const float *a;
    size_t rows;            /* of `a` and `out`; any number */
    size_t a_row, a_column; /* strides in `a` */
    struct matrix b;
    struct chosen b_rows; /* if it has ids; not with bf16 */
    float *out;
    size_t out_stride; /* 0 if `out` is in panels */
    const float *bias; /* the sums start from this row, or zero if NULL */
    bool accumulate;   /* or they start from `out` */
    enum ending ending;
    const float *gate; /* laid out as `out` */
    const struct update *update;
    bool bf16;      /* round both factors to bfloat16; one of the strides in `a` is 1 */
    bool contended; /* other cores hold copies of what will be written */
    bool few_rows;  /* the whole batch has few, which `multiply_transposed` sums another way */
    float *scratch; /* product_scratch() floats, for bf16 and `multiply_transposed` */
    struct lookahead *lookahead; /* may be NULL */
};

/* Values on their way through an activation. */
struct activate {
    enum activation activation;
    float *values;
    float *slopes;              /* receives the derivatives, laid out as `values`; may be NULL */
    size_t rows, units, stride; /* columns past `units` become zero */
    float dropout;
    uint64_t key; /* of dropout's random numbers, which go by place in the batch and the layer */
    size_t first_row, first_unit;
};

/* Any number of rows, in arrays that are padded to whole vectors. */
struct score {
    enum loss loss;
    float *outputs; /* [n_outputs][stride] */
    size_t rows, n_outputs, stride;
    const float *targets;
    const float *weights; /* may be NULL */
    float *losses;        /* receives each row's weighted loss */
    float gradient_scale; /* unless zero, `outputs` become the gradient of this times the sum */
};

/* The sparse inputs of some rows, and a table with a row of `width` for each such input. */
struct lookup {
    const struct samples *samples;
    const uint32_t *ids;
    size_t rows;
    size_t width;  /* any number if `values_column` is not 1 */
    float *values; /* a value for each row and column */
    size_t values_row, values_column;
};

enum { MAX_FREQUENCIES = 128, MAX_BINS = 128, MAX_WAVE_NUMBER = 1 << 16 };

/*
 * One embedding of one number. Every array has room for whole vectors of rows.
 *
 * Periodic weights are `count` frequencies, as many phases and a matrix of `count` by `size`.
 * Piecewise-linear ones are such a matrix alone, with a row for each bin.
 */
struct embed {
    float *numbers;
    size_t rows, size; /* four divides the size */
    float *values;     /* [rows][stride]: the embedding, or for a gradient the loss's slope in it */
    size_t stride;
    const float *weights;
    size_t count;
    const float *edges, *centres;
    /* Each row's bin and how much of it the row fills, kept for the gradient. */
    int32_t *bins;
    float *shares;
};

/* Rows whose columns are each multiplied by a scale. */
struct input_scaling {
    float *unscaled, *scaled; /* [rows][stride] */
    const float *scales;
    size_t rows, width, stride;
};

/* The table rows that have a gradient. */
struct touched {
    uint8_t *marks;
    uint32_t *rows;
    size_t count;
};

enum { SINGLE_ROWS_AHEAD = 16 };

/* Rows through a linear model with one output, each read once for both output and gradient. */
struct single {
    const struct samples *samples;
    const uint32_t *ids; /* NULL for the rows from `first` on */
    size_t first, rows;
    size_t ids_ahead; /* further ids that may be read, for prefetching */
    enum loss loss;
    const float *weights;
    float *gradient;           /* laid out as `weights` */
    size_t bias_at, lookup_at; /* where these parts begin */
    bool accumulate;           /* add to the dense gradient and the bias's, as for the rest */
    float gradient_scale;
    struct touched *touched; /* may be NULL */
};

enum { SHUFFLE_ROUNDS = 4 };

/* A random order of `rows` that can be entered at any position. */
struct shuffle {
    uint32_t rows;
    uint32_t low_bits, high_count;
    uint32_t keys[2 * SHUFFLE_ROUNDS];
};

struct shuffle shuffle_create(uint32_t rows, uint64_t key);

struct kernels {
    const char *name;
    size_t lanes, panel, dot_tile_sums;

    /* out = a b */
    void (*multiply)(const struct product *product);
    /* out = a bᵀ, where `b` is in panels and `a` is stored row by row */
    void (*multiply_transposed)(const struct product *product);
    /* out[j * stride + i] = bias[j] + x[i] · y[j], for `i` up to a multiple of four; x_ids may be
     * NULL */
    void (*dot_rows)(const struct matrix *x, const uint32_t *x_ids, const struct matrix *y,
                     const float *bias, float *out, size_t stride, struct lookahead *lookahead);
    void (*activate)(const struct activate *activate);
    void (*score)(const struct score *score);
    /* Returns the sum of the weighted losses. */
    float (*single)(const struct single *single);
    /* Stochastic descent on dense rows: row r takes `update->step[r]` and gives `losses[r]`. */
    void (*single_steps)(const struct single *single, const struct update *update, float *losses);

    /* Copies the rows `ids` of `from`, whose width may be any number, and pads them with zeros. */
    void (*gather)(const struct matrix *from, const uint32_t *ids, float *out, size_t stride);
    /* Adds each row's table rows to its values, or to `start` if that is not NULL. */
    void (*lookup_add)(const struct lookup *lookup, const float *table, const float *start);
    /* Adds each row's values to its table rows, those from `low` to before `high`. */
    void (*lookup_scatter)(const struct lookup *lookup, float *table, size_t low, size_t high,
                           struct touched *touched);

    /* A gradient is laid out as the embedding's weights, and is added to. */
    void (*embed_periodic)(const struct embed *embed);
    void (*embed_periodic_gradient)(const struct embed *embed, float *gradient);
    void (*embed_piecewise)(const struct embed *embed);
    void (*embed_piecewise_gradient)(const struct embed *embed, float *gradient);
    void (*scale_inputs)(const struct input_scaling *scaling);
    /*
     * `scaled` holds the gradient of the scaled values, and becomes that of the unscaled ones.
     * `unscaled` becomes each row's part of the scales' gradient.
     */
    void (*scale_inputs_back)(const struct input_scaling *scaling);

    /* average = beta * average + rest * values */
    void (*blend)(float *average, const float *values, size_t count, float beta, float rest);
    void (*update)(const struct update *update, size_t offset, const float *gradient, size_t count);
    void (*add)(float *sums, const float *values, size_t count);
    void (*sum_columns)(const struct matrix *matrix, float *sums, bool accumulate);
    /* Any number of values, in an array that is padded with zeros. */
    float (*sum)(const float *values, size_t count);
    double (*sum_squares)(const float *values, size_t count);
    /* Writes the rows at `count` positions from `first`, and up to a vector more. */
    void (*shuffle)(const struct shuffle *shuffle, size_t first, size_t count, uint32_t *ids);
};

/* Floats of scratch for any product of a pass over `rows` rows of up to `width` values. */
size_t product_scratch(const struct kernels *kernels, size_t rows, size_t width);

/* The tables that this processor can run, best first; NULL past the last. */
const struct kernels *kernels_available(size_t index);
bool kernels_have_bf16(const struct kernels *kernels);

/* The best table, or the one that the variable DESCENTD_ISA names. */
enum error_code kernels_choose(const struct kernels **kernels, struct error *err);

/* Flushes denormals to zero on this thread, and returns what float_mode_restore takes. */
uint64_t float_mode_flush(void);
void float_mode_restore(uint64_t mode);

#endif
