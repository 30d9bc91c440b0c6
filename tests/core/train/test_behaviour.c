/* What the textbooks say of each kind of descent, seen on the real trainer. */
#include "core/base/random.h"
#include "core/descent.h"
#include "core/table/read.h"
#include "tests/support/curve.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define LINEAR "target=y task=regression model=linear "

enum { ROWS = 256, PARAMETERS = 3 }; /* a linear model's weights for a and b, and its bias */

static const struct curve_start from_zero = {(const double[PARAMETERS]){0}, PARAMETERS, 2};

struct points {
    double a[ROWS], b[ROWS], y[ROWS];
};

/* y = a + slope * b + noise, where a spans [-1, 1] and b that times `spread`. */
static struct points plane(double spread, double slope, double noise)
{
    struct points points;
    for (size_t row = 0; row < ROWS; row++) {
        points.a[row] = 2 * random_unit(1, row) - 1;
        points.b[row] = spread * (2 * random_unit(2, row) - 1);
        points.y[row] =
            points.a[row] + slope * points.b[row] + noise * (2 * random_unit(3, row) - 1);
    }
    return points;
}

static struct table *table_of(const struct points *points)
{
    const struct array_column columns[] = {
        {.name = "a", .type = COLUMN_NUMBER, .numbers = points->a},
        {.name = "b", .type = COLUMN_NUMBER, .numbers = points->b},
        {.name = "y", .type = COLUMN_NUMBER, .numbers = points->y},
    };
    struct error err;
    struct table *table;
    assert_int_equal(table_from_arrays(columns, COUNT(columns), ROWS, &table, &err), ERR_NONE);
    return table;
}

static struct curve train_on(const struct points *points, const struct curve_start *start,
                             const char *job, const char *more)
{
    struct table *table = table_of(points);
    struct curve curve = curve_train(table, start, "%s %s", job, more);
    table_release(table);
    return curve;
}

static void train_linear(const struct points *points, const char *job, const char *more,
                         float weights[PARAMETERS])
{
    struct curve curve = train_on(points, &from_zero, job, more);
    const struct network *network = model_network(curve.model);
    assert_int_equal(network_layer_inputs(network, 0), 2);
    network_get_layer(network, 0, weights, weights + 2);
    curve_free(&curve);
}

static double mean_loss(const struct train_event *events, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += events[i].loss;
    return sum / (double)count;
}

static size_t count_rises(const struct train_event *events, size_t count)
{
    size_t rises = 0;
    for (size_t i = 1; i < count; i++)
        rises += !(events[i].loss < events[i - 1].loss);
    return rises;
}

/* Frees the curve. One that never gets there counts all its epochs. */
static size_t epochs_to_reach(struct curve curve, double share_of_first_loss)
{
    size_t epoch = 0;
    while (epoch < curve.n_epochs &&
           curve.epochs[epoch].loss > share_of_first_loss * curve.epochs[0].loss)
        epoch++;
    curve_free(&curve);
    return epoch;
}

static void batch_descent_on_a_convex_loss_falls_every_epoch(void **state)
{
    (void)state;
    struct points points = plane(1, -2, 0.5);
    struct curve curve = train_on(&points, &from_zero, LINEAR "batch_size=full epochs=60",
                                  "optimizer=sgd optimizer.lr=0.05");
    assert_int_equal(curve.n_epochs, 60);
    assert_int_equal(count_rises(curve.epochs, curve.n_epochs), 0);
    assert_true(curve.epochs[59].loss < 0.1 * curve.epochs[0].loss);
    curve_free(&curve);
}

static void mini_batch_loss_is_noisy_with_a_falling_trend(void **state)
{
    (void)state;
    enum { STEPS = 4 * ROWS / 8, QUARTER = STEPS / 4 };
    struct points points = plane(1, -2, 0.5);
    struct curve curve = train_on(&points, &from_zero, LINEAR "batch_size=8 epochs=4 shuffle=true",
                                  "optimizer=sgd optimizer.lr=0.01 log_every=1");
    assert_int_equal(curve.n_steps, STEPS);
    assert_true(count_rises(curve.steps, STEPS) > STEPS / 4);
    for (size_t first = QUARTER; first < STEPS; first += QUARTER)
        assert_true(mean_loss(curve.steps + first, QUARTER) <
                    mean_loss(curve.steps + first - QUARTER, QUARTER));
    curve_free(&curve);
}

