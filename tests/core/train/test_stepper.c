/* Gradients against finite differences, and the same bits however a batch is shared out. */
#include "core/base/random.h"
#include "core/optim/optimizer.h"
#include "core/train/stepper.h"
#include "tests/support/synthetic.h"
#include "tests/support/threads.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

struct example {
    struct network_shape shape;
    size_t batch_rows;
};

#define CLASSES(n) .n_outputs = (n), .loss = LOSS_CROSS_ENTROPY

/* Between them these take every way of cutting up a batch. */
static const struct example examples[] = {
    {{.n_dense = 37, .n_outputs = 1}, 1},
    {{.n_dense = 5, .n_sparse = 9, CLASSES(1)}, 23},
    {{.n_sparse = 40000, .n_outputs = 1, .loss = LOSS_HUBER}, 7},
    {{.n_dense = 300, .n_sparse = 20, .n_outputs = 1, .loss = LOSS_MAE}, 1100},
    {{.n_dense = 3, .n_sparse = 9000, CLASSES(3)}, 19},
    {{.n_dense = 1061, .n_sparse = 5, CLASSES(7)}, 50},
    {{.n_dense = 70, .n_sparse = 5, CLASSES(4)}, 2100},
    {{.n_dense = 7, .n_sparse = 6, .n_hidden = 1, .hidden = {9}, .n_outputs = 1}, 2300},
    {{.n_dense = 37, .n_hidden = 2, .hidden = {100, 50}, CLASSES(3)}, 7},
    {{.n_dense = 37, .n_hidden = 3, .hidden = {70, 3, 50}, CLASSES(13)}, 41},
    {{.n_dense = 301, .n_hidden = 2, .hidden = {126, 20}, .n_outputs = 1}, 37},
    {{.n_sparse = 3000, .n_hidden = 1, .hidden = {20}, CLASSES(1)}, 270},
    {{.n_dense = 20, .n_hidden = 2, .hidden = {190, 170}, CLASSES(3)}, 53},
};

struct trial {
    const struct kernels *kernels;
    struct example example;
    const char *optimizer;
    double lr, weight_decay;
    struct train_config config;
    size_t rows, epochs;
    struct team *team;
    unsigned threads;
    size_t rounds_at_once;
    const struct plain_network *start;
};

struct outcome {
    struct plain_network network;
    struct position position;
};

static struct trial trial_of(const struct kernels *kernels, struct example example)
{
    return (struct trial){.kernels = kernels,
                          .example = example,
                          .optimizer = "sgd",
                          .lr = 1,
                          .config = train_config_default(),
                          .rows = example.batch_rows,
                          .epochs = 1,
                          .threads = 1,
                          .rounds_at_once = SIZE_MAX};
}

static void set_weights(struct network *network, const struct plain_network *plain)
{
    float *narrow = synthetic_floats(plain->count, 0);
    for (size_t i = 0; i < plain->count; i++)
        narrow[i] = (float)plain->weights[i];
    const float *at = narrow;
    for (size_t l = 0; l <= plain->shape.n_hidden; l++) {
        const float *bias =
            at + network_layer_inputs(network, l) * network_layer_outputs(network, l);
        network_set_layer(network, l, at, bias);
        at = bias + network_layer_outputs(network, l);
    }
    free(narrow);
}

static struct outcome run(struct trial trial)
{
    struct error err;
    size_t index;
    assert_int_equal(variant_find(optimizer_variant, trial.optimizer, "", &index, &err), ERR_NONE);
    trial.config.optimizer = settings_default(optimizer_variant, index);
    trial.config.optimizer.values[OPTIMIZER_LR] = trial.lr;
    trial.config.optimizer.values[OPTIMIZER_WEIGHT_DECAY] = trial.weight_decay;
    trial.config.batch_size = trial.example.batch_rows;
    struct samples samples = synthetic_samples(&trial.example.shape, trial.rows, 3);
    struct network *network = synthetic_network(trial.kernels, &trial.example.shape);
    if (trial.start)
        set_weights(network, trial.start);
    struct stepper *stepper;
    assert_int_equal(
        stepper_create(&(struct stepper_setup){network, &samples, .config = &trial.config},
                       &stepper, &err),
        ERR_NONE);

    struct position at = {.schedule = schedule_start(&trial.config.schedule)};
    const struct run_limits limits = {trial.rounds_at_once, UINT64_MAX, UINT64_MAX};
    for (unsigned turn = 0; at.epoch < trial.epochs; at.epoch++, at.row = 0) {
        for (size_t rounds; at.row < samples.rows; turn++)
            assert_int_equal(stepper_run(stepper, &at, &limits, trial.team,
                                         trial.threads ? trial.threads : turn % 4 + 1, &rounds,
                                         &err),
                             ERR_NONE);
    }
    struct outcome outcome = {plain_network_of(network), at};
    stepper_free(stepper);
    network_free(network);
    synthetic_samples_free(&samples);
    return outcome;
}

