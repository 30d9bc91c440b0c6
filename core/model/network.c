#include "core/base/random.h"
#include "core/model/layout.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

_Static_assert((int)MAX_EMBEDDING_TERMS <= (int)MAX_FREQUENCIES &&
                   (int)MAX_EMBEDDING_TERMS <= (int)MAX_BINS,
               "the kernels have room for every embedding");

enum { MIN_BLOCK_INPUTS = 256, MAX_INPUT_BLOCKS = 16 };

enum error_code network_instruction_set(const char **name, struct error *err)
{
    const struct kernels *kernels;
    enum error_code code = kernels_choose(&kernels, err);
    if (!code)
        *name = kernels->name;
    return code;
}

static size_t shape_outputs(const struct network_shape *shape, size_t layer)
{
    return layer < shape->n_hidden ? shape->hidden[layer] : shape->n_outputs;
}

double network_shape_weights(const struct network_shape *shape)
{
    const double embedded = (double)shape->n_embedded;
    double inputs = (double)shape->n_dense + embedded * (double)embedding_width(&shape->embedding);
    double count = embedded * (double)embedding_weight_count(&shape->embedding) +
                   (shape->input_scale ? inputs : 0);
    inputs += (double)shape->n_sparse;
    for (size_t l = 0; l <= shape->n_hidden; l++) {
        count += (inputs + 1) * (double)shape_outputs(shape, l);
        inputs = (double)shape_outputs(shape, l);
    }
    return count;
}

static bool embeds_soundly(const struct network_shape *shape)
{
    const struct embedding_shape *embedding = &shape->embedding;
    return shape->n_embedded <= shape->n_dense &&
           (!shape->n_embedded || embedding_width(embedding)) && embedding->size % 4 == 0 &&
           embedding->size <= MAX_EMBEDDING_SIZE && embedding->frequencies <= MAX_EMBEDDING_TERMS &&
           embedding->bins <= MAX_EMBEDDING_TERMS;
}

static enum error_code check_shape(const struct network_shape *shape, struct error *err)
{
    bool sound = shape->n_hidden <= MAX_HIDDEN_LAYERS && shape->activation < ACT_COUNT &&
                 shape->loss < LOSS_COUNT && embeds_soundly(shape) &&
                 (shape->n_outputs == 1 || shape->loss == LOSS_CROSS_ENTROPY);
    for (size_t l = 0; sound && l <= shape->n_hidden; l++)
        sound = shape_outputs(shape, l) > 0;
    if (sound && network_shape_weights(shape) <= MAX_WEIGHTS)
        return ERR_NONE;
    return error_set(err, ERR_INVALID, "model",
                     "a network needs layers that are not empty, a loss that suits its outputs "
                     "and at most %d weights",
                     MAX_WEIGHTS);
}

static void lay_out(struct network *network)
{
    const struct network_shape *shape = &network->shape;
    size_t at = 0, inputs = shape->n_dense + shape->n_embedded * embedding_width(&shape->embedding);
    for (size_t l = 0; l <= shape->n_hidden; l++) {
        struct layer *layer = &network->layers[l];
        bool last = l == shape->n_hidden;
        layer->inputs = inputs;
        layer->outputs = inputs = shape_outputs(shape, l);
        layer->rows = last ? layer->outputs : layer->inputs;
        layer->columns = last ? layer->inputs : layer->outputs;
        layer->width = round_up(layer->columns, network->kernels->lanes);
        layer->matrix_at = at;
        layer->bias_at = at + round_up(layer->rows * layer->width, MAX_LANES);
        at = layer->bias_at + round_up(layer->outputs, MAX_LANES);
    }
    network->input_blocks = 1;
    while (!shape_copies_rows(shape) && shape->n_outputs > 1 &&
           network->input_blocks < MAX_INPUT_BLOCKS &&
           2 * network->input_blocks * MIN_BLOCK_INPUTS <= shape->n_dense)
        network->input_blocks *= 2;
    network->scales_at = at;
    at += shape->input_scale ? round_up(network->layers[0].inputs, MAX_LANES) : 0;
    network->embeddings_at = at;
    network->embedding_stride = round_up(embedding_weight_count(&shape->embedding), MAX_LANES);
    at += shape->n_embedded * network->embedding_stride;
    network->lookup_at = at;
    network->lookup_width = shape->n_hidden ? network->layers[0].width : shape->n_outputs;
    network->count = at + round_up(shape->n_sparse * network->lookup_width, MAX_LANES);
}

/* A network like `pattern`, whose weights and bins are not set. */
static struct network *network_like(const struct network *pattern)
{
    struct network *network = malloc(sizeof *network);
    float *weights = array_alloc(pattern->count, sizeof *weights);
    struct number_bins *bins = array_alloc_zeroed(pattern->shape.n_embedded, sizeof *bins);
    if (!network || !weights || !bins) {
        free(network);
        free(weights);
        free(bins);
        return NULL;
    }
    *network = *pattern;
    atomic_init(&network->references, 1);
    network->weights = weights;
    network->bins = bins;
    return network;
}

