/* A network as bytes that do not depend on the vector width it was trained with. */
#include "core/model/layout.h"

typedef void run_visitor(void *context, size_t at, size_t count);

/* Visits each matrix row by row, then its bias, and last the sparse inputs' weights. */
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
    return !in->failed && network_shape_weights(shape) * sizeof(float) <= (double)in->left;
}

enum error_code network_read(struct bytes_reader *in, struct network **network, struct error *err)
{
    struct network_shape shape = {0};
    enum error_code code =
        read_shape(in, &shape) ? network_create(&shape, network, err) : ERR_INVALID;
    if (code == ERR_INVALID)
        return error_set(err, ERR_DAMAGED, NULL, "the stored network is damaged");
    if (!code)
        network_get_values(*network, (*network)->weights, in);
    return code;
}
