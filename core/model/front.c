#include "core/model/front.h"

#include "core/base/random.h"

#include <string.h>

static float *embedding_weights(const struct network *network, size_t number)
{
    return network->weights + network->embeddings_at + number * network->embedding_stride;
}

static size_t periodic_weights(const struct embedding_shape *shape)
{
    return (size_t)shape->frequencies * (2 + shape->size);
}

struct number_embedding network_embedding(const struct network *network, size_t number)
{
    const struct embedding_shape *shape = &network->shape.embedding;
    const float *weights = embedding_weights(network, number);
    return (struct number_embedding){.bins = &network->bins[number],
                                     .frequencies = weights,
                                     .phases = weights + shape->frequencies,
                                     .periodic = weights + 2 * (size_t)shape->frequencies,
                                     .piecewise = weights + periodic_weights(shape)};
}

static double draw_normal(uint64_t key, uint64_t position)
{
    return sqrt(-2 * log(1 - random_unit(key, 2 * position))) *
           cos(2 * M_PI * random_unit(key, 2 * position + 1));
}

static void draw_uniform(float *values, size_t count, uint64_t key, double bound)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(bound * (2 * random_unit(key, i) - 1));
}

void front_draw(struct network *network, uint64_t seed, double frequency_scale)
{
    const struct embedding_shape *shape = &network->shape.embedding;
    const size_t waves = shape->frequencies;
    for (size_t n = 0; n < network->shape.n_embedded; n++) {
        const uint64_t key = random_at(random_key(seed, RANDOM_EMBEDDING), n);
        float *weights = embedding_weights(network, n);
        for (size_t k = 0; k < waves; k++)
            weights[k] = (float)(frequency_scale * draw_normal(random_at(key, 0), k));
        draw_uniform(weights + waves, waves, random_at(key, 1), M_PI);
        draw_uniform(weights + 2 * waves, waves * shape->size, random_at(key, 2),
                     1 / sqrt((double)size_max(waves, 1)));
    }
    for (size_t i = 0; network->shape.input_scale && i < network->layers[0].inputs; i++)
        network->weights[network->scales_at + i] = 1;
}

/* The periodic part's work on the rows from `first` of `inputs`, which is laid out as a layer's. */
static struct embed periodic_part(const struct pass_share *share, size_t number, float *inputs,
                                  size_t first, size_t rows)
{
    const struct network *network = share->network;
    const struct pass *pass = share->pass;
    const struct embedding_shape *shape = &network->shape.embedding;
    const size_t stride = pass->layers[0].stride, at = number * pass->output_stride + first;
    return (struct embed){.numbers = pass->numbers + at,
                          .bins = pass->bins + at,
                          .shares = pass->shares + at,
                          .rows = rows,
                          .size = shape->size,
                          .values = inputs + first * stride + network->shape.n_dense +
                                    number * embedding_width(shape),
                          .stride = stride,
                          .weights = embedding_weights(network, number),
                          .count = shape->frequencies};
}

static struct embed piecewise_part(const struct network *network, size_t number, struct embed part)
{
    const struct number_bins *bins = &network->bins[number];
    part.values += part.count ? part.size : 0;
    part.weights += periodic_weights(&network->shape.embedding);
    part.count = bins->count;
    part.edges = bins->edges;
    part.centres = bins->centres;
    return part;
}

static struct input_scaling scaling_of(const struct pass_share *share, float *scaled)
{
    const struct network *network = share->network;
    const size_t stride = share->pass->layers[0].stride;
    return (struct input_scaling){.unscaled = share->pass->unscaled + share->first * stride,
                                  .scaled = scaled + share->first * stride,
                                  .scales = network->weights + network->scales_at,
                                  .rows = share->rows,
                                  .width =
                                      round_up(network->layers[0].inputs, network->kernels->lanes),
                                  .stride = stride};
}

void front_forward(const struct pass_share *share)
{
    const struct network *network = share->network;
    const struct pass *pass = share->pass;
    const size_t stride = pass->layers[0].stride;
    for (size_t n = 0; n < network->shape.n_embedded; n++) {
        struct embed part = periodic_part(share, n, pass->unscaled, share->first, share->rows);
        const float *column = pass->unscaled + share->first * stride + network->bins[n].input;
        for (size_t r = 0; r < share->rows; r++)
            part.numbers[r] = column[r * stride];
        if (part.count)
            network->kernels->embed_periodic(&part);
        part = piecewise_part(network, n, part);
        if (part.count)
            network->kernels->embed_piecewise(&part);
    }
    if (network->shape.input_scale) {
        struct input_scaling scaling = scaling_of(share, pass->layers[0].values);
        network->kernels->scale_inputs(&scaling);
    }
}

void front_backward(const struct pass_share *share)
{
    if (!share->network->shape.input_scale)
        return;
    struct input_scaling scaling = scaling_of(share, share->pass->layers[0].deltas);
    share->network->kernels->scale_inputs_back(&scaling);
}

void front_scale_gradient(const struct pass_share *share, size_t rows, float *gradient,
                          bool accumulate)
{
    const struct network *network = share->network;
    struct matrix terms = {share->pass->unscaled, rows,
                           round_up(network->layers[0].inputs, network->kernels->lanes),
                           share->pass->layers[0].stride};
    network->kernels->sum_columns(&terms, gradient, accumulate);
}

void front_embedding_gradient(const struct pass_share *share, size_t rows, size_t number,
                              float *gradient, bool accumulate)
{
    const struct network *network = share->network;
    if (!accumulate)
        memset(gradient, 0, network->embedding_stride * sizeof *gradient);
    struct embed part = periodic_part(share, number, share->pass->layers[0].deltas, 0, rows);
    if (part.count)
        network->kernels->embed_periodic_gradient(&part, gradient);
    part = piecewise_part(network, number, part);
    if (part.count)
        network->kernels->embed_piecewise_gradient(
            &part, gradient + periodic_weights(&network->shape.embedding));
}
