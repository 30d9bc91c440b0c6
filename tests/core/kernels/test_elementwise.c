/* Every instruction set's activations, losses, sums and shuffle against plain code. */
#include "tests/support/synthetic.h"

#include <float.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { STRIDE = 48 };

static void expect_near(double got, double expected, double tolerance)
{
    if (!(fabs(got - expected) <= tolerance * fmax(1, fabs(expected))))
        fail_msg("%.9g, expected %.9g", got, expected);
}

static void check_activation(const struct kernels *kernels, enum activation activation,
                             size_t units, float scale)
{
    float *inputs = synthetic_floats(STRIDE, units), values[STRIDE], slopes[STRIDE];
    for (size_t i = 0; i < STRIDE; i++)
        values[i] = inputs[i] *= scale;
    kernels->activate(&(struct activate){
        .activation = activation, .values = values, .slopes = slopes, .rows = 1, .units = units});
    for (size_t i = 0; i < round_up(units, kernels->lanes); i++) {
        const double x = inputs[i], h = 1e-7 * scale;
        double slope =
            (plain_activation(activation, x + h) - plain_activation(activation, x - h)) / (2 * h);
        expect_near(values[i], i < units ? plain_activation(activation, x) : 0, 1e-6);
        expect_near(slopes[i], i < units ? slope : 0, 5e-6);
    }
    free(inputs);
}

static void activations_and_their_slopes_match_plain_code(void **state)
{
    (void)state;
    const float scales[] = {0.01F, 1, 6, 200};
    EACH_ISA (kernels)
        for (int activation = 0; activation < ACT_COUNT; activation++)
            for (size_t units = 1; units <= 33; units++)
                for (size_t i = 0; i < COUNT(scales); i++)
                    check_activation(kernels, activation, units, scales[i]);
}

/* Otherwise a diverged network could go on reporting a finite loss. */
static void no_activation_hides_a_nan(void **state)
{
    (void)state;
    EACH_ISA (kernels) {
        for (int activation = 0; activation < ACT_COUNT; activation++) {
            float values[MAX_LANES] = {NAN};
            kernels->activate(&(struct activate){
                .activation = activation, .values = values, .rows = 1, .units = 1});
            assert_true(isnan(values[0]));
        }
    }
}

static void dropout_drops_its_share_and_the_same_units_everywhere(void **state)
{
    (void)state;
    enum { ROWS = 500, VALUES = ROWS * STRIDE };
    static float values[VALUES], first[VALUES];
    EACH_ISA (kernels) {
        for (size_t i = 0; i < VALUES; i++)
            values[i] = 3;
        kernels->activate(&(struct activate){
            .values = values, .rows = ROWS, .units = STRIDE, .stride = STRIDE, .dropout = 0.25F});
        size_t dropped = 0, dropped_pairs = 0;
        for (size_t i = 0; i < VALUES; i++) {
            assert_true(values[i] == 0 || values[i] == 4);
            dropped += values[i] == 0;
            dropped_pairs += values[i] == 0 && values[(i + STRIDE) % VALUES] == 0;
        }
        assert_in_range(dropped, VALUES * 24 / 100, VALUES * 26 / 100);
        assert_in_range(dropped_pairs, VALUES * 55 / 1000, VALUES * 70 / 1000);
        if (isa == 0)
            memcpy(first, values, sizeof first);
        assert_memory_equal(first, values, sizeof first);
    }
}

static void check_loss(const struct kernels *kernels, enum loss loss, size_t classes, size_t rows)
{
    struct samples samples =
        synthetic_samples(&(struct network_shape){.n_outputs = classes, .loss = loss}, STRIDE, 0);
    float *logits = synthetic_floats(classes * STRIDE, rows), outputs[8 * STRIDE], losses[STRIDE];
    for (size_t i = 0; i < classes * STRIDE; i++)
        outputs[i] = logits[i] *= rows % 2 ? 3 : 60;
    kernels->score(&(struct score){loss, outputs, rows, classes, STRIDE, samples.target,
                                   samples.weight, losses, 0.5F});
    for (size_t r = 0; r < round_up(rows, kernels->lanes); r++) {
        double z[8], weight = r < rows ? samples.weight[r] : 0;
        for (size_t o = 0; o < classes; o++)
            z[o] = logits[o * STRIDE + r];
        expect_near(losses[r], weight * plain_loss(loss, z, classes, samples.target[r]), 2e-6);
        for (size_t o = 0; o < classes; o++) {
            z[o] += 1e-6;
            double rise = plain_loss(loss, z, classes, samples.target[r]);
            z[o] -= 2e-6;
            rise -= plain_loss(loss, z, classes, samples.target[r]);
            z[o] += 1e-6;
            expect_near(outputs[o * STRIDE + r], 0.5 * weight * rise / 2e-6, 3e-6);
        }
    }
    free(logits);
    synthetic_samples_free(&samples);
}

static void losses_and_their_gradients_match_plain_code(void **state)
{
    (void)state;
    EACH_ISA (kernels) {
        for (size_t rows = 1; rows <= 33; rows++) {
            for (int loss = 0; loss < LOSS_COUNT; loss++)
                check_loss(kernels, loss, 1, rows);
            check_loss(kernels, LOSS_CROSS_ENTROPY, rows % 6 + 3, rows);
        }
    }
}

