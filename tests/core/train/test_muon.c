/* Matrices larger than those of the reference curves, against the same rounds in double. */
#include "core/optim/optimizer.h"
#include "core/train/muon.h"
#include "tests/support/synthetic.h"
#include "tests/support/threads.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Wide and tall, shared and not, with ragged panels and a single unit. */
static const struct network_shape shape = {
    .n_dense = 70, .n_hidden = 5, .hidden = {190, 81, 33, 1, 5}, .n_outputs = 1};

struct job {
    struct muon *muon;
    const float *directions;
    struct team *team;
};

static void take_step(void *context, unsigned index, unsigned count)
{
    const struct job *job = context;
    muon_step(job->muon, job->directions, 1, (struct muon_thread){job->team, index, count});
}

static struct settings muon_defaults(void)
{
    struct error err;
    size_t index;
    assert_int_equal(variant_find(optimizer_variant, "muon", "", &index, &err), ERR_NONE);
    return settings_default(optimizer_variant, index);
}

/* A network of zeros, after a step at rate 1 along the weights of `directions`. */
static struct network *stepped(const struct network *directions, struct team *team,
                               unsigned threads)
{
    struct network *network = synthetic_network(directions->kernels, &shape);
    memset(network->weights, 0, network->count * sizeof *network->weights);
    const struct settings settings = muon_defaults();
    struct job job = {.directions = directions->weights, .team = team};
    assert_true(muon_create(network, &settings, &job.muon));
    team_run(team, threads, take_step, &job);
    muon_free(job.muon);
    return network;
}

/* out = x xᵀ y, where both are `rows` by `columns`. */
static void times_gram(const double *x, const double *y, size_t rows, size_t columns, double *out)
{
    memset(out, 0, rows * columns * sizeof *out);
    for (size_t i = 0; i < rows; i++) {
        for (size_t j = 0; j < rows; j++) {
            double gram = 0;
            for (size_t c = 0; c < columns; c++)
                gram += x[i * columns + c] * x[j * columns + c];
            for (size_t c = 0; c < columns; c++)
                out[i * columns + c] += gram * y[j * columns + c];
        }
    }
}

static double *orthogonalised(const struct network *directions, size_t index)
{
    const struct layer *layer = &directions->layers[index];
    const size_t count = layer->rows * layer->columns;
    double *x = calloc(3 * count, sizeof *x), *third = x + count, *fifth = third + count, norm = 0;
    assert_non_null(x);
    for (size_t i = 0; i < count; i++) {
        x[i] = directions->weights[network_element(directions, layer, i / layer->columns,
                                                   i % layer->columns)];
        norm = hypot(norm, x[i]);
    }
    for (size_t i = 0; i < count; i++)
        x[i] /= norm;
    for (int round = 0; round < 5; round++) {
        times_gram(x, x, layer->rows, layer->columns, third);
        times_gram(x, third, layer->rows, layer->columns, fifth);
        for (size_t i = 0; i < count; i++)
            x[i] = 3.4445 * x[i] - 4.775 * third[i] + 2.0315 * fifth[i];
    }
    return x;
}

static void each_matrix_moves_by_its_orthogonalised_direction(void **state)
{
    (void)state;
    double *expected[MAX_HIDDEN_LAYERS] = {0};
    EACH_ISA (kernels) {
        struct network *directions = synthetic_network(kernels, &shape);
        struct network *network = stepped(directions, NULL, 1);
        for (size_t l = 0; l < shape.n_hidden; l++) {
            const struct layer *layer = &network->layers[l];
            const double rate = sqrt(fmax(1, (double)layer->outputs / (double)layer->inputs));
            expected[l] = expected[l] ? expected[l] : orthogonalised(directions, l);
            for (size_t i = 0; i < layer->rows * layer->columns; i++) {
                size_t at = network_element(network, layer, i / layer->columns, i % layer->columns);
                assert_true(fabs(network->weights[at] + rate * expected[l][i]) < 2e-5);
            }
        }
        network_free(network);
        network_free(directions);
    }
    for (size_t l = 0; l < shape.n_hidden; l++)
        free(expected[l]);
}

static void threads_never_change_a_bit(void **state)
{
    EACH_ISA (kernels) {
        struct network *directions = synthetic_network(kernels, &shape);
        struct network *alone = stepped(directions, NULL, 1);
        for (unsigned threads = 2; threads <= 4; threads++) {
            struct network *shared = stepped(directions, *state, threads);
            assert_memory_equal(alone->weights, shared->weights, alone->count * sizeof(float));
            network_free(shared);
        }
        network_free(alone);
        network_free(directions);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_matrix_moves_by_its_orthogonalised_direction),
        cmocka_unit_test(threads_never_change_a_bit),
    };
    return cmocka_run_group_tests(tests, threads_start, threads_stop);
}
