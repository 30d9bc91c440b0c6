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

enum { MAX_EMBEDDING_SIZE = 64, MAX_EMBEDDING_TERMS = 128 };

/* A number's periodic embedding and its piecewise-linear one each give `size` values. */
struct embedding_shape {
    uint32_t size;              /* a multiple of four */
    uint32_t frequencies, bins; /* 0 leaves that embedding out */
};

static inline size_t embedding_width(const struct embedding_shape *shape)
{
    return (size_t)shape->size * ((shape->frequencies > 0) + (shape->bins > 0));
}

struct network_shape {
    size_t n_dense, n_sparse; /* as in struct samples */
    size_t n_hidden;          /* 0 for a linear model */
    uint32_t hidden[MAX_HIDDEN_LAYERS];
    size_t n_outputs;
    size_t activation, loss;
    size_t n_embedded; /* how many of the dense inputs are embedded */
    struct embedding_shape embedding;
    bool input_scale;
};

/* Fails if the variable DESCENTD_ISA names an instruction set that this processor lacks. */
enum error_code network_instruction_set(const char **name, struct error *err);

struct network;

/* Every weight starts at zero. */
enum error_code network_create(const struct network_shape *shape, struct network **network,
                               struct error *err);
struct network *network_retain(struct network *network);
/* Gives up one reference. `network` may be NULL. */
void network_free(struct network *network);
const struct network_shape *network_shape(const struct network *network);

/* Layers count from 0 to n_hidden. The first takes the dense inputs, then for each embedded one its
 * periodic and its piecewise-linear values, then the sparse inputs. */
size_t network_layer_inputs(const struct network *network, size_t layer);
size_t network_layer_outputs(const struct network *network, size_t layer);
/* `weight` is [outputs][inputs] and `bias` is [outputs]. Input scales come multiplied in. */
void network_get_layer(const struct network *network, size_t layer, float *weight, float *bias);
void network_set_layer(struct network *network, size_t layer, const float *weight,
                       const float *bias);

struct number_bins {
    uint32_t input; /* among the dense ones */
    uint32_t count; /* at most the shape's bins, and 0 only if they are */
    float edges[MAX_EMBEDDING_TERMS + 1], centres[MAX_EMBEDDING_TERMS];
};

/*
 * For the number z, the periodic values are the sum over k of
 * cos(2 pi frequencies[k] z + phases[k]) periodic[k]. The piecewise-linear ones are the sum over b
 * of (clamp((z - edges[b]) / (edges[b + 1] - edges[b]), 0, 1) - centres[b]) piecewise[b].
 */
struct number_embedding {
    const struct number_bins *bins;
    const float *frequencies, *phases;
    const float *periodic, *piecewise; /* [frequencies][size] and [bins->count][size] */
};

/* Borrowed. `number` is below n_embedded. */
struct number_embedding network_embedding(const struct network *network, size_t number);

/* The shape and the weights, in a form that every processor reads. */
void network_write(const struct network *network, struct bytes *out);
enum error_code network_read(struct bytes_reader *in, struct network **network, struct error *err);

/* What a network makes of consecutive rows. */
struct outputs {
    float *values; /* [n_outputs][stride] scaled predictions or logits */
    float *losses; /* [stride] each row's loss, unweighted; NULL if there are no targets */
    size_t stride;
};

enum { MAX_MEMBERS = 32 };

/* Networks of one shape and with the same bins. Their output is the mean of their outputs. */
struct members {
    size_t count;
    struct network *networks[MAX_MEMBERS];
};

void members_clear(struct members *members);

/* Scratch memory for running networks of one shape on up to `max_rows` rows at a time. */
struct inference;

enum error_code inference_create(const struct network *network, size_t max_rows,
                                 struct inference **inference, struct error *err);
/* `out` is valid until the next run. A row's result depends on neither its place nor the team. */
enum error_code inference_run(struct inference *inference, const struct network *network,
                              const struct samples *samples, size_t first, size_t count,
                              struct team *team, struct outputs *out, struct error *err);
enum error_code inference_run_members(struct inference *inference, const struct members *members,
                                      const struct samples *samples, size_t first, size_t count,
                                      struct team *team, struct outputs *out, struct error *err);
void inference_free(struct inference *inference);

#endif