static struct plain_network initial_network(struct trial trial)
{
    trial.epochs = 0;
    return run(trial).network;
}

/* Along a random direction in some of the weights, so that small parts are not drowned out. */
static void check_direction(struct plain_network *plain, const double *after,
                            const struct samples *samples, size_t first, size_t end)
{
    const double h = 1e-8;
    double slope = 0, size = 0, losses[3];
    for (size_t i = first; i < end; i++) {
        slope += (plain->weights[i] - after[i]) * (random_unit(first, i) - 0.5);
        size += pow(plain->weights[i] - after[i], 2) + 1e-7;
    }
    const double moves[] = {h, -2 * h, h};
    for (size_t m = 0; m < COUNT(moves); m++) {
        for (size_t i = first; i < end; i++)
            plain->weights[i] += moves[m] * (random_unit(first, i) - 0.5);
        losses[m] = m < 2 ? plain_mean_loss(plain, samples) : 0;
    }
    double expected = (losses[0] - losses[1]) / (2 * h);
    if (!(fabs(slope - expected) < 1e-6 + 1e-4 * sqrt(size)))
        fail_msg("weights %zu to %zu: slope %.9g, expected %.9g", first, end, slope, expected);
}

/* One step of sgd at rate 1 moves the weights by their gradient. */
static void check_gradient(struct trial trial)
{
    const struct network_shape *shape = &trial.example.shape;
    struct samples samples = synthetic_samples(shape, trial.rows, 3);
    struct plain_network plain = initial_network(trial);
    struct outcome stepped = run(trial);
    double squares = 0;
    for (size_t i = 0; i < plain.count; i++)
        squares += pow(plain.weights[i] - stepped.network.weights[i], 2);
    assert_true(fabs(stepped.position.grad_norm / sqrt(squares) - 1) < 1e-4);
    assert_true(fabs(stepped.position.loss / plain_mean_loss(&plain, &samples) - 1) < 1e-5);
    for (size_t l = 0, at = 0, inputs = shape->n_dense + shape->n_sparse; at < plain.count; l++) {
        size_t outputs = l < shape->n_hidden ? shape->hidden[l] : shape->n_outputs;
        size_t bias = at + inputs * outputs;
        check_direction(&plain, stepped.network.weights, &samples, at, bias);
        check_direction(&plain, stepped.network.weights, &samples, bias, bias + outputs);
        at = bias + outputs;
        inputs = outputs;
    }
    free(plain.weights);
    free(stepped.network.weights);
    synthetic_samples_free(&samples);
}

static void every_way_of_cutting_a_batch_gives_the_true_gradient(void **state)
{
    (void)state;
    EACH_ISA (kernels)
        for (size_t i = 0; i < COUNT(examples); i++)
            check_gradient(trial_of(kernels, examples[i]));
}

static void every_activation_and_loss_gives_the_true_gradient(void **state)
{
    (void)state;
    struct example example = {{.n_dense = 5, .n_sparse = 4, .n_hidden = 2, .hidden = {19, 6}}, 0};
    EACH_ISA (kernels) {
        for (size_t i = 0; i < (size_t)ACT_COUNT * (LOSS_COUNT + 1); i++) {
            example.shape.activation = i % ACT_COUNT;
            example.shape.loss = size_min(i / ACT_COUNT, LOSS_CROSS_ENTROPY);
            example.shape.n_outputs = i / ACT_COUNT == LOSS_COUNT ? 3 : 1;
            example.batch_rows = i % 2 ? 5 : 21;
            check_gradient(trial_of(kernels, example));
        }
    }
}

/* The first step always drops the same units, so the trainer's own loss can be differenced. */
static void dropout_gives_the_gradient_of_the_thinned_network(void **state)
{
    (void)state;
    struct example example = {
        {.n_dense = 5, .n_hidden = 2, .hidden = {19, 6}, .n_outputs = 1, .activation = ACT_SILU},
        20};
    struct trial trial = trial_of(kernels_available(0), example);
    struct outcome whole = run(trial);
    trial.config.dropout = 0.3;
    struct plain_network start = initial_network(trial), moved = initial_network(trial);
    struct outcome thinned = run(trial);
    assert_true(fabs(thinned.position.loss - whole.position.loss) > 1e-3);

    const double h = 1e-3;
    double rise = 0;
    trial.start = &moved;
    for (int side = -1; side <= 1; side += 2) {
        for (size_t i = 0; i < start.count; i++)
            moved.weights[i] =
                start.weights[i] + side * h * (start.weights[i] - thinned.network.weights[i]);
        struct outcome nearby = run(trial);
        rise += side * nearby.position.loss;
        free(nearby.network.weights);
    }
    assert_true(fabs(rise / (2 * h) / pow(thinned.position.grad_norm, 2) - 1) < 2e-3);
    free(start.weights);
    free(moved.weights);
    free(whole.network.weights);
    free(thinned.network.weights);
}

