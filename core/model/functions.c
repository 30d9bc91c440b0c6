/* The names of the activations and losses that the kernels compute. */
#include "core/kernels/kernels.h"
#include "core/model/network.h"

static const struct variant activations[ACT_COUNT] = {
    [ACT_RELU] = {.name = "relu", .summary = "max(0, x)"},
    [ACT_TANH] = {.name = "tanh", .summary = "The hyperbolic tangent"},
    [ACT_SIGMOID] = {.name = "sigmoid", .summary = "1 / (1 + exp(-x))"},
    [ACT_SILU] = {.name = "silu", .summary = "x times its sigmoid"},
    [ACT_GELU] = {.name = "gelu", .summary = "x times the normal distribution function of x"},
};

static const struct variant losses[LOSS_COUNT] = {
    [LOSS_MSE] = {.name = "mse", .summary = "Mean squared error"},
    [LOSS_MAE] = {.name = "mae", .summary = "Mean absolute error"},
    [LOSS_HUBER] = {.name = "huber", .summary = "Half the squared error up to 1, then linear"},
    [LOSS_CROSS_ENTROPY] = {.name = "cross_entropy",
                            .summary = "Negative log of the true class's probability"},
};

const struct variant *activation_variant(size_t index)
{
    return index < ACT_COUNT ? &activations[index] : NULL;
}

const struct variant *loss_variant(size_t index)
{
    return index < LOSS_COUNT ? &losses[index] : NULL;
}
