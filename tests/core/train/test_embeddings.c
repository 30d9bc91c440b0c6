/* Embeddings and input scales against their formulas and finite differences, and their bins. */
#include "core/base/random.h"
#include "core/model/front.h"
#include "core/optim/optimizer.h"
#include "core/train/bins.h"
#include "core/train/stepper.h"
#include "tests/support/synthetic.h"
#include "tests/support/threads.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

struct example {
    struct network_shape shape;
    size_t rows;
};

#define MLP(units) .n_hidden = 1, .hidden = {units}, .activation = ACT_TANH
#define CLASSES(n) .n_outputs = (n), .loss = LOSS_CROSS_ENTROPY

/* Few rows, one chunk, several chunks and several groups; linear models too. */
static const struct example examples[] = {
    {{.n_dense = 3,
      MLP(9),
      .n_outputs = 1,
      .n_embedded = 2,
      .embedding = {4, 16, 48},
      .input_scale = true},
     5},
    {{.n_dense = 5, .n_sparse = 7, MLP(20), CLASSES(3), .n_embedded = 5, .embedding = {8, 3, 0}},
     37},
    {{.n_dense = 2,
      MLP(5),
      CLASSES(1),
      .n_embedded = 1,
      .embedding = {12, 0, 7},
      .input_scale = true},
     700},
    {{.n_dense = 19, MLP(9), .n_outputs = 1, .input_scale = true}, 21},
    {{.n_dense = 3,
      .n_sparse = 4,
      .n_outputs = 1,
      .n_embedded = 3,
      .embedding = {4, 5, 6},
      .input_scale = true},
     50},
    {{.n_dense = 4, CLASSES(3), .n_embedded = 2, .embedding = {4, 2, 1}}, 300},
};

/* The bins come from other rows than the batch's, so that some of those fall outside them. */
static struct network *embedding_network(const struct kernels *kernels,
                                         const struct network_shape *shape)
{
    struct network *network = synthetic_network(kernels, shape);
    struct samples few = synthetic_samples(shape, 12, 3);
    struct binner binner = {.next_input = shape->n_dense - shape->n_embedded};
    struct error err;
    for (size_t n = 0; n < shape->n_embedded; n++) {
        assert_int_equal(binner_take_input(&binner, &few, shape->embedding.bins, &err), ERR_NONE);
        network->bins[n] = binner.bins[n];
    }
    front_draw(network, 1, 0.7);
    for (size_t n = 0; n < shape->n_embedded; n++)
        for (size_t i = 0; i < (size_t)network->bins[n].count * shape->embedding.size; i++)
            ((float *)network_embedding(network, n).piecewise)[i] =
                (float)(random_unit(n, i) - 0.5);
    for (size_t i = 0; shape->input_scale && i < network->layers[0].inputs; i++)
        network->weights[network->scales_at + i] = (float)(0.5 + random_unit(9, i));
    binner_clear(&binner);
    synthetic_samples_free(&few);
    return network;
}

static void plain_embedding(const struct network *network, size_t number, const float *row,
                            float *out)
{
    const struct embedding_shape *shape = &network->shape.embedding;
    const struct number_embedding it = network_embedding(network, number);
    const double z = row[it.bins->input];
    for (size_t e = 0; e < shape->size; e++) {
        double waves = 0, pieces = 0;
        for (size_t k = 0; k < shape->frequencies; k++)
            waves += cos(2 * M_PI * it.frequencies[k] * z + it.phases[k]) *
                     it.periodic[k * shape->size + e];
        for (size_t b = 0; b < it.bins->count; b++) {
            const float *edges = it.bins->edges + b;
            double share = fmin(fmax((z - edges[0]) / (edges[1] - edges[0]), 0), 1);
            pieces += (share - it.bins->centres[b]) * it.piecewise[b * shape->size + e];
        }
        out[e] = (float)waves;
        if (shape->bins)
            out[embedding_width(shape) - shape->size + e] = (float)pieces;
    }
}

/* As a plain network on rows that have their embeddings written out. */
static double plain_loss_of(const struct network *network, const struct samples *samples)
{
    struct samples wide = *samples;
    wide.n_dense = network->layers[0].inputs;
    wide.dense = synthetic_floats(wide.rows * wide.n_dense, 0);
    for (size_t r = 0; r < wide.rows; r++) {
        float *row = memcpy(wide.dense + r * wide.n_dense, samples->dense + r * samples->n_dense,
                            samples->n_dense * sizeof *row);
        for (size_t n = 0; n < network->shape.n_embedded; n++)
            plain_embedding(network, n, row,
                            row + samples->n_dense +
                                n * embedding_width(&network->shape.embedding));
    }
    struct plain_network plain = plain_network_of(network);
    plain.shape.n_dense = wide.n_dense;
    double loss = plain_mean_loss(&plain, &wide);
    free(plain.weights);
    free(wide.dense);
    return loss;
}

static struct position take_steps(struct network *network, const struct samples *samples,
                                  const struct train_config *config, struct team *team)
{
    struct stepper *stepper;
    struct error err;
    struct position at = {.schedule = schedule_start(&config->schedule)};
    struct stepper_setup setup = {network, samples, .config = config};
    assert_int_equal(stepper_create(&setup, &stepper, &err), ERR_NONE);
    size_t rounds;
    assert_int_equal(stepper_run(stepper, &at,
                                 &(struct run_limits){SIZE_MAX, UINT64_MAX, UINT64_MAX}, team,
                                 team_size(team), &rounds, &err),
                     ERR_NONE);
    stepper_free(stepper);
    return at;
}

