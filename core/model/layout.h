/* Where a network keeps its weights. Gradients and optimizer state are laid out alike. */
#ifndef DESCENT_MODEL_LAYOUT_H
#define DESCENT_MODEL_LAYOUT_H

#include "core/base/memory.h"
#include "core/kernels/kernels.h"
#include "core/model/network.h"

#include <stdatomic.h>

/*
 * A hidden layer's matrix is [inputs][outputs], so that vectors run along its outputs. The last
 * layer often has one, two or ten, so its matrix is [outputs][inputs]. Both are stored in panels.
 */
struct layer {
    size_t inputs, outputs; /* without the sparse inputs */
    size_t rows, columns;   /* of the matrix */
    size_t width;           /* `columns`, padded to whole vectors */
    size_t matrix_at, bias_at;
};

struct network {
    atomic_size_t references;
    struct network_shape shape;
    const struct kernels *kernels;
    struct layer layers[MAX_HIDDEN_LAYERS + 1];
    /* The front's weights follow the layers': the input scales, then each number's embedding. */
    size_t scales_at, embeddings_at, embedding_stride;
    struct number_bins *bins; /* [n_embedded] */
    /* The first layer's weights for the sparse inputs come last: [n_sparse][lookup_width]. */
    size_t lookup_at, lookup_width;
    size_t count;
    /* A wide linear model sums its inputs in this many blocks, which threads can share out. */
    size_t input_blocks;
    float *weights;
};

static inline bool shape_has_front(const struct network_shape *shape)
{
    return shape->n_embedded || shape->input_scale;
}

/* A plain linear model does too little with a row to be worth a copy of it. */
static inline bool shape_copies_rows(const struct network_shape *shape)
{
    return shape->n_hidden || shape_has_front(shape);
}

/* The weights of one number's embeddings. */
static inline size_t embedding_weight_count(const struct embedding_shape *shape)
{
    return (size_t)shape->frequencies * (2 + shape->size) + (size_t)shape->bins * shape->size;
}

static inline struct matrix network_matrix(const struct network *network, size_t layer)
{
    const struct layer *l = &network->layers[layer];
    return (struct matrix){network->weights + l->matrix_at, l->rows, l->width, 0};
}

/* The place of a matrix element. The rest of its panel's row follows it. */
static inline size_t network_element(const struct network *network, const struct layer *layer,
                                     size_t row, size_t column)
{
    size_t panel = network->kernels->panel;
    size_t first = column & ~(panel - 1);
    return layer->matrix_at + first * layer->rows + row * size_min(panel, layer->width - first) +
           (column - first);
}

/* Where a block of the last layer's inputs begins; the block past the last gives their end. */
static inline size_t network_block_start(const struct network *network, size_t block)
{
    size_t width = network->layers[network->shape.n_hidden].width;
    if (block == 0 || block >= network->input_blocks)
        return block ? width : 0;
    size_t panel = network->kernels->panel;
    return (width * block / network->input_blocks + panel / 2) & ~(panel - 1);
}

/* Rounded up. */
static inline size_t samples_entries_per_row(const struct samples *samples)
{
    if (!samples->n_sparse || !samples->rows)
        return 0;
    return divide_up(samples->sparse_start[samples->rows] - samples->sparse_start[0],
                     samples->rows);
}

/* What one of these rows costs on the way forward, in multiply-adds. A look-up counts as four. */
static inline size_t network_row_cost(const struct network *network, const struct samples *samples)
{
    return network->lookup_at + 4 * samples_entries_per_row(samples) * network->lookup_width;
}

/* How many weights and biases a shape has. */
double network_shape_weights(const struct network_shape *shape);

bool network_same_layout(const struct network *a, const struct network *b);

/* Makes `*copy`, which is NULL or an earlier copy, equal to `network`. Other holders keep theirs.
 */
enum error_code network_copy(const struct network *network, struct network **copy,
                             struct error *err);

/* Draws the initial weights of `count` of a layer's inputs, from `first` on. */
void network_draw(struct network *network, uint64_t seed, size_t layer, size_t first, size_t count);

/* An array that is laid out as the weights are, without its padding and panels. */
void network_put_values(const struct network *network, const float *values, struct bytes *out);
void network_get_values(const struct network *network, float *values, struct bytes_reader *in);

#endif
