#include "core/model/embedding_arrays.h"

#include "core/kernels/kernels.h"

_Static_assert((int)MAX_PERIODIC_NUMBER == (int)MAX_WAVE_NUMBER, "exports bound as the kernels do");

static const struct {
    const char *name;
    bool of_bins, is_matrix;
} arrays[EMBEDDING_ARRAYS] = {
    [ARRAY_FREQUENCIES] = {"frequencies"},
    [ARRAY_PHASES] = {"phases"},
    [ARRAY_PERIODIC] = {"periodic", .is_matrix = true},
    [ARRAY_BIN_STARTS] = {"bin_starts", .of_bins = true},
    [ARRAY_BIN_WIDTHS] = {"bin_widths", .of_bins = true},
    [ARRAY_BIN_CENTRES] = {"bin_centres", .of_bins = true},
    [ARRAY_PIECEWISE] = {"piecewise", .of_bins = true, .is_matrix = true},
};

struct array_outline embedding_array_outline(const struct network *network,
                                             enum embedding_array array)
{
    const struct network_shape *shape = network_shape(network);
    const size_t terms =
        arrays[array].of_bins ? shape->embedding.bins : shape->embedding.frequencies;
    return (struct array_outline){.name = arrays[array].name,
                                  .is_matrix = arrays[array].is_matrix,
                                  .numbers = shape->n_embedded,
                                  .outputs = arrays[array].is_matrix ? shape->embedding.size : 1,
                                  .terms = shape->n_embedded ? terms : 0};
}

/* `at` is the place in a matrix. */
static float value_of(const struct number_embedding *number, enum embedding_array array,
                      size_t term, size_t at)
{
    const struct number_bins *bins = number->bins;
    if (arrays[array].of_bins && term >= bins->count)
        return array == ARRAY_BIN_WIDTHS ? 1 : 0;
    switch (array) {
    case ARRAY_FREQUENCIES:
        return number->frequencies[term];
    case ARRAY_PHASES:
        return number->phases[term];
    case ARRAY_PERIODIC:
        return number->periodic[at];
    case ARRAY_BIN_STARTS:
        return bins->edges[term];
    case ARRAY_BIN_WIDTHS:
        return bins->edges[term + 1] - bins->edges[term];
    case ARRAY_BIN_CENTRES:
        return bins->centres[term];
    default:
        return number->piecewise[at];
    }
}

void embedding_array_get(const struct network *network, enum embedding_array array, float *out)
{
    const struct array_outline outline = embedding_array_outline(network, array);
    for (size_t n = 0; n < outline.numbers; n++) {
        const struct number_embedding number = network_embedding(network, n);
        for (size_t output = 0; output < outline.outputs; output++)
            for (size_t term = 0; term < outline.terms; term++)
                *out++ = value_of(&number, array, term, term * outline.outputs + output);
    }
}
