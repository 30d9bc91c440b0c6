/*
 * The front of a network, ahead of its first layer: embeddings of numbers, then a learned scale for
 * each dense input.
 */
#ifndef DESCENT_MODEL_FRONT_H
#define DESCENT_MODEL_FRONT_H

#include "core/model/pass.h"

/* Frequencies are normal with deviation `frequency_scale`. Scales start at one, and the bins'
 * weights stay zero. */
void front_draw(struct network *network, uint64_t seed, double frequency_scale);

/* The share's dense inputs have been gathered into the pass's `unscaled`. */
void front_forward(const struct pass_share *share);
/* The first layer's deltas hold the gradient of its inputs. */
void front_backward(const struct pass_share *share);

/* These two store or add a gradient over all `rows` rows of a pass that has been there and back. */
void front_scale_gradient(const struct pass_share *share, size_t rows, float *gradient,
                          bool accumulate);
void front_embedding_gradient(const struct pass_share *share, size_t rows, size_t number,
                              float *gradient, bool accumulate);

#endif