/* `moved` is `network` after a step of sgd at `rate`. */
static void check_part(struct network *network, const struct network *moved,
                       const struct samples *samples, size_t first, size_t count, double rate)
{
    const float h = 0x1p-9F;
    for (size_t i = first; i < first + count; i += count / 4 + 1) {
        const float weight = network->weights[i];
        network->weights[i] = weight + h;
        double rise = plain_loss_of(network, samples);
        network->weights[i] = weight - h;
        rise -= plain_loss_of(network, samples);
        network->weights[i] = weight;
        double slope = (weight - moved->weights[i]) / rate, expected = rise / (2 * h);
        if (!(fabs(slope - expected) < 1e-4 + 2e-3 * fabs(expected)))
            fail_msg("weight %zu: slope %.9g, expected %.9g", i, slope, expected);
    }
}

static void check_gradient(const struct kernels *kernels, const struct example *example)
{
    const struct network_shape *shape = &example->shape;
    struct samples samples = synthetic_samples(shape, example->rows, 3);
    struct network *network = embedding_network(kernels, shape);
    struct network *moved = embedding_network(kernels, shape);
    struct train_config config = train_config_default();
    config.optimizer = settings_named(optimizer_variant, "sgd");
    config.optimizer.values[OPTIMIZER_LR] = 1;
    config.batch_size = BATCH_FULL;
    struct position at = take_steps(moved, &samples, &config, NULL);
    assert_true(fabs(at.loss / plain_loss_of(network, &samples) - 1) < 1e-5);

    const size_t waves = shape->embedding.frequencies, size = shape->embedding.size;
    check_part(network, moved, &samples, network->layers[0].matrix_at, 3, 1);
    if (shape->input_scale)
        check_part(network, moved, &samples, network->scales_at, network->layers[0].inputs, 5);
    for (size_t n = 0; n < shape->n_embedded; n++) {
        const size_t counts[] = {waves, waves, waves * size, network->bins[n].count * size};
        size_t first = network->embeddings_at + n * network->embedding_stride;
        for (size_t part = 0; part < COUNT(counts); first += counts[part++])
            check_part(network, moved, &samples, first, counts[part], 1);
    }
    network_free(network);
    network_free(moved);
    synthetic_samples_free(&samples);
}

static void embeddings_and_scales_follow_their_formulas_and_give_the_true_gradient(void **state)
{
    (void)state;
    EACH_ISA (kernels)
        for (size_t i = 0; i < COUNT(examples); i++)
            check_gradient(kernels, &examples[i]);
}

/* A norm that is never reached makes every step store its gradient. */
static void threads_and_stored_gradients_change_no_bit(void **state)
{
    const struct network_shape shape = {.n_dense = 30,
                                        .n_sparse = 5,
                                        MLP(150),
                                        CLASSES(3),
                                        .n_embedded = 29,
                                        .embedding = {4, 4, 9},
                                        .input_scale = true};
    struct samples samples = synthetic_samples(&shape, 200, 3);
    struct train_config config = train_config_default();
    config.batch_size = 75;
    EACH_ISA (kernels) {
        struct network *alone = embedding_network(kernels, &shape);
        config.clip_norm = 0;
        take_steps(alone, &samples, &config, NULL);
        for (int clips = 0; clips < 2; clips++) {
            struct network *shared = embedding_network(kernels, &shape);
            config.clip_norm = clips * 1e30;
            take_steps(shared, &samples, &config, *state);
            assert_memory_equal(alone->weights, shared->weights, alone->count * sizeof(float));
            network_free(shared);
        }
        network_free(alone);
    }
    synthetic_samples_free(&samples);
}

static void bins_go_to_the_values_that_there_are(void **state)
{
    (void)state;
    enum { ROWS = 1000, INPUTS = 4, BINS = 10 };
    static float dense[ROWS][INPUTS];
    for (size_t r = 0; r < ROWS; r++) {
        dense[r][0] = (float)(r % 2);
        dense[r][1] = (float)r;
        dense[r][2] = r < 910 ? 0 : (float)r;
        dense[r][3] = r == 0 ? -7 : (float)(r % 3);
    }
    struct samples samples = {.rows = ROWS, .n_dense = INPUTS, .dense = dense[0]};
    struct binner binner = {0};
    struct error err;
    while (binner.next_input < INPUTS)
        assert_int_equal(binner_take_input(&binner, &samples, BINS, &err), ERR_NONE);
    assert_int_equal(binner.count, 3);
    const struct number_bins *even = binner.bins, *mostly_zero = even + 1, *few = even + 2;
    assert_true(even->input == 1 && even->count == BINS && mostly_zero->count == BINS);
    for (size_t b = 0; b < BINS; b++) {
        assert_true(fabs(even->edges[b + 1] - 100.0 * (double)(b + 1)) <= 1);
        assert_true(fabs(even->centres[b] - (0.95 - 0.1 * (double)b)) < 0.002);
        assert_true(fabs(mostly_zero->edges[b + 1] - (910 + 10.0 * (double)b)) <= 1);
    }
    assert_int_equal(few->count, 3);
    assert_memory_equal(few->edges, ((float[]){-7, 0, 1, 2}), 4 * sizeof(float));
    binner_clear(&binner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(embeddings_and_scales_follow_their_formulas_and_give_the_true_gradient),
        cmocka_unit_test(threads_and_stored_gradients_change_no_bit),
        cmocka_unit_test(bins_go_to_the_values_that_there_are),
    };
    return cmocka_run_group_tests(tests, threads_start, threads_stop);
}
