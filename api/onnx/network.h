/* A network as ONNX. */
#ifndef DESCENT_API_ONNX_NETWORK_H
#define DESCENT_API_ONNX_NETWORK_H

#include "api/onnx/inputs.h"

/* Its outputs: scaled predictions or logits. */
tensor graph_network(struct graph *graph, const struct network *network,
                     const struct encoding *encoding, struct graph_inputs inputs);

#endif
