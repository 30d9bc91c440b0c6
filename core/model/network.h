/* A network: the shape and weights of a linear model or a multi-layer perceptron. */
#ifndef DESCENT_MODEL_NETWORK_H
#define DESCENT_MODEL_NETWORK_H

#include "core/base/bytes.h"
#include "core/base/error.h"
#include "core/base/team.h"
#include "core/base/variant.h"
#include "core/features/samples.h"

enum { MAX_HIDDEN_LAYERS = 32, MAX_LAYER_WIDTH = 65536, MAX_WEIGHTS = 1 << 28 };

/* Indices into these tables name an activation and a loss. */
const struct variant *activation_variant(size_t index);
const struct variant *loss_variant(size_t index);

struct network_shape {
    size_t n_dense, n_sparse; /* as in struct samples */
    size_t n_hidden;          /* 0 for a linear model */
    uint32_t hidden[MAX_HIDDEN_LAYERS];
    size_t n_outputs;
    size_t activation, loss;
};

/* Fails if the variable DESCENTD_ISA names an instruction set that this processor lacks. */
enum error_code network_instruction_set(const char **name, struct error *err);

struct network;

/* Every weight starts at zero. */
enum error_code network_create(const struct network_shape *shape, struct network **network,
                               struct error *err);
void network_free(struct network *network);
const struct network_shape *network_shape(const struct network *network);

/* Layers count from 0 to n_hidden. The first takes the dense inputs, then the sparse ones. */
size_t network_layer_inputs(const struct network *network, size_t layer);
size_t network_layer_outputs(const struct network *network, size_t layer);
/* `weight` is [outputs][inputs] and `bias` is [outputs]. */
void network_get_layer(const struct network *network, size_t layer, float *weight, float *bias);
void network_set_layer(struct network *network, size_t layer, const float *weight,
                       const float *bias);

/* The shape and the weights, in a form that every processor reads. */
void network_write(const struct network *network, struct bytes *out);
enum error_code network_read(struct bytes_reader *in, struct network **network, struct error *err);

/* What a network makes of consecutive rows. */
struct outputs {
    float *values; /* [n_outputs][stride] scaled predictions or logits */
    float *losses; /* [stride] each row's loss, unweighted; NULL if there are no targets */
    size_t stride;
};

/* Scratch memory for running networks of one shape on up to `max_rows` rows at a time. */
struct inference;

enum error_code inference_create(const struct network *network, size_t max_rows,
                                 struct inference **inference, struct error *err);
/* `out` is valid until the next run. A row's result depends on neither its place nor the team. */
enum error_code inference_run(struct inference *inference, const struct network *network,
                              const struct samples *samples, size_t first, size_t count,
                              struct team *team, struct outputs *out, struct error *err);
void inference_free(struct inference *inference);

#endif