/* How far apart the weights lie after each of the last few epochs. */
static double final_wobble(const struct points *points, const char *job)
{
    float previous[PARAMETERS], weights[PARAMETERS] = {0};
    double travelled = 0;
    for (int epochs = 40; epochs <= 50; epochs++) {
        char length[32];
        text_format(length, sizeof length, "epochs=%d", epochs);
        for (size_t i = 0; i < PARAMETERS; i++)
            previous[i] = weights[i];
        train_linear(points, job, length, weights);
        for (size_t i = 0; i < PARAMETERS && epochs > 40; i++)
            travelled += fabsf(weights[i] - previous[i]);
    }
    assert_float_equal(weights[1], -2, 0.5);
    return travelled;
}

static void decay_narrows_the_final_wobble_of_stochastic_descent(void **state)
{
    (void)state;
#define STOCHASTIC LINEAR "batch_size=1 shuffle=true optimizer=sgd optimizer.lr=0.05"
    struct points points = plane(1, -2, 0.5);
    double steady = final_wobble(&points, STOCHASTIC);
    double decayed = final_wobble(&points, STOCHASTIC " schedule=inverse_time schedule.rate=1");
    assert_true(decayed < steady / 10);
}

/* The bias gives the loss a curvature of 2, so sgd diverges at any rate above 1. */
static void momentum_and_rmsprop_cross_a_ravine_in_fewer_steps_than_sgd(void **state)
{
    (void)state;
    const char *job = LINEAR "batch_size=full epochs=3000";
    struct points ravine = plane(0.05, 20, 0);
    size_t sgd = epochs_to_reach(
        train_on(&ravine, &from_zero, job, "optimizer=sgd optimizer.lr=0.95"), 0.01);
    const char *faster[] = {
        "optimizer=momentum optimizer.form=classical optimizer.lr=0.95",
        "optimizer=nag optimizer.form=classical optimizer.lr=0.6",
        "optimizer=rmsprop optimizer.lr=0.08",
    };
    for (size_t i = 0; i < COUNT(faster); i++)
        assert_in_range(epochs_to_reach(train_on(&ravine, &from_zero, job, faster[i]), 0.01), 1,
                        sgd / 3);
}

/* With one hidden unit, y = v tanh(u . x) has a saddle where u and v are zero. */
static void adaptive_rules_leave_a_saddle_point_sooner_than_sgd(void **state)
{
    (void)state;
    const char *job = "target=y model=mlp hidden=1 activation=tanh batch_size=full epochs=1500";
    const double near_saddle[] = {1e-5, 0, 0, 1e-5, 0};
    const struct curve_start start = {near_saddle, COUNT(near_saddle), 2};
    struct points points = plane(1, 0, 0);
    size_t sgd =
        epochs_to_reach(train_on(&points, &start, job, "optimizer=sgd optimizer.lr=0.02"), 0.9);
    const char *faster[] = {
        "optimizer=adagrad optimizer.lr=0.02",
        "optimizer=rmsprop optimizer.lr=0.02",
        "optimizer=adam optimizer.lr=0.02",
        "optimizer=adadelta",
    };
    for (size_t i = 0; i < COUNT(faster); i++)
        assert_in_range(epochs_to_reach(train_on(&points, &start, job, faster[i]), 0.9), 1,
                        sgd / 3);
}

static void adagrad_moves_a_rare_features_weight_faster_than_sgd(void **state)
{
    (void)state;
    struct points points = plane(0, 0, 0);
    for (size_t row = 0; row < ROWS; row += 64) {
        points.b[row] = 1;
        points.y[row] += 1;
    }
    const char *job = LINEAR "batch_size=16 epochs=3";
    float sgd[PARAMETERS], adagrad[PARAMETERS];
    train_linear(&points, job, "optimizer=sgd optimizer.lr=0.02", sgd);
    train_linear(&points, job, "optimizer=adagrad optimizer.lr=0.02", adagrad);
    assert_true(sgd[1] > 0);
    assert_true(adagrad[1] > 3 * sgd[1]);
    /* It is no larger step all round: the common feature gets no further. */
    assert_true(adagrad[0] < sgd[0]);
}

/* Frees the curve. Gives the fall of the loss at the last step over that at the fiftieth. */
static double late_step_over_early_step(struct curve curve)
{
    const struct train_event *early = &curve.epochs[49], *late = &curve.epochs[curve.n_epochs - 2];
    double ratio = (late[0].loss - late[1].loss) / (early[0].loss - early[1].loss);
    curve_free(&curve);
    return ratio;
}

