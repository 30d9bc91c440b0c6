/* Every instruction set's products against plain loops, at sizes around the tiles' edges. */
#include "tests/support/synthetic.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { STRIDE = 624, MOST_ROWS = 624, FLOATS = STRIDE * MOST_ROWS };

static const size_t row_counts[] = {1, 2, 3, 4, 5, 6, 7, 8, 11, 12, 13, 17};
static const size_t depths[] = {0, 1, 2, 3, 15, 16, 17, 33, 129, 289, 601};

static float *left, *right, *before, *gate, *bias, *out, *scratch, *packed;

static int make_arrays(void **state)
{
    (void)state;
    float **arrays[] = {&left, &right, &before, &gate, &bias, &out, &scratch, &packed};
    for (size_t i = 0; i < COUNT(arrays); i++)
        *arrays[i] = synthetic_floats(FLOATS, i);
    return 0;
}

static int free_arrays(void **state)
{
    (void)state;
    float *arrays[] = {left, right, before, gate, bias, out, scratch, packed};
    for (size_t i = 0; i < COUNT(arrays); i++)
        free(arrays[i]);
    return 0;
}

/* To nearest, ties to even, with eight significant bits. */
static double factor(float value, bool bf16)
{
    int exponent;
    double fraction = frexp(value, &exponent);
    return bf16 ? ldexp(nearbyint(ldexp(fraction, 8)), exponent - 8) : value;
}

static struct matrix in_panels(const struct kernels *kernels, size_t rows, size_t width)
{
    float *at = packed;
    for (size_t first = 0; first < width; first += kernels->panel)
        for (size_t r = 0; r < rows; r++)
            for (size_t c = first; c < size_min(first + kernels->panel, width); c++)
                *at++ = right[r * STRIDE + c];
    return (struct matrix){packed, rows, width, 0};
}

static double ended(const struct product *p, size_t at, size_t column, double sum)
{
    sum += p->accumulate ? before[at] : p->bias ? bias[column] : 0;
    if (p->ending == END_RELU)
        return fmax(sum, 0);
    if (p->ending == END_GATE)
        return gate[at] > 0 ? sum : 0;
    return p->ending == END_SCALE ? sum * before[at] : sum;
}

static void expect_near(const struct kernels *kernels, double got, double expected, size_t depth)
{
    if (!(fabs(got - expected) <= 2e-7 * (double)(depth + 4)))
        fail_msg("%s at depth %zu: %.9g, expected %.9g", kernels->name, depth, got, expected);
}

static double right_at(const struct product *p, bool transposed, size_t step, size_t column)
{
    if (p->b_rows.ids)
        return column < p->b_rows.columns ? right[p->b_rows.ids[step] * (size_t)STRIDE + column]
                                          : 0;
    if (!transposed)
        return factor(right[step * STRIDE + column], p->bf16);
    return column < p->b.rows ? factor(right[column * STRIDE + step], p->bf16) : 0;
}

/* Also checks that the row below the result and the columns beside it are left alone. */
static void check(const struct kernels *kernels, struct product p, bool transposed)
{
    size_t depth = transposed ? p.b.width : p.b.rows;
    size_t width = transposed ? round_up(p.b.rows, kernels->lanes) : p.b.width;
    p.out = memcpy(out, before, (p.rows + 1) * STRIDE * sizeof *out);
    p.out_stride = STRIDE;
    p.gate = gate;
    p.scratch = scratch;
    (transposed ? kernels->multiply_transposed : kernels->multiply)(&p);
    for (size_t r = 0; r <= p.rows; r++) {
        for (size_t c = 0; c < width + MAX_LANES; c++) {
            size_t at = r * STRIDE + c;
            bool inside = r < p.rows && c < width;
            double sum = 0;
            for (size_t k = 0; inside && k < depth; k++)
                sum += factor(p.a[r * p.a_row + k * p.a_column], p.bf16) *
                       right_at(&p, transposed, k, c);
            expect_near(kernels, out[at], inside ? ended(&p, at, c, sum) : before[at], depth);
        }
    }
}

/* Walks sizes and options together, so that each value of one meets many of the others. */
typedef void product_case(const struct kernels *kernels, struct product p, size_t depth,
                          size_t width, size_t turn);

static void each_size(product_case *run)
{
    const struct kernels *kernels;
    for (size_t i = 0, turn = 0; (kernels = kernels_available(i)); i++)
        for (size_t r = 0; r < COUNT(row_counts); r++)
            for (size_t width = kernels->lanes; width <= kernels->panel + kernels->lanes;
                 width += kernels->lanes)
                for (size_t d = turn % 2; d < COUNT(depths); d += 2, turn++)
                    run(kernels,
                        (struct product){.a = left,
                                         .rows = row_counts[r],
                                         .a_row = STRIDE,
                                         .a_column = 1,
                                         .ending = (enum ending)(turn / 7 % END_UPDATE),
                                         .bf16 = kernels_have_bf16(kernels) && turn % 3 == 0},
                        depths[d], width, turn);
}

