/* A network as bytes that do not depend on the vector width it was trained with. */
#include "core/model/layout.h"

typedef void run_visitor(void *context, size_t at, size_t count);

/* Visits each matrix row by row, then its bias, then the front, and last the sparse inputs'
 * weights. */
static void visit_runs(const struct network *network, run_visitor *visit, void *context)
{
    size_t panel = network->kernels->panel;
    for (size_t l = 0; l <= network->shape.n_hidden; l++) {
        const struct layer *layer = &network->layers[l];
        for (size_t row = 0; row < layer->rows; row++)
            for (size_t column = 0; column < layer->columns; column += panel)
                visit(context, network_element(network, layer, row, column),
                      size_min(panel, layer->columns - column));
        visit(context, layer->bias_at, layer->outputs);
    }
    if (network->shape.input_scale)
        visit(context, network->scales_at, network->layers[0].inputs);
    for (size_t n = 0; n < network->shape.n_embedded; n++)
        visit(context, network->embeddings_at + n * network->embedding_stride,
              embedding_weight_count(&network->shape.embedding));
    size_t outputs = network->layers[0].outputs;
    if (outputs == network->lookup_width) {
        visit(context, network->lookup_at, network->shape.n_sparse * outputs);
        return;
    }
    for (size_t row = 0; row < network->shape.n_sparse; row++)
        visit(context, network->lookup_at + row * network->lookup_width, outputs);
}

struct putting {
    const float *values;
    struct bytes *out;
};

static void put_run(void *context, size_t at, size_t count)
{
    struct putting *putting = context;
    bytes_put(putting->out, putting->values + at, count * sizeof(float));
}

void network_put_values(const struct network *network, const float *values, struct bytes *out)
{
    visit_runs(network, put_run, &(struct putting){values, out});
}

struct getting {
    float *values;
    struct bytes_reader *in;
};

static void get_run(void *context, size_t at, size_t count)
{
    struct getting *getting = context;
    bytes_get(getting->in, getting->values + at, count * sizeof(float));
}

void network_get_values(const struct network *network, float *values, struct bytes_reader *in)
{
    visit_runs(network, get_run, &(struct getting){values, in});
}

void network_write(const struct network *network, struct bytes *out)
{
    const struct network_shape *shape = &network->shape;
    bytes_put_u64(out, shape->n_dense);
    bytes_put_u64(out, shape->n_sparse);
    bytes_put_u64(out, shape->n_outputs);
    bytes_put_string(out, activation_variant(shape->activation)->name);
    bytes_put_string(out, loss_variant(shape->loss)->name);
    bytes_put_u64(out, shape->n_hidden);
    bytes_put(out, shape->hidden, shape->n_hidden * sizeof *shape->hidden);
    bytes_put_u64(out, shape->input_scale);
    bytes_put_u64(out, shape->n_embedded);
    bytes_put(out, &shape->embedding, sizeof shape->embedding);
    for (const struct number_bins *bins = network->bins; bins < network->bins + shape->n_embedded;
         bins++) {
        bytes_put_u64(out, bins->input);
        bytes_put_u64(out, bins->count);
        bytes_put(out, bins->edges, (bins->count + 1) * sizeof(float));
        bytes_put(out, bins->centres, bins->count * sizeof(float));
    }
    network_put_values(network, network->weights, out);
}

static bool read_shape(struct bytes_reader *in, struct network_shape *shape)
{
    struct error unknown;
    shape->n_dense = bytes_get_u64(in);
    shape->n_sparse = bytes_get_u64(in);
    shape->n_outputs = bytes_get_u64(in);
    if (variant_find(activation_variant, bytes_get_string(in), "", &shape->activation, &unknown) ||
        variant_find(loss_variant, bytes_get_string(in), "", &shape->loss, &unknown))
        return false;
    shape->n_hidden = bytes_get_u64(in);
    if (shape->n_hidden > MAX_HIDDEN_LAYERS)
        return false;
    bytes_get(in, shape->hidden, shape->n_hidden * sizeof *shape->hidden);
    shape->input_scale = bytes_get_u64(in);
    shape->n_embedded = bytes_get_u64(in);
    bytes_get(in, &shape->embedding, sizeof shape->embedding);
    return !in->failed && network_shape_weights(shape) * sizeof(float) <= (double)in->left;
}

static bool read_bins(struct bytes_reader *in, const struct network_shape *shape,
                      struct number_bins *bins)
{
    uint64_t input = bytes_get_u64(in), count = bytes_get_u64(in);
    if (input >= shape->n_dense || count > shape->embedding.bins ||
        (!count && shape->embedding.bins))
        return false;
    *bins = (struct number_bins){.input = (uint32_t)input, .count = (uint32_t)count};
    bytes_get(in, bins->edges, (count + 1) * sizeof(float));
    bytes_get(in, bins->centres, count * sizeof(float));
    return true;
}

enum error_code network_read(struct bytes_reader *in, struct network **network, struct error *err)
{
    struct network_shape shape = {0};
    struct network *made = NULL;
    enum error_code code =
        read_shape(in, &shape) ? network_create(&shape, &made, err) : ERR_INVALID;
    for (size_t n = 0; !code && n < shape.n_embedded; n++)
        code = read_bins(in, &shape, &made->bins[n]) ? ERR_NONE : ERR_INVALID;
    if (!code) {
        network_get_values(made, made->weights, in);
        code = in->failed ? ERR_INVALID : ERR_NONE;
    }
    *network = code ? NULL : made;
    if (code)
        network_free(made);
    if (code == ERR_INVALID)
        return error_set(err, ERR_DAMAGED, NULL, "the stored network is damaged");
    return code;
}