/* Frees `b`. */
static void expect_alike(const struct outcome *a, struct outcome b, double tolerance)
{
    assert_true(fabs(a->position.epoch_loss / b.position.epoch_loss - 1) <= tolerance);
    assert_true(fabs(a->position.grad_norm / b.position.grad_norm - 1) <= tolerance);
    for (size_t i = 0; i < b.network.count; i++)
        assert_true(fabs(a->network.weights[i] - b.network.weights[i]) <= tolerance);
    free(b.network.weights);
}

static struct trial longer_trial(const struct kernels *kernels, size_t example)
{
    struct trial trial = trial_of(kernels, examples[example]);
    trial.rows = trial.rows * 5 / 2 + 3;
    trial.epochs = 2;
    trial.lr = 0.003;
    return trial;
}

static void threads_and_slices_never_change_a_bit(void **state)
{
    const char *const optimizers[] = {"adam", "adagrad", "nag", "muon", "schedule_free"};
    EACH_ISA (kernels) {
        for (size_t i = 0; i < COUNT(examples); i++) {
            struct trial trial = longer_trial(kernels, i);
            trial.optimizer = optimizers[(i + isa) % COUNT(optimizers)];
            trial.config.clip_norm = (i + isa) % 4 == 1 ? 0.1 : 0;
            trial.config.dropout = isa == 1 ? 0 : 0.2;
            trial.config.precision = PRECISION_BF16;
            struct outcome alone = run(trial);
            trial.team = *state;
            for (trial.threads = 2; trial.threads <= 4; trial.threads++)
                expect_alike(&alone, run(trial), 0);
            trial.threads = 0;
            trial.rounds_at_once = 1;
            expect_alike(&alone, run(trial), 0);
            free(alone.network.weights);
        }
    }
}

/* A norm that is never reached makes every step store its gradient. */
static void updating_at_once_agrees_with_a_stored_gradient_on_every_instruction_set(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(examples); i++) {
        struct trial trial = longer_trial(kernels_available(0), i);
        trial.optimizer = "momentum";
        trial.weight_decay = 0.5;
        trial.config.clip_norm = 1e30;
        struct outcome stored = run(trial);
        trial.config.clip_norm = 0;
        for (size_t isa = 0; (trial.kernels = kernels_available(isa)); isa++)
            expect_alike(&stored, run(trial), 2e-5);
        free(stored.network.weights);
    }
}

/* A decay too small for a float changes no weight, but has every step sweep them all. */
static void skipping_untouched_sparse_inputs_agrees_with_sweeping_them(void **state)
{
    (void)state;
    for (size_t i = 0; i < 2 * COUNT(examples); i++) {
        struct trial trial = longer_trial(kernels_available(0), i / 2);
        if (trial.example.shape.n_sparse < 1000)
            continue;
        trial.optimizer = i % 2 ? "sgd" : "adagrad";
        struct outcome skipped = run(trial);
        trial.weight_decay = 1e-300;
        expect_alike(&skipped, run(trial), 1e-6);
        free(skipped.network.weights);
    }
}

static void bf16_is_near_float32_and_not_equal_to_it(void **state)
{
    (void)state;
    EACH_ISA (kernels) {
        struct trial trial = longer_trial(kernels, 10);
        trial.example.shape.activation = ACT_TANH;
        struct outcome full = run(trial);
        trial.config.precision = PRECISION_BF16;
        struct outcome rounded = run(trial);
        assert_int_equal(rounded.position.loss != full.position.loss, kernels_have_bf16(kernels));
        expect_alike(&full, rounded, 5e-3);
        free(full.network.weights);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_way_of_cutting_a_batch_gives_the_true_gradient),
        cmocka_unit_test(every_activation_and_loss_gives_the_true_gradient),
        cmocka_unit_test(dropout_gives_the_gradient_of_the_thinned_network),
        cmocka_unit_test(threads_and_slices_never_change_a_bit),
        cmocka_unit_test(updating_at_once_agrees_with_a_stored_gradient_on_every_instruction_set),
        cmocka_unit_test(skipping_untouched_sparse_inputs_agrees_with_sweeping_them),
        cmocka_unit_test(bf16_is_near_float32_and_not_equal_to_it),
    };
    return cmocka_run_group_tests(tests, threads_start, threads_stop);
}
