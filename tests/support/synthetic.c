#include "tests/support/synthetic.h"

#include "core/base/random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { WIDEST = 1200 };

float *synthetic_floats(size_t count, uint64_t seed)
{
    float *values = array_alloc(count, sizeof *values);
    assert_non_null(values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(2 * random_unit(random_at(seed, 0), i) - 1);
    return values;
}

struct samples synthetic_samples(const struct network_shape *shape, size_t rows, size_t entries)
{
    struct samples samples = {.rows = rows,
                              .n_dense = shape->n_dense,
                              .n_sparse = shape->n_sparse,
                              .dense = synthetic_floats(rows * shape->n_dense, 1),
                              .target = synthetic_floats(rows, 2),
                              .weight = synthetic_floats(rows, 3)};
    for (size_t r = 0; r < rows; r++) {
        samples.weight[r] += 1;
        samples.target[r] = shape->loss == LOSS_CROSS_ENTROPY
                                ? (float)(random_at(4, r) % size_max(shape->n_outputs, 2))
                                : 2 * samples.target[r];
    }
    if (!shape->n_sparse)
        return samples;
    samples.sparse_start = array_alloc(rows + 1, sizeof(size_t));
    samples.sparse_index = array_alloc(rows * entries, sizeof(uint32_t));
    samples.sparse_value = synthetic_floats(rows * entries, 5);
    assert_true(samples.sparse_start && samples.sparse_index);
    for (size_t r = 0; r <= rows; r++)
        samples.sparse_start[r] = r * entries;
    for (size_t i = 0; i < rows * entries; i++)
        samples.sparse_index[i] = (uint32_t)(random_at(6, i) % shape->n_sparse);
    return samples;
}

void synthetic_samples_free(struct samples *samples)
{
    free(samples->dense);
    free(samples->target);
    free(samples->weight);
    free(samples->sparse_start);
    free(samples->sparse_index);
    free(samples->sparse_value);
}

struct network *synthetic_network(const struct kernels *kernels, const struct network_shape *shape)
{
    struct error err;
    struct network *network = NULL;
    assert_int_equal(setenv("DESCENTD_ISA", kernels->name, 1), 0);
    assert_int_equal(network_create(shape, &network, &err), ERR_NONE);
    assert_int_equal(unsetenv("DESCENTD_ISA"), 0);
    assert_ptr_equal(network->kernels, kernels);
    for (size_t l = 0; l <= shape->n_hidden; l++) {
        network_draw(network, 7, l, 0, network_layer_inputs(network, l));
        for (size_t o = 0; o < network->layers[l].outputs; o++)
            network->weights[network->layers[l].bias_at + o] = (float)(random_unit(l, o) - 0.5);
    }
    return network;
}

double plain_activation(enum activation activation, double x)
{
    switch (activation) {
    case ACT_TANH:
        return tanh(x);
    case ACT_SIGMOID:
        return 1 / (1 + exp(-x));
    case ACT_SILU:
        return x / (1 + exp(-x));
    case ACT_GELU:
        return x * erfc(-x / sqrt(2)) / 2;
    default:
        return fmax(x, 0);
    }
}

double plain_loss(enum loss loss, const double *outputs, size_t n_outputs, double target)
{
    double miss = fabs(outputs[0] - target);
    if (loss == LOSS_MSE)
        return miss * miss;
    if (loss == LOSS_MAE)
        return miss;
    if (loss == LOSS_HUBER)
        return miss < 1 ? miss * miss / 2 : miss - 0.5;
    if (n_outputs == 1)
        return log1p(exp(target == 1 ? -outputs[0] : outputs[0]));
    double odds = 0;
    for (size_t o = 0; o < n_outputs; o++)
        odds += exp(outputs[o] - outputs[(size_t)target]);
    return log(odds);
}

struct plain_network plain_network_of(const struct network *network)
{
    size_t count = (size_t)network_shape_weights(&network->shape);
    float *narrow = synthetic_floats(count, 0);
    float *at = narrow;
    for (size_t l = 0; l <= network->shape.n_hidden; l++) {
        size_t outputs = network_layer_outputs(network, l);
        float *bias = at + network_layer_inputs(network, l) * outputs;
        network_get_layer(network, l, at, bias);
        at = bias + outputs;
    }
    struct plain_network plain = {network->shape, array_alloc(count, sizeof(double)), count};
    assert_non_null(plain.weights);
    for (size_t i = 0; i < count; i++)
        plain.weights[i] = narrow[i];
    free(narrow);
    return plain;
}

static double sparse_sum(const struct samples *samples, size_t row, const double *weights)
{
    double sum = 0;
    for (size_t e = samples->sparse_start[row]; e < samples->sparse_start[row + 1]; e++)
        sum += samples->sparse_value[e] * weights[samples->sparse_index[e]];
    return sum;
}

void plain_outputs(const struct plain_network *plain, const struct samples *samples, size_t row,
                   double *outputs)
{
    const struct network_shape *shape = &plain->shape;
    const double *weights = plain->weights;
    double in[WIDEST] = {0}, out[WIDEST];
    size_t dense = shape->n_dense, sparse = shape->n_sparse;
    assert_true(dense <= WIDEST);
    for (size_t i = 0; i < dense; i++)
        in[i] = samples->dense[row * dense + i];
    for (size_t l = 0; l <= shape->n_hidden; l++) {
        size_t units = l < shape->n_hidden ? shape->hidden[l] : shape->n_outputs;
        const double *bias = weights + units * (dense + sparse);
        assert_true(units <= WIDEST);
        for (size_t o = 0; o < units; o++, weights += dense + sparse) {
            out[o] = bias[o] + (sparse ? sparse_sum(samples, row, weights + dense) : 0);
            for (size_t i = 0; i < dense; i++)
                out[o] += weights[i] * in[i];
        }
        for (size_t o = 0; o < units; o++)
            in[o] = plain_activation((enum activation)shape->activation, out[o]);
        weights += units;
        dense = units;
        sparse = 0;
    }
    memcpy(outputs, out, shape->n_outputs * sizeof *out);
}

double plain_mean_loss(const struct plain_network *plain, const struct samples *samples)
{
    double sum = 0, outputs[WIDEST] = {0};
    for (size_t r = 0; r < samples->rows; r++) {
        plain_outputs(plain, samples, r, outputs);
        sum += samples->weight[r] * plain_loss((enum loss)plain->shape.loss, outputs,
                                               plain->shape.n_outputs, samples->target[r]);
    }
    return sum / (double)samples->rows;
}
