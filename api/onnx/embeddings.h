/* Embeddings as ONNX. */
#ifndef DESCENT_API_ONNX_EMBEDDINGS_H
#define DESCENT_API_ONNX_EMBEDDINGS_H

#include "api/onnx/graph.h"

/* What all members share. Rows come last in both, so that each operator runs along them. */
struct graph_numbers {
    tensor values; /* [numbers][1][rows] */
    tensor fills;  /* [numbers][bins][rows]: how much of each bin, less its centre */
    bool bounded;  /* every value is small */
};

struct graph_numbers graph_numbers(struct graph *graph, const struct network *network, tensor dense,
                                   bool bounded);
/* A member's embedded values, as its first layer takes them; NO_TENSOR if it has none. */
tensor graph_embed(struct graph *graph, const struct network *network,
                   const struct graph_numbers *numbers);

#endif