enum error_code network_create(const struct network_shape *shape, struct network **network,
                               struct error *err)
{
    struct network pattern = {.shape = *shape};
    enum error_code code = check_shape(shape, err);
    if (!code)
        code = kernels_choose(&pattern.kernels, err);
    if (code)
        return code;
    lay_out(&pattern);
    *network = network_like(&pattern);
    if (!*network)
        return error_no_memory(err);
    memset((*network)->weights, 0, pattern.count * sizeof(float));
    return ERR_NONE;
}

bool network_same_layout(const struct network *a, const struct network *b)
{
    return a->kernels == b->kernels && a->shape.n_sparse == b->shape.n_sparse &&
           a->count == b->count && a->shape.n_embedded == b->shape.n_embedded &&
           memcmp(a->layers, b->layers, sizeof a->layers) == 0;
}

enum error_code network_copy(const struct network *network, struct network **copy,
                             struct error *err)
{
    if (!*copy || atomic_load(&(*copy)->references) > 1) {
        struct network *fresh = network_like(network);
        if (!fresh)
            return error_no_memory(err);
        memcpy(fresh->bins, network->bins, network->shape.n_embedded * sizeof *fresh->bins);
        network_free(*copy);
        *copy = fresh;
    }
    memcpy((*copy)->weights, network->weights, network->count * sizeof(float));
    return ERR_NONE;
}

struct network *network_retain(struct network *network)
{
    atomic_fetch_add(&network->references, 1);
    return network;
}

void network_free(struct network *network)
{
    if (!network || atomic_fetch_sub(&network->references, 1) > 1)
        return;
    free(network->weights);
    free(network->bins);
    free(network);
}

void members_clear(struct members *members)
{
    for (size_t k = 0; k < members->count; k++)
        network_free(members->networks[k]);
    *members = (struct members){0};
}

const struct network_shape *network_shape(const struct network *network)
{
    return &network->shape;
}

size_t network_layer_inputs(const struct network *network, size_t layer)
{
    return network->layers[layer].inputs + (layer == 0 ? network->shape.n_sparse : 0);
}

size_t network_layer_outputs(const struct network *network, size_t layer)
{
    return network->layers[layer].outputs;
}

static size_t weight_at(const struct network *network, size_t layer, size_t input, size_t output)
{
    const struct layer *l = &network->layers[layer];
    if (input >= l->inputs)
        return network->lookup_at + (input - l->inputs) * network->lookup_width + output;
    if (layer == network->shape.n_hidden)
        return network_element(network, l, output, input);
    return network_element(network, l, input, output);
}

static bool is_scaled(const struct network *network, size_t layer, size_t input)
{
    return layer == 0 && network->shape.input_scale && input < network->layers[0].inputs;
}

void network_get_layer(const struct network *network, size_t layer, float *weight, float *bias)
{
    const struct layer *l = &network->layers[layer];
    size_t inputs = network_layer_inputs(network, layer);
    for (size_t i = 0; i < inputs; i++) {
        float scale = is_scaled(network, layer, i) ? network->weights[network->scales_at + i] : 1;
        for (size_t o = 0; o < l->outputs; o++)
            weight[o * inputs + i] = scale * network->weights[weight_at(network, layer, i, o)];
    }
    memcpy(bias, network->weights + l->bias_at, l->outputs * sizeof *bias);
}

void network_set_layer(struct network *network, size_t layer, const float *weight,
                       const float *bias)
{
    const struct layer *l = &network->layers[layer];
    size_t inputs = network_layer_inputs(network, layer);
    for (size_t i = 0; i < inputs; i++) {
        if (is_scaled(network, layer, i))
            network->weights[network->scales_at + i] = 1;
        for (size_t o = 0; o < l->outputs; o++)
            network->weights[weight_at(network, layer, i, o)] = weight[o * inputs + i];
    }
    memcpy(network->weights + l->bias_at, bias, l->outputs * sizeof *bias);
}

/* Uniform, with He's variance ahead of a rectifier and Glorot's elsewhere. */
void network_draw(struct network *network, uint64_t seed, size_t layer, size_t first, size_t count)
{
    size_t activation = network->shape.activation;
    bool rectified =
        layer < network->shape.n_hidden && activation != ACT_TANH && activation != ACT_SIGMOID;
    size_t outputs = network->layers[layer].outputs;
    size_t fan = network_layer_inputs(network, layer) + (rectified ? 0 : outputs);
    double bound = sqrt(6 / (double)fan);
    uint64_t key = random_at(random_key(seed, RANDOM_INIT), layer);
    for (size_t i = first; i < first + count; i++)
        for (size_t o = 0; o < outputs; o++)
            network->weights[weight_at(network, layer, i, o)] =
                (float)(bound * (2 * random_unit(key, i * outputs + o) - 1));
}
