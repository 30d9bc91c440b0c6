#include "core/model/pass.h"

#include "core/base/random.h"
#include "core/model/front.h"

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
    const struct network_shape *shape = &network->shape;
    const bool has_front = shape_has_front(shape);
    size_t used = 0;
    rows = has_front ? round_up(rows, PASS_ROW_UNIT) : rows;
    for (size_t l = 0; l <= shape->n_hidden; l++) {
        struct pass_rows *layer = &pass->layers[l];
        layer->stride = shape_copies_rows(shape) ? row_stride(network->layers[l].inputs) : 0;
        layer->values = carve(pass->memory, &used, rows * layer->stride);
        layer->deltas =
            trains && (l || has_front) ? carve(pass->memory, &used, rows * layer->stride) : NULL;
    }
    pass->output_stride = row_stride(rows);
    pass->outputs = carve(pass->memory, &used,
                          network->input_blocks * network->shape.n_outputs * pass->output_stride);
    pass->targets = carve(pass->memory, &used, pass->output_stride);
    pass->weights = carve(pass->memory, &used, pass->output_stride);
    pass->losses = carve(pass->memory, &used, pass->output_stride);
    pass->unscaled = shape->input_scale ? carve(pass->memory, &used, rows * pass->layers[0].stride)
                                        : pass->layers[0].values;
    pass->numbers = carve(pass->memory, &used, shape->n_embedded * pass->output_stride);
    pass->shares = carve(pass->memory, &used, shape->n_embedded * pass->output_stride);
    pass->bins = (void *)carve(pass->memory, &used, shape->n_embedded * pass->output_stride);
    return used;
}

bool pass_init(struct pass *pass, const struct network *network, size_t rows, bool trains)
{
    pass->memory = NULL;
    pass->memory = array_alloc_zeroed(arrange(pass, network, rows, trains), sizeof(float));
    arrange(pass, network, rows, trains);
    return pass->memory != NULL;
}

void pass_clear(struct pass *pass)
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

static void forward_hidden(const struct pass_share *share, size_t layer, size_t first_column,
                           size_t columns)
{
    const struct network *network = share->network;
    struct pass_rows in = share_rows(share, layer), out = share_rows(share, layer + 1);
    struct product product = {.a = in.values,
                              .rows = share->rows,
                              .a_row = in.stride,
                              .a_column = 1,
                              .b = network_matrix(network, layer),
                              .out = out.values + first_column,
                              .out_stride = out.stride,
                              .bias =
                                  network->weights + network->layers[layer].bias_at + first_column,
                              .accumulate = layer == 0 && network->shape.n_sparse,
                              .ending = is_plain_relu(share) ? END_RELU : END_STORE,
                              .bf16 = share->bf16,
                              .contended = share->pass_contended,
                              .scratch = share->scratch};
    product.b.data += first_column * product.b.rows;
    product.b.width = round_up(columns, network->kernels->lanes);
    if (product.accumulate)
        add_lookups(share, out.values, out.stride, 1, product.bias);
    network->kernels->multiply(&product);
    if (is_plain_relu(share))
        return;
    network->kernels->activate(&(struct activate){
        .activation = (enum activation)network->shape.activation,
        .values = product.out,
        .slopes = out.deltas ? out.deltas + first_column : NULL,
        .rows = share->rows,
        .units = columns,
        .stride = out.stride,
        .dropout = share->dropout,
        .key = random_at(share->dropout_key, layer),
        .first_row = share->place_in_batch + share->first,
        .first_unit = first_column,
    });
}

static void gather(const struct pass_share *share)
{
    const struct samples *samples = share->samples;
    struct pass_rows in = share_rows(share, 0);
    struct matrix from = {samples->dense, share->rows, samples->n_dense, samples->n_dense};
    const bool has_front = shape_has_front(&share->network->shape);
    float *to = has_front ? share->pass->unscaled + share->first * in.stride : in.values;
    share->network->kernels->gather(&from, share->ids + share->first, to, in.stride);
    if (has_front)
        front_forward(share);
}

