/* The trainer against PyTorch's and Optax's float64 curves, which `make fixtures` writes. */
#include "core/descent.h"
#include "core/kernels/kernels.h"
#include "core/table/read.h"
#include "tests/support/curve.h"
#include "tests/support/synthetic.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#define FIXTURE "tests/fixtures/curves.txt"
#define TOLERANCE 1e-4

enum { MAX_VALUES = 256, MAX_COLUMNS = 16, MAX_CASES = 256, NUMBER_INPUTS = 4 };

/* In the order of each case's lines. */
static const struct {
    const char *name;
    size_t offset;
} measures[] = {
    {"loss", offsetof(struct train_event, loss)},
    {"loss_smoothed", offsetof(struct train_event, loss_smoothed)},
    {"lr", offsetof(struct train_event, lr)},
    {"grad_norm", offsetof(struct train_event, grad_norm)},
};

struct values {
    size_t count;
    const char *texts[MAX_VALUES];
    double numbers[MAX_VALUES];
};

struct reference {
    const char *job;
    struct values expected[COUNT(measures)];
    double squares; /* of the final model's weights */
};

struct fixture {
    char *text;
    struct table *table;
    struct values weights, cells[MAX_COLUMNS];
    struct reference cases[MAX_CASES];
    size_t n_cases;
};

static void split_values(char *line, struct values *values)
{
    for (; line; values->count++) {
        assert_true(values->count < MAX_VALUES);
        values->texts[values->count] = strsep(&line, " ");
        values->numbers[values->count] = strtod(values->texts[values->count], NULL);
    }
}

static void read_case(struct reference *reference, const char *job, char **lines)
{
    reference->job = job;
    for (size_t i = 0; i < COUNT(measures); i++) {
        char *line = strsep(lines, "\n");
        assert_string_equal(strsep(&line, " "), measures[i].name);
        split_values(line, &reference->expected[i]);
    }
    char *line = strsep(lines, "\n");
    assert_string_equal(strsep(&line, " "), "squares");
    reference->squares = strtod(line, NULL);
}

static int read_fixture(void **state)
{
    struct fixture *fixture = *state = calloc(1, sizeof *fixture);
    FILE *file = fopen(FIXTURE, "r");
    size_t capacity = 0;
    assert_true(fixture && file && getdelim(&fixture->text, &capacity, '\0', file) > 0);
    fclose(file);

    struct array_column columns[MAX_COLUMNS];
    size_t n_columns = 0;
    for (char *lines = fixture->text; lines;) {
        assert_true(n_columns < MAX_COLUMNS && fixture->n_cases < MAX_CASES);
        char *line = strsep(&lines, "\n");
        const char *kind = strsep(&line, " ");
        bool numbers = strcmp(kind, "numbers") == 0;
        if (numbers || strcmp(kind, "labels") == 0) {
            struct values *cells = &fixture->cells[n_columns];
            columns[n_columns++] = (struct array_column){
                .name = strsep(&line, " "),
                .type = numbers ? COLUMN_NUMBER : COLUMN_CATEGORY,
                .numbers = numbers ? cells->numbers : NULL,
                .texts = numbers ? NULL : cells->texts,
            };
            split_values(line, cells);
        } else if (strcmp(kind, "weights") == 0) {
            split_values(line, &fixture->weights);
        } else if (strcmp(kind, "case") == 0) {
            read_case(&fixture->cases[fixture->n_cases++], line, &lines);
        }
    }
    struct error err;
    return table_from_arrays(columns, n_columns, fixture->cells[0].count, &fixture->table, &err);
}

static int free_fixture(void **state)
{
    struct fixture *fixture = *state;
    table_release(fixture->table);
    free(fixture->text);
    free(fixture);
    return 0;
}

static double sum_squares(const struct model *model)
{
    struct plain_network plain = plain_network_of(model_network(model));
    double sum = 0;
    for (size_t i = 0; i < plain.count; i++)
        sum += plain.weights[i] * plain.weights[i];
    free(plain.weights);
    return sum;
}

static bool follows(const struct curve *curve, const struct reference *reference)
{
    assert_int_equal(curve->n_epochs, reference->expected[0].count);
    for (size_t epoch = 0; epoch < curve->n_epochs; epoch++) {
        for (size_t i = 0; i < COUNT(measures); i++) {
            double found, expected = reference->expected[i].numbers[epoch];
            memcpy(&found, (const char *)&curve->epochs[epoch] + measures[i].offset, sizeof found);
            if (!(fabs(found - expected) <= TOLERANCE * expected)) {
                print_error("%s\n  epoch %zu has %s %.8g, and the reference %.8g\n", reference->job,
                            epoch + 1, measures[i].name, found, expected);
                return false;
            }
        }
    }
    const double squares = sum_squares(curve->model);
    if (fabs(squares - reference->squares) <= TOLERANCE * reference->squares)
        return true;
    print_error("%s\n  the weights' squares add up to %.8g, and should to %.8g\n", reference->job,
                squares, reference->squares);
    return false;
}

static size_t count_strays(const struct fixture *fixture)
{
    struct curve_start start = {fixture->weights.numbers, fixture->weights.count, NUMBER_INPUTS};
    size_t strays = 0;
    for (size_t i = 0; i < fixture->n_cases; i++) {
        struct curve curve = curve_train(fixture->table, &start, "%s", fixture->cases[i].job);
        strays += !follows(&curve, &fixture->cases[i]);
        curve_free(&curve);
    }
    return strays;
}

static void every_curve_follows_its_reference_on_every_instruction_set(void **state)
{
    for (size_t i = 0; kernels_available(i); i++) {
        const char *name = kernels_available(i)->name;
        assert_int_equal(setenv("DESCENTD_ISA", name, 1), 0);
        size_t strays = count_strays(*state);
        if (strays)
            fail_msg("%zu curves stray on %s", strays, name);
    }
}

static bool has_case(const struct fixture *fixture, const char *model, const char *field,
                     const char *name)
{
    char word[64], job[512];
    text_format(word, sizeof word, " %s=%s ", field, name);
    for (size_t i = 0; i < fixture->n_cases; i++) {
        text_format(job, sizeof job, " %s ", fixture->cases[i].job);
        if (strstr(job, model) && strstr(job, word))
            return true;
    }
    return false;
}

static void require_cases(const struct fixture *fixture, const char *model, const char *field,
                          variant_table *table)
{
    for (size_t row = 0; table(row); row++)
        if (!has_case(fixture, model, field, table(row)->name))
            fail_msg("add a case with %s %s=%s to make_fixtures.py", model, field,
                     table(row)->name);
}

static void every_variant_has_a_curve(void **state)
{
    const char *models[] = {"model=linear", "model=mlp"};
    for (size_t i = 0; i < COUNT(models); i++) {
        require_cases(*state, models[i], "optimizer", optimizer_variant);
        require_cases(*state, models[i], "schedule", schedule_variant);
        require_cases(*state, models[i], "loss", loss_variant);
    }
    require_cases(*state, "model=mlp", "activation", activation_variant);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_curve_follows_its_reference_on_every_instruction_set),
        cmocka_unit_test(every_variant_has_a_curve),
    };
    return cmocka_run_group_tests(tests, read_fixture, free_fixture);
}
