/* From a table's text to features and models, inside a cmocka test. */
#ifndef DESCENT_TESTS_FITTING_H
#define DESCENT_TESTS_FITTING_H

#include "core/descent.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* Start with fit_start, change `config` if need be, and end with fit_free. */
struct fit {
    struct train_config config;
    struct feature_source source;
    struct feature_outline outline;
    struct notices notices; /* of resolving */
    struct features *features;
    struct model *model;
    struct error err;
};

/* `hints` may be NULL. */
struct table *table_of_text(const char *text, const struct read_hints *hints);

/* Holds no rows out until `validation_fraction` is set. */
struct fit fit_start(const char *text, const char *target);
/* The same, and frees `text`. */
struct fit fit_start_built(struct bytes *text, const char *target);
void fit_free(struct fit *fit);

void names_set(struct names *names, const char *first, const char *second_or_null);

/* Resolves and fits in one slice, and fails the test on an error. */
void fit_run(struct fit *fit);
/* Fits again, in slices of `seconds`. `slices` may be NULL. */
struct features *fit_again(const struct fit *fit, double seconds, struct team *team,
                           size_t *slices);
/* Resolving must fail, blaming `field` with a message that has `phrase` in it. Frees the fit. */
void fit_expect_refusal(struct fit *fit, const char *field, const char *phrase);

/* Fits, then sets `model` to a linear one with these [outputs][inputs] weights. */
void fit_set_linear(struct fit *fit, const float *weights, const float *biases);
/* Fits, then trains `model` as `config` says. Returns the final metrics. */
struct metrics fit_train(struct fit *fit);

/* Of resolving or of fitting; NULL if there is none. `column` may be NULL for any. */
const struct notice *fit_notice(const struct fit *fit, const char *code, const char *column);
/* `names` is the inputs' names, joined by commas. */
void assert_inputs(const struct fit *fit, const char *names);
void assert_same_samples(const struct samples *a, const struct samples *b);
void assert_has_phrase(const char *text, const char *phrase);
/* Unlike cmocka's own, it compares doubles and fails on NaN. */
#define assert_within(actual, expected, tolerance) \
    check_within((actual), (expected), (tolerance), __FILE__, __LINE__)
void check_within(double actual, double expected, double tolerance, const char *file, int line);

/* A repeatable number in [0, 1) for a row of a made-up column. */
double noise_at(uint64_t column, size_t row);

#endif