/* Just below 1, e^-|z| makes 1 + e^-|z| round up to 2. */
static void cross_entropy_of_logits_beside_zero_is_log_two(void **state)
{
    (void)state;
    EACH_ISA (kernels) {
        float outputs[MAX_LANES], targets[MAX_LANES] = {0}, losses[MAX_LANES];
        for (int i = 0; i < MAX_LANES; i++)
            outputs[i] = (float)(i - 8) * 2e-8F;
        kernels->score(&(struct score){LOSS_CROSS_ENTROPY, outputs, MAX_LANES, 1, MAX_LANES,
                                       targets, NULL, losses, 0});
        for (int i = 0; i < MAX_LANES; i++)
            expect_near(losses[i], M_LN2, 1e-6);
    }
}

static void sums_match_plain_loops(void **state)
{
    (void)state;
    enum { WIDTH = 17 * MAX_LANES, ROWS = 5 };
    float *values = synthetic_floats((size_t)ROWS * WIDTH, 1), sums[WIDTH];
    EACH_ISA (kernels) {
        for (size_t width = kernels->lanes; width <= WIDTH; width += kernels->lanes) {
            kernels->sum_columns(&(struct matrix){values, ROWS, width, WIDTH}, sums, false);
            kernels->sum_columns(&(struct matrix){values, ROWS, width, WIDTH}, sums, true);
            kernels->add(sums, values, width);
            double total = 0, squares = 0;
            for (size_t c = 0; c < width; c++) {
                double column = 0;
                for (size_t r = 0; r < ROWS; r++)
                    column += values[r * WIDTH + c];
                expect_near(sums[c], 2 * column + values[c], 2e-6);
                total += values[c];
                squares += (double)values[c] * values[c];
            }
            expect_near(kernels->sum(values, width), total, 1e-5);
            expect_near(kernels->sum_squares(values, width), squares, 1e-6);
        }
        expect_near(kernels->sum_squares((float[MAX_LANES]){1e30F}, MAX_LANES), 1e60, 1e-6);
    }
    free(values);
}

static void a_shuffle_visits_each_row_once_wherever_it_is_entered(void **state)
{
    (void)state;
    enum { MOST = 4100 };
    static uint32_t ids[MOST + MAX_LANES], tail[MOST + MAX_LANES];
    EACH_ISA (kernels) {
        for (uint32_t rows = 1; rows <= MOST; rows += rows < 70 ? 1 : 403) {
            struct shuffle shuffle = shuffle_create(rows, rows);
            kernels->shuffle(&shuffle, 0, rows, ids);
            bool seen[MOST] = {false};
            for (size_t i = 0; i < rows; i++) {
                assert_true(ids[i] < rows && !seen[ids[i]]);
                seen[ids[i]] = true;
            }
            kernels_available(0)->shuffle(&shuffle, rows / 3, rows - rows / 3, tail);
            assert_memory_equal(tail, ids + rows / 3, (rows - rows / 3) * sizeof *ids);
        }
    }
}

/* Tables are often sorted by class, so neighbours in the order must not be neighbours in them. */
static void a_shuffle_makes_every_pair_of_neighbours_as_likely(void **state)
{
    (void)state;
    enum { ROWS = 30, EPOCHS = 3000 };
    double follows[ROWS][ROWS] = {{0}};
    for (uint64_t epoch = 0; epoch < EPOCHS; epoch++) {
        uint32_t ids[ROWS + MAX_LANES];
        struct shuffle shuffle = shuffle_create(ROWS, epoch << 40);
        kernels_available(0)->shuffle(&shuffle, 0, ROWS, ids);
        for (size_t i = 1; i < ROWS; i++)
            follows[ids[i - 1]][ids[i]]++;
    }
    const double expected = (double)EPOCHS / ROWS, pairs = ROWS * (ROWS - 1);
    double chi_square = 0;
    for (size_t a = 0; a < ROWS; a++)
        for (size_t b = 0; b < ROWS; b++)
            chi_square += a == b ? 0 : pow(follows[a][b] - expected, 2) / expected;
    assert_true(chi_square < pairs + 5 * sqrt(2 * pairs));
}

static void an_unknown_instruction_set_is_refused(void **state)
{
    (void)state;
    struct error err;
    const char *name;
    setenv("DESCENTD_ISA", "mmx", 1);
    assert_int_equal(network_instruction_set(&name, &err), ERR_UNKNOWN_NAME);
    setenv("DESCENTD_ISA", "baseline", 1);
    assert_int_equal(network_instruction_set(&name, &err), ERR_NONE);
    assert_string_equal(name, "baseline");
    unsetenv("DESCENTD_ISA");
}

static void denormals_are_flushed_only_for_the_while(void **state)
{
    (void)state;
    volatile float smallest = FLT_MIN, during, after;
    uint64_t mode = float_mode_flush();
    during = smallest / 2;
    float_mode_restore(mode);
    after = smallest / 2;
    assert_true(during == 0 && after > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(activations_and_their_slopes_match_plain_code),
        cmocka_unit_test(no_activation_hides_a_nan),
        cmocka_unit_test(dropout_drops_its_share_and_the_same_units_everywhere),
        cmocka_unit_test(losses_and_their_gradients_match_plain_code),
        cmocka_unit_test(cross_entropy_of_logits_beside_zero_is_log_two),
        cmocka_unit_test(sums_match_plain_loops),
        cmocka_unit_test(a_shuffle_visits_each_row_once_wherever_it_is_entered),
        cmocka_unit_test(a_shuffle_makes_every_pair_of_neighbours_as_likely),
        cmocka_unit_test(an_unknown_instruction_set_is_refused),
        cmocka_unit_test(denormals_are_flushed_only_for_the_while),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
