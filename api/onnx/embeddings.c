#include "api/onnx/embeddings.h"

#include <stdlib.h>

/* A matrix is [numbers][outputs][terms], and anything else [numbers][terms][1]. */
static tensor array_of(struct graph *graph, const struct network *network,
                       enum embedding_array array)
{
    const struct array_outline o = embedding_array_outline(network, array);
    float *values = graph_scratch(graph, array_count(o), sizeof *values);
    if (values)
        embedding_array_get(network, array, values);
    tensor constant = graph_constant(
        graph, TENSOR_FLOAT,
        o.is_matrix ? DIMS(o.numbers, o.outputs, o.terms) : DIMS(o.numbers, o.terms, 1), values);
    free(values);
    return constant;
}

struct graph_numbers graph_numbers(struct graph *graph, const struct network *network, tensor dense,
                                   bool bounded)
{
    const struct network_shape *shape = network_shape(network);
    struct graph_numbers numbers = {.bounded = bounded};
    int64_t *inputs =
        shape->n_embedded ? graph_scratch(graph, shape->n_embedded, sizeof *inputs) : NULL;
    if (!inputs)
        return numbers;
    for (size_t n = 0; n < shape->n_embedded; n++)
        inputs[n] = network_embedding(network, n).bins->input;
    tensor places = graph_constant(graph, TENSOR_INT64, DIMS(shape->n_embedded, 1), inputs);
    free(inputs);
    numbers.values = APPLY(graph, "Gather", APPLY(graph, "Transpose", dense), places);
    if (!shape->embedding.bins)
        return numbers;
    tensor share = APPLY(graph, "Sub", numbers.values, array_of(graph, network, ARRAY_BIN_STARTS));
    share = APPLY(graph, "Div", share, array_of(graph, network, ARRAY_BIN_WIDTHS));
    share = graph_clip(graph, share, 0, 1);
    numbers.fills = APPLY(graph, "Sub", share, array_of(graph, network, ARRAY_BIN_CENTRES));
    return numbers;
}

/*
 * Far from zero, rounding decides much of a wave's phase. So the turns are rounded as the kernel's
 * fused multiply-add rounds them, and the whole ones are taken off.
 */
static tensor far_turns(struct graph *graph, tensor values, tensor frequencies, tensor phases)
{
    values = graph_clip(graph, values, -MAX_PERIODIC_NUMBER, MAX_PERIODIC_NUMBER);
    tensor turns = APPLY(graph, "Mul", graph_cast(graph, values, TENSOR_DOUBLE),
                         graph_cast(graph, frequencies, TENSOR_DOUBLE));
    turns = APPLY(graph, "Add", turns, graph_cast(graph, phases, TENSOR_DOUBLE));
    turns = graph_cast(graph, turns, TENSOR_FLOAT);
    return APPLY(graph, "Sub", turns, APPLY(graph, "Round", turns));
}

static tensor waves(struct graph *graph, const struct network *network,
                    const struct graph_numbers *numbers)
{
    tensor frequencies = array_of(graph, network, ARRAY_FREQUENCIES);
    tensor phases = array_of(graph, network, ARRAY_PHASES);
    tensor turn = graph_float(graph, (float)(2 * M_PI));
    if (numbers->bounded) {
        tensor angles =
            APPLY(graph, "Mul", numbers->values, APPLY(graph, "Mul", frequencies, turn));
        return APPLY(graph, "Cos", APPLY(graph, "Add", angles, phases));
    }
    phases = APPLY(graph, "Mul", phases, graph_float(graph, (float)(0.5 / M_PI)));
    tensor turns = far_turns(graph, numbers->values, frequencies, phases);
    return APPLY(graph, "Cos", APPLY(graph, "Mul", turns, turn));
}

tensor graph_embed(struct graph *graph, const struct network *network,
                   const struct graph_numbers *numbers)
{
    if (numbers->values == NO_TENSOR)
        return NO_TENSOR;
    tensor kinds[2] = {NO_TENSOR, NO_TENSOR};
    if (network_shape(network)->embedding.frequencies) {
        tensor terms = waves(graph, network, numbers);
        kinds[0] = APPLY(graph, "MatMul", array_of(graph, network, ARRAY_PERIODIC), terms);
    }
    if (numbers->fills != NO_TENSOR)
        kinds[1] =
            APPLY(graph, "MatMul", array_of(graph, network, ARRAY_PIECEWISE), numbers->fills);
    return APPLY(graph, "Transpose",
                 APPLY_WITH(graph, "Flatten", "axis", 2, graph_join(graph, kinds, 2)));
}
