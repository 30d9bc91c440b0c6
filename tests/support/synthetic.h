/* Random rows and networks, and a plain network in doubles to hold the fast one against. */
#ifndef TESTS_SUPPORT_SYNTHETIC_H
#define TESTS_SUPPORT_SYNTHETIC_H

#include "core/model/layout.h"

#define EACH_ISA(kernels)          \
    const struct kernels *kernels; \
    for (size_t isa = 0; ((kernels) = kernels_available(isa)); isa++)

/* From array_alloc, uniform in [-1, 1). */
float *synthetic_floats(size_t count, uint64_t seed);

/* With weights, and `entries` sparse entries a row. Targets suit the shape's loss. */
struct samples synthetic_samples(const struct network_shape *shape, size_t rows, size_t entries);
void synthetic_samples_free(struct samples *samples);

/* On the given kernels, with drawn weights and biases. */
struct network *synthetic_network(const struct kernels *kernels, const struct network_shape *shape);

double plain_activation(enum activation activation, double x);
double plain_loss(enum loss loss, const double *outputs, size_t n_outputs, double target);

/* Each layer's weights, an output at a time, then its biases. */
struct plain_network {
    struct network_shape shape;
    double *weights;
    size_t count;
};

struct plain_network plain_network_of(const struct network *network);
void plain_outputs(const struct plain_network *plain, const struct samples *samples, size_t row,
                   double *outputs);
double plain_mean_loss(const struct plain_network *plain, const struct samples *samples);

#endif
