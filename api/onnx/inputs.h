/* An encoding as ONNX: from a table's raw columns to a network's inputs. */
#ifndef DESCENT_API_ONNX_INPUTS_H
#define DESCENT_API_ONNX_INPUTS_H

#include "api/onnx/graph.h"

/* Each has a row for each of the table's, or is NO_TENSOR. */
struct graph_inputs {
    tensor dense;
    tensor slots;    /* each category's slot, or n_slots where it sets none */
    tensor features; /* the sparse LIBSVM features, with their zeros */
};

struct graph_inputs graph_encode(struct graph *graph, const struct encoding *encoding);

#endif
