/* Rows on their way forward through a network, and their loss's gradient on its way back. */
#ifndef DESCENT_MODEL_PASS_H
#define DESCENT_MODEL_PASS_H

#include "core/model/layout.h"

/* Threads split a pass at multiples of this many rows, so they share no vector or cache line. */
enum { PASS_ROW_UNIT = MAX_LANES };

struct pass_rows {
    size_t stride;
    float *values; /* [rows][stride]: a layer's dense inputs */
    float *deltas; /* the loss's gradient ahead of the activation that gave those values */
};

/* The memory of a pass, which several threads may share. */
struct pass {
    struct pass_rows layers[MAX_HIDDEN_LAYERS + 1];
    float *outputs;       /* [n_outputs][output_stride]; scoring turns them into their gradient */
    size_t output_stride; /* one such array follows another for each block of inputs */
    float *targets, *weights, *losses;
    float *unscaled; /* the first layer's inputs ahead of their scales, and laid out alike */
    /* [n_embedded][output_stride], as in struct embed. */
    float *numbers, *shares;
    int32_t *bins;
    float *memory;
};

bool pass_init(struct pass *pass, const struct network *network, size_t rows, bool trains);
void pass_clear(struct pass *pass);

/* One thread's rows of a pass. */
struct pass_share {
    const struct network *network;
    const struct samples *samples;
    const struct pass *pass;
    const uint32_t *ids; /* of all the pass's rows */
    size_t first, rows;
    struct lookahead *lookahead;

    /* For training. */
    bool trains, bf16, few_rows;
    bool pass_contended, weights_contended; /* other threads read what this one writes there */
    /* Unless `columns` is 0, threads split the first layer's matrix by columns, not the rows. */
    size_t first_column, columns;
    float *scratch;
    float dropout;
    uint64_t dropout_key;
    size_t place_in_batch; /* of the pass's first row */
};

/* The share's columns of the first layer, for all `rows` rows, ahead of pass_forward. */
void pass_forward_columns(const struct pass_share *share, size_t rows);
void pass_forward(const struct pass_share *share);
/* Fills `losses`. In training they are weighted, and the gradient is of `scale` times their sum. */
void pass_score(const struct pass_share *share, float scale);
void pass_backward(const struct pass_share *share);

/* Asks for outputs that other threads wrote all at once; one by one, each would be a long wait. */
void pass_fetch_outputs(const struct pass_share *share, size_t first, size_t rows, size_t blocks);

#endif
