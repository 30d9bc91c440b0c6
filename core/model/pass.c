#include "core/model/pass.h"

#include "core/base/random.h"

#include <stdlib.h>

/* An odd number of cache lines, so that the lines of a column spread over all the cache's sets. */
static size_t row_stride(size_t floats)
{
    return (divide_up(floats, MAX_LANES) | 1) * MAX_LANES;
}

static float *carve(float *memory, size_t *used, size_t floats)
{
    *used += floats;
    return memory ? memory + *used - floats : NULL;
}

/* Returns the floats that the pass needs; with `memory`, also points into it. */
static size_t arrange(struct pass *pass, const struct network *network, size_t rows, bool trains)
{
    size_t used = 0;
    for (size_t l = 0; l <= network->shape.n_hidden; l++) {
        struct pass_rows *layer = &pass->layers[l];
        layer->stride = row_stride(network->layers[l].inputs);
        layer->values = carve(pass->memory, &used, rows * layer->stride);
        layer->deltas = trains && l ? carve(pass->memory, &used, rows * layer->stride) : NULL;
    }
    pass->output_stride = row_stride(rows);
    pass->outputs = carve(pass->memory, &used, network->shape.n_outputs * pass->output_stride);
    pass->targets = carve(pass->memory, &used, pass->output_stride);
    pass->weights = carve(pass->memory, &used, pass->output_stride);
    pass->losses = carve(pass->memory, &used, pass->output_stride);
    return used;
}

bool pass_init(struct pass *pass, const struct network *network, size_t rows, bool trains)
{
    pass->memory = NULL;
    pass->memory = array_alloc_zeroed(arrange(pass, network, rows, trains), sizeof(float));
    arrange(pass, network, rows, trains);
    return pass->memory != NULL;
}

void pass_free(struct pass *pass)
{
    free(pass->memory);
    pass->memory = NULL;
}

static struct pass_rows share_rows(const struct pass_share *share, size_t layer)
{
    const struct pass_rows *all = &share->pass->layers[layer];
    size_t at = share->first * all->stride;
    return (struct pass_rows){all->stride, all->values + at, all->deltas ? all->deltas + at : NULL};
}

/* A plain ReLU is applied in the registers, and its derivative can be read off its output. */
static bool is_plain_relu(const struct pass_share *share)
{
    return share->network->shape.activation == ACT_RELU && share->dropout == 0;
}

static void add_lookups(const struct pass_share *share, float *values, size_t row, size_t column,
                        const float *start)
{
    const struct network *network = share->network;
    struct lookup lookup = {.samples = share->samples,
                            .ids = share->ids + share->first,
                            .rows = share->rows,
                            .width = network->lookup_width,
                            .values = values,
                            .values_row = row,
                            .values_column = column};
    network->kernels->lookup_add(&lookup, network->weights + network->lookup_at, start);
}

static void forward_hidden(const struct pass_share *share, size_t layer)
{
    const struct network *network = share->network;
    struct pass_rows in = share_rows(share, layer), out = share_rows(share, layer + 1);
    struct product product = {.a = in.values,
                              .rows = share->rows,
                              .a_row = in.stride,
                              .a_column = 1,
                              .b = network_matrix(network, layer),
                              .out = out.values,
                              .out_stride = out.stride,
                              .bias = network->weights + network->layers[layer].bias_at,
                              .accumulate = layer == 0 && network->shape.n_sparse,
                              .ending = is_plain_relu(share) ? END_RELU : END_STORE,
                              .bf16 = share->bf16,
                              .scratch = share->scratch};
    if (product.accumulate)
        add_lookups(share, out.values, out.stride, 1, product.bias);
    network->kernels->multiply(&product);
    if (is_plain_relu(share))
        return;
    network->kernels->activate(&(struct activate){
        .activation = (enum activation)network->shape.activation,
        .values = out.values,
        .slopes = out.deltas,
        .rows = share->rows,
        .units = network->layers[layer].outputs,
        .stride = out.stride,
        .dropout = share->dropout,
        .key = random_at(share->dropout_key, layer),
        .first_row = share->place_in_batch + share->first,
    });
}

void pass_forward(const struct pass_share *share)
{
    const struct network *network = share->network;
    const struct pass *pass = share->pass;
    const size_t last = network->shape.n_hidden;
    struct pass_rows in = share_rows(share, 0);
    network->kernels->gather(share->samples, share->ids + share->first, share->rows, in.values,
                             in.stride);
    for (size_t layer = 0; layer < last; layer++)
        forward_hidden(share, layer);

    in = share_rows(share, last);
    struct matrix weights = network_matrix(network, last);
    network->kernels->dot_rows(&(struct matrix){in.values, share->rows, weights.width, in.stride},
                               &weights, network->weights + network->layers[last].bias_at,
                               pass->outputs + share->first, pass->output_stride, share->lookahead);
    if (last == 0 && network->shape.n_sparse)
        add_lookups(share, pass->outputs + share->first, 1, pass->output_stride, NULL);
}

void pass_score(const struct pass_share *share, float scale)
{
    const struct pass *pass = share->pass;
    const struct samples *samples = share->samples;
    const bool weighted = share->trains && samples->weight;
    const size_t end = share->first + share->rows;
    for (size_t r = share->first; r < end; r++)
        pass->targets[r] = samples->target[share->ids[r]];
    for (size_t r = share->first; weighted && r < end; r++)
        pass->weights[r] = samples->weight[share->ids[r]];
    share->network->kernels->score(&(struct score){
        .loss = (enum loss)share->network->shape.loss,
        .outputs = pass->outputs + share->first,
        .rows = share->rows,
        .n_outputs = share->network->shape.n_outputs,
        .stride = pass->output_stride,
        .targets = pass->targets + share->first,
        .weights = weighted ? pass->weights + share->first : NULL,
        .losses = pass->losses + share->first,
        .gradient_scale = scale,
    });
}

void pass_backward(const struct pass_share *share)
{
    const struct network *network = share->network;
    for (size_t layer = network->shape.n_hidden; layer > 0; layer--) {
        struct pass_rows in = share_rows(share, layer);
        struct product product = {.rows = share->rows,
                                  .b = network_matrix(network, layer),
                                  .out = in.deltas,
                                  .out_stride = in.stride,
                                  .ending = is_plain_relu(share) ? END_GATE : END_SCALE,
                                  .gate = in.values,
                                  .few_rows = share->few_rows,
                                  .scratch = share->scratch};
        if (layer == network->shape.n_hidden) {
            product.a = share->pass->outputs + share->first;
            product.a_row = 1;
            product.a_column = share->pass->output_stride;
            network->kernels->multiply(&product);
        } else {
            struct pass_rows out = share_rows(share, layer + 1);
            product.a = out.deltas;
            product.a_row = out.stride;
            product.a_column = 1;
            product.bf16 = share->bf16;
            network->kernels->multiply_transposed(&product);
        }
    }
}
