/* A model's networks as ONNX. */
#ifndef DESCENT_API_ONNX_NETWORK_H
#define DESCENT_API_ONNX_NETWORK_H

#include "api/onnx/inputs.h"

/* The mean of the members' outputs: scaled predictions or logits. */
tensor graph_members(struct graph *graph, const struct model *model, struct graph_inputs inputs);

#endif