/* Far below its targets, `mae` has a constant gradient: the loss falls by the size of each step. */
static void adagrads_steps_shrink_for_good_and_rmsprops_do_not(void **state)
{
    (void)state;
    struct points points = plane(1, 0, 0);
    for (size_t row = 0; row < ROWS; row++)
        points.y[row] += 1000;
    const char *job = LINEAR "loss=mae batch_size=full epochs=801";
    double adagrad = late_step_over_early_step(
        train_on(&points, &from_zero, job, "optimizer=adagrad optimizer.lr=1"));
    double rmsprop = late_step_over_early_step(
        train_on(&points, &from_zero, job, "optimizer=rmsprop optimizer.lr=0.1"));
    assert_float_equal(adagrad, sqrt(50.0 / 800), 0.02);
    assert_float_equal(rmsprop, 1, 0.02);
}

static void mse_gradient(const struct points *points, const double at[PARAMETERS],
                         double gradient[PARAMETERS])
{
    gradient[0] = gradient[1] = gradient[2] = 0;
    for (size_t row = 0; row < ROWS; row++) {
        const double inputs[PARAMETERS] = {points->a[row], points->b[row], 1};
        double residual = at[0] * inputs[0] + at[1] * inputs[1] + at[2] - points->y[row];
        for (size_t i = 0; i < PARAMETERS; i++)
            gradient[i] += 2 * residual * inputs[i] / ROWS;
    }
}

/* Nesterov's method as first stated: v = beta v + gain g(theta - reach beta v); theta -= reach v.
 */
static void require_look_ahead_iterates(const char *job, double gain, double reach)
{
    const double beta = 0.9;
    struct points points = plane(1, -2, 0.5);
    double theta[PARAMETERS] = {0}, velocity[PARAMETERS] = {0}, ahead[PARAMETERS] = {0};
    for (int step = 1; step <= 20; step++) {
        double gradient[PARAMETERS];
        mse_gradient(&points, ahead, gradient);
        char length[32];
        text_format(length, sizeof length, "epochs=%d", step);
        float stored[PARAMETERS];
        train_linear(&points, job, length, stored);
        for (size_t i = 0; i < PARAMETERS; i++) {
            velocity[i] = beta * velocity[i] + gain * gradient[i];
            theta[i] -= reach * velocity[i];
            ahead[i] = theta[i] - reach * beta * velocity[i];
            assert_true(fabs(stored[i] - ahead[i]) < 1e-5);
        }
    }
}

static void nag_stores_the_point_at_which_nesterov_takes_the_gradient(void **state)
{
    (void)state;
#define NAG LINEAR "batch_size=full optimizer=nag optimizer.lr=0.3"
    require_look_ahead_iterates(NAG, 1 - 0.9, 0.3);
    require_look_ahead_iterates(NAG " optimizer.form=classical", 0.3, 1);
}

/* An average that forgets at once is its last sample, which must not be the point in training. */
static void a_weight_average_follows_schedule_frees_averaged_point(void **state)
{
    (void)state;
    struct points points = plane(1, 1, 0.1);
    const char *job = LINEAR "batch_size=16 epochs=1 optimizer=schedule_free optimizer.lr=0.05";
    float plain[PARAMETERS], averaged[PARAMETERS];
    train_linear(&points, job, "average=0", plain);
    train_linear(&points, job, "average=1e-9", averaged);
    for (size_t i = 0; i < PARAMETERS; i++)
        assert_float_equal(averaged[i], plain[i], 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batch_descent_on_a_convex_loss_falls_every_epoch),
        cmocka_unit_test(mini_batch_loss_is_noisy_with_a_falling_trend),
        cmocka_unit_test(decay_narrows_the_final_wobble_of_stochastic_descent),
        cmocka_unit_test(momentum_and_rmsprop_cross_a_ravine_in_fewer_steps_than_sgd),
        cmocka_unit_test(adaptive_rules_leave_a_saddle_point_sooner_than_sgd),
        cmocka_unit_test(a_weight_average_follows_schedule_frees_averaged_point),
        cmocka_unit_test(adagrad_moves_a_rare_features_weight_faster_than_sgd),
        cmocka_unit_test(adagrads_steps_shrink_for_good_and_rmsprops_do_not),
        cmocka_unit_test(nag_stores_the_point_at_which_nesterov_takes_the_gradient),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