static void run_forward(const struct kernels *kernels, struct product p, size_t depth, size_t width,
                        size_t turn)
{
    p.b = in_panels(kernels, depth, width);
    p.bias = turn % 5 < 2 ? bias : NULL;
    p.accumulate = turn % 5 == 2;
    check(kernels, p, false);
}

static void a_product_with_panels_matches_plain_loops(void **state)
{
    (void)state;
    each_size(run_forward);
}

static void run_gradient(const struct kernels *kernels, struct product p, size_t depth,
                         size_t width, size_t turn)
{
    uint32_t ids[MOST_ROWS];
    for (size_t i = 0; i < depth; i++)
        ids[i] = (uint32_t)((i * 37 + 5) % MOST_ROWS);
    p.a_row = 1;
    p.a_column = STRIDE;
    p.b = (struct matrix){right, depth, width, STRIDE};
    if (!p.bf16 && turn % 5 < 3)
        p.b_rows = (struct chosen){ids, width - turn % 5};
    check(kernels, p, false);
}

static void a_product_down_columns_or_with_chosen_rows_matches_plain_loops(void **state)
{
    (void)state;
    each_size(run_gradient);
}

static void run_backward(const struct kernels *kernels, struct product p, size_t depth,
                         size_t width, size_t turn)
{
    p.b = in_panels(kernels, size_min(size_max(depth, 1), 150), width);
    p.few_rows = !p.bf16 && turn % 5 < 2;
    p.ending = p.ending == END_RELU ? END_GATE : p.ending;
    check(kernels, p, true);
}

static void a_product_with_a_transpose_matches_plain_loops(void **state)
{
    (void)state;
    each_size(run_backward);
}

static void run_dots(const struct kernels *kernels, struct product p, size_t depth, size_t width,
                     size_t turn)
{
    const uint32_t ids[] = {9, 3, 30, 0, 21, 8, 8, 1, 14, 2, 40, 6, 5, 11, 17, 4, 7};
    const size_t outputs = depth % 13 + 1;
    struct matrix y = in_panels(kernels, outputs, width);
    kernels->dot_rows(&(struct matrix){left, p.rows, width, STRIDE}, turn % 3 ? ids : NULL, &y,
                      bias, out, STRIDE, NULL);
    for (size_t o = 0; o < outputs; o++) {
        for (size_t r = 0; r < p.rows; r++) {
            double sum = bias[o];
            for (size_t k = 0; k < width; k++)
                sum += (double)left[(turn % 3 ? ids[r] : r) * STRIDE + k] * right[o * STRIDE + k];
            expect_near(kernels, out[o * STRIDE + r], sum, width);
        }
    }
}

static void dot_products_match_plain_loops(void **state)
{
    (void)state;
    each_size(run_dots);
}

static void run_update(const struct kernels *kernels, struct product p, size_t depth, size_t width,
                       size_t turn)
{
    p.rows += turn % 4 ? 0 : 200;
    const size_t count = p.rows * width;
    const struct step step = {.rule = RULE_sgd, .lr = 0.5F, .gradient_scale = 1, .shrink = 1};
    p.a_row = 1;
    p.a_column = STRIDE;
    p.b = (struct matrix){right, depth, width, STRIDE};
    p.scratch = scratch;
    p.out = packed;
    p.ending = END_STORE;
    kernels->multiply(&p);
    p.ending = END_UPDATE;
    p.update = &(struct update){
        &step, memcpy(out, before, (count + 1) * sizeof *out), gate, 0, true, turn % 2};
    kernels->multiply(&p);
    for (size_t i = 0; i <= count; i++)
        assert_true(out[i] == before[i] - (i < count ? 0.5F * packed[i] : 0));
}

static void updating_at_once_equals_storing_the_gradient_first(void **state)
{
    (void)state;
    each_size(run_update);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_product_with_panels_matches_plain_loops),
        cmocka_unit_test(a_product_down_columns_or_with_chosen_rows_matches_plain_loops),
        cmocka_unit_test(a_product_with_a_transpose_matches_plain_loops),
        cmocka_unit_test(dot_products_match_plain_loops),
        cmocka_unit_test(updating_at_once_equals_storing_the_gradient_first),
    };
    return cmocka_run_group_tests(tests, make_arrays, free_arrays);
}
