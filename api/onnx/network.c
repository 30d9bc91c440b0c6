#include "api/onnx/network.h"

#include "api/onnx/embeddings.h"

#include <stdlib.h>
#include <string.h>

static tensor times_sigmoid(struct graph *graph, tensor x)
{
    return APPLY(graph, "Mul", x, APPLY(graph, "Sigmoid", x));
}

static tensor times_normal_share(struct graph *graph, tensor x)
{
    tensor error = APPLY(graph, "Erf", APPLY(graph, "Div", x, graph_float(graph, (float)M_SQRT2)));
    tensor twice = APPLY(graph, "Mul", x, APPLY(graph, "Add", error, graph_float(graph, 1)));
    return APPLY(graph, "Mul", twice, graph_float(graph, 0.5F));
}

/* Each is one of ONNX's operators, or is built from several. */
static const struct {
    const char *name, *operator;
    tensor (*build)(struct graph *graph, tensor x);
} activations[] = {
    {"relu", "Relu", NULL},
    {"tanh", "Tanh", NULL},
    {"sigmoid", "Sigmoid", NULL},
    {"silu", NULL, times_sigmoid},
    {"gelu", NULL, times_normal_share},
};

static tensor activate(struct graph *graph, size_t activation, tensor x)
{
    for (size_t i = 0; i < COUNT(activations); i++)
        if (strcmp(activations[i].name, activation_variant(activation)->name) == 0)
            return activations[i].build ? activations[i].build(graph, x)
                                        : APPLY(graph, activations[i].operator, x);
    return NO_TENSOR;
}

struct layer_weights {
    size_t inputs, outputs;
    float *weight; /* [outputs][inputs] */
};

/* A row for each of `count` inputs from `first` on, and then `blanks` rows of zeros. */
static tensor rows_of(struct graph *graph, const struct layer_weights *layer, size_t first,
                      size_t count, size_t blanks)
{
    float *rows = graph_scratch(graph, (count + blanks) * layer->outputs, sizeof *rows);
    for (size_t i = 0; rows && i < count; i++)
        for (size_t o = 0; o < layer->outputs; o++)
            rows[i * layer->outputs + o] = layer->weight[o * layer->inputs + first + i];
    tensor matrix = graph_constant(graph, TENSOR_FLOAT, DIMS(count + blanks, layer->outputs), rows);
    free(rows);
    return matrix;
}

static tensor add_product(struct graph *graph, tensor sums, tensor values,
                          const struct layer_weights *layer, size_t first, size_t count)
{
    if (values == NO_TENSOR)
        return sums;
    tensor product = APPLY(graph, "MatMul", values, rows_of(graph, layer, first, count, 0));
    return APPLY(graph, "Add", product, sums);
}

/* The sparse inputs are the layer's last: `n_slots` slots, and then `n_features` features. */
static tensor apply_layer(struct graph *graph, const struct network *network, size_t index,
                          struct graph_inputs inputs, size_t n_slots, size_t n_features)
{
    struct layer_weights layer = {.inputs = network_layer_inputs(network, index),
                                  .outputs = network_layer_outputs(network, index)};
    layer.weight = graph_scratch(graph, (layer.inputs + 1) * layer.outputs, sizeof(float));
    if (!layer.weight)
        return NO_TENSOR;
    float *bias = layer.weight + layer.inputs * layer.outputs;
    network_get_layer(network, index, layer.weight, bias);
    const size_t n_dense = layer.inputs - n_slots - n_features;
    tensor sums = graph_constant(graph, TENSOR_FLOAT, DIMS(layer.outputs), bias);
    sums = add_product(graph, sums, inputs.dense, &layer, 0, n_dense);
    sums = add_product(graph, sums, inputs.features, &layer, n_dense + n_slots, n_features);
    if (inputs.slots != NO_TENSOR) {
        tensor rows =
            APPLY(graph, "Gather", rows_of(graph, &layer, n_dense, n_slots, 1), inputs.slots);
        tensor over_columns = graph_constant(graph, TENSOR_INT64, DIMS(1), (int64_t[]){1});
        sums = APPLY(graph, "Add", sums,
                     APPLY_WITH(graph, "ReduceSum", "keepdims", 0, rows, over_columns));
    }
    free(layer.weight);
    return sums;
}

static tensor apply_network(struct graph *graph, const struct network *network,
                            const struct encoding *encoding, struct graph_inputs inputs)
{
    const struct network_shape *shape = network_shape(network);
    tensor sums = apply_layer(graph, network, 0, inputs, encoding->n_slots,
                              encoding->n_sparse - encoding->n_slots);
    for (size_t layer = 1; layer <= shape->n_hidden; layer++) {
        struct graph_inputs hidden = {.dense = activate(graph, shape->activation, sums)};
        sums = apply_layer(graph, network, layer, hidden, 0, 0);
    }
    return sums;
}

tensor graph_members(struct graph *graph, const struct model *model, struct graph_inputs inputs)
{
    const struct encoding *encoding = model_encoding(model);
    const struct members *members = model_members(model);
    const struct graph_numbers numbers =
        graph_numbers(graph, model_network(model), inputs.dense, encoding->scale == SCALE_ROBUST);
    tensor outputs[MAX_MEMBERS] = {NO_TENSOR};
    for (size_t k = 0; k < members->count; k++) {
        const struct network *network = members->networks[k];
        struct graph_inputs own = inputs;
        own.dense =
            graph_join(graph, (tensor[]){inputs.dense, graph_embed(graph, network, &numbers)}, 2);
        outputs[k] = apply_network(graph, network, encoding, own);
    }
    return graph_apply(graph, (struct operation){.name = "Mean"}, outputs, members->count);
}