static float *block_outputs(const struct pass_share *share, size_t block)
{
    const struct pass *pass = share->pass;
    return pass->outputs + block * share->network->shape.n_outputs * pass->output_stride +
           share->first;
}

/* The last layer's sums over each block of inputs that begins in the given columns. */
static void forward_blocks(const struct pass_share *share, size_t first_column, size_t columns)
{
    const struct network *network = share->network;
    const size_t last = network->shape.n_hidden;
    const bool copied = shape_copies_rows(&network->shape);
    const struct pass_rows in =
        copied ? share_rows(share, last)
               : (struct pass_rows){share->samples->n_dense, share->samples->dense, NULL};
    const float *bias = network->weights + network->layers[last].bias_at;
    for (size_t block = 0; block < network->input_blocks; block++) {
        size_t start = network_block_start(network, block);
        if (start < first_column || start - first_column >= columns)
            continue;
        struct matrix weights = network_matrix(network, last);
        weights.data += start * weights.rows;
        weights.width = network_block_start(network, block + 1) - start;
        network->kernels->dot_rows(
            &(struct matrix){in.values + start, share->rows, weights.width, in.stride},
            copied ? NULL : share->ids + share->first, &weights, block ? NULL : bias,
            block_outputs(share, block), share->pass->output_stride, share->lookahead);
    }
}

void pass_forward_columns(const struct pass_share *share, size_t rows)
{
    struct pass_share all = *share;
    all.first = 0;
    all.rows = rows;
    if (share->network->shape.n_hidden) {
        gather(&all);
        forward_hidden(&all, 0, share->first_column, share->columns);
    } else {
        forward_blocks(&all, share->first_column, share->columns);
    }
}

void pass_forward(const struct pass_share *share)
{
    const struct network *network = share->network;
    const size_t last = network->shape.n_hidden, stride = share->pass->output_stride;
    if (shape_copies_rows(&network->shape) && !share->columns)
        gather(share);
    for (size_t layer = share->columns ? 1 : 0; layer < last; layer++)
        forward_hidden(share, layer, 0, network->layers[layer].outputs);
    if (last || !share->columns)
        forward_blocks(share, 0, SIZE_MAX);

    float *outputs = block_outputs(share, 0);
    for (size_t block = 1; block < network->input_blocks; block++)
        for (size_t o = 0; o < network->shape.n_outputs; o++)
            network->kernels->add(outputs + o * stride, block_outputs(share, block) + o * stride,
                                  round_up(share->rows, network->kernels->lanes));
    if (last == 0 && network->shape.n_sparse)
        add_lookups(share, outputs, 1, stride, NULL);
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
    const bool has_front = shape_has_front(&network->shape);
    for (size_t layer = network->shape.n_hidden + 1; layer-- > (has_front ? 0 : 1);) {
        struct pass_rows in = share_rows(share, layer);
        struct product product = {.rows = share->rows,
                                  .b = network_matrix(network, layer),
                                  .out = in.deltas,
                                  .out_stride = in.stride,
                                  .ending = !layer                 ? END_STORE
                                            : is_plain_relu(share) ? END_GATE
                                                                   : END_SCALE,
                                  .gate = in.values,
                                  .few_rows = share->few_rows,
                                  .contended = share->pass_contended,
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
    if (has_front)
        front_backward(share);
}

void pass_fetch_outputs(const struct pass_share *share, size_t first, size_t rows, size_t blocks)
{
    const struct pass *pass = share->pass;
    for (size_t o = 0; o < blocks * share->network->shape.n_outputs; o++)
        for (size_t r = first; r < first + rows; r += PASS_ROW_UNIT)
            __builtin_prefetch(pass->outputs + o * pass->output_stride + r);
}
