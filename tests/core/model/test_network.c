#include "tests/support/synthetic.h"
#include "tests/support/threads.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { ROWS = 700, CLASSES = 5 };

static const struct network_shape shapes[] = {
    {.n_dense = 1061, .n_sparse = 7, .n_outputs = CLASSES, .loss = LOSS_CROSS_ENTROPY},
    {.n_dense = 9,
     .n_sparse = 30,
     .n_hidden = 2,
     .hidden = {270, 70},
     .n_outputs = CLASSES,
     .activation = ACT_GELU,
     .loss = LOSS_CROSS_ENTROPY},
};

static void check_inference(const struct network *network, struct team *team)
{
    struct error err;
    struct samples samples = synthetic_samples(&network->shape, ROWS, 2);
    struct plain_network plain = plain_network_of(network);
    struct inference *many, *one;
    struct outputs all, alone;
    assert_int_equal(inference_create(network, ROWS, &many, &err), ERR_NONE);
    assert_int_equal(inference_create(network, 1, &one, &err), ERR_NONE);
    assert_int_equal(inference_run(many, network, &samples, 0, ROWS, team, &all, &err), ERR_NONE);
    for (size_t r = 0; r < ROWS; r += 37) {
        double expected[CLASSES];
        plain_outputs(&plain, &samples, r, expected);
        assert_int_equal(inference_run(one, network, &samples, r, 1, NULL, &alone, &err), ERR_NONE);
        for (size_t o = 0; o < CLASSES; o++) {
            assert_true(fabs(all.values[o * all.stride + r] - expected[o]) < 1e-5);
            assert_true(all.values[o * all.stride + r] == alone.values[o * alone.stride]);
        }
        double loss = plain_loss(LOSS_CROSS_ENTROPY, expected, CLASSES, samples.target[r]);
        assert_true(fabs(all.losses[r] - loss) < 1e-5 && all.losses[r] == alone.losses[0]);
    }
    inference_free(many);
    inference_free(one);
    free(plain.weights);
    synthetic_samples_free(&samples);
}

static void a_row_gives_the_same_outputs_alone_as_among_many(void **state)
{
    EACH_ISA (kernels) {
        for (size_t i = 0; i < COUNT(shapes); i++) {
            struct network *network = synthetic_network(kernels, &shapes[i]);
            check_inference(network, *state);
            network_free(network);
        }
    }
}

static void a_stored_network_opens_on_any_instruction_set(void **state)
{
    (void)state;
    EACH_ISA (kernels) {
        struct error err;
        struct network *written = synthetic_network(kernels, &shapes[1]), *read;
        struct bytes file = {0};
        network_write(written, &file);
        struct bytes_reader in = {.at = file.data, .left = file.size};
        assert_int_equal(network_read(&in, &read, &err), ERR_NONE);
        assert_int_equal(in.left, 0);
        struct plain_network before = plain_network_of(written), after = plain_network_of(read);
        assert_int_equal(after.shape.activation, ACT_GELU);
        assert_memory_equal(before.weights, after.weights, before.count * sizeof(double));
        network_free(read);

        for (size_t size = 0; size < file.size; size += size < 100 ? 1 : 9973) {
            in = (struct bytes_reader){.at = file.data, .left = size};
            assert_int_equal(network_read(&in, &read, &err), ERR_DAMAGED);
        }
        free(before.weights);
        free(after.weights);
        bytes_free(&file);
        network_free(written);
    }
}

static double first_layer_variance(size_t activation)
{
    struct network_shape shape = {
        .n_dense = 200, .n_hidden = 1, .hidden = {100}, .n_outputs = 1, .activation = activation};
    struct network *network = synthetic_network(kernels_available(0), &shape);
    struct plain_network plain = plain_network_of(network);
    double squares = 0;
    for (size_t i = 0; i < 20000; i++)
        squares += plain.weights[i] * plain.weights[i];
    free(plain.weights);
    network_free(network);
    return squares / 20000;
}

static void initial_weights_follow_he_before_a_rectifier_and_glorot_elsewhere(void **state)
{
    (void)state;
    assert_true(fabs(first_layer_variance(ACT_RELU) / (2.0 / 200) - 1) < 0.03);
    assert_true(fabs(first_layer_variance(ACT_TANH) / (2.0 / 300) - 1) < 0.03);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_row_gives_the_same_outputs_alone_as_among_many),
        cmocka_unit_test(a_stored_network_opens_on_any_instruction_set),
        cmocka_unit_test(initial_weights_follow_he_before_a_rectifier_and_glorot_elsewhere),
    };
    return cmocka_run_group_tests(tests, threads_start, threads_stop);
}
