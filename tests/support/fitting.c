#include "tests/support/fitting.h"

#include "core/base/random.h"

static void check_code(enum error_code code, const struct error *err)
{
    if (code)
        fail_msg("%s", err->message);
}

struct table *table_of_text(const char *text, const struct read_hints *hints)
{
    struct table *table = NULL;
    struct error err;
    struct read_request request = {.hints = hints};
    check_code(table_read_memory(&request, text, strlen(text), NULL, &table, &err), &err);
    return table;
}

struct fit fit_start(const char *text, const char *target)
{
    struct fit fit = {.config = train_config_default(), .source.table = table_of_text(text, NULL)};
    fit.config.data.target = strdup(target);
    fit.config.data.validation_fraction = 0;
    return fit;
}

struct fit fit_start_built(struct bytes *text, const char *target)
{
    assert_false(text->failed);
    struct fit fit = fit_start(text->data, target);
    bytes_free(text);
    return fit;
}

void fit_free(struct fit *fit)
{
    model_release(fit->model);
    features_release(fit->features);
    notices_free(&fit->notices);
    train_config_free(&fit->config);
    table_release(fit->source.table);
    table_release(fit->source.validation);
}

void names_set(struct names *names, const char *first, const char *second_or_null)
{
    *names = (struct names){calloc(2, sizeof *names->items), second_or_null ? 2 : 1};
    assert_non_null(names->items);
    names->items[0] = strdup(first);
    names->items[1] = second_or_null ? strdup(second_or_null) : NULL;
}

static enum error_code resolve(struct fit *fit)
{
    return features_resolve(&fit->config.data, &fit->source, &fit->outline, &fit->notices,
                            &fit->err);
}

struct features *fit_again(const struct fit *fit, double seconds, struct team *team, size_t *slices)
{
    struct fitter *fitter = NULL;
    struct features *features = NULL;
    struct error err;
    check_code(fitter_create(&fit->config.data, &fit->source, fit->config.seed, &fitter, &err),
               &err);
    size_t count = 0;
    for (; !features; count++)
        check_code(fitter_advance(fitter, clock_seconds() + seconds, team, &features, &err), &err);
    fitter_free(fitter);
    if (slices)
        *slices = count;
    return features;
}

void fit_run(struct fit *fit)
{
    if (fit->features)
        return;
    check_code(resolve(fit), &fit->err);
    fit->features = fit_again(fit, INFINITY, NULL, NULL);
    const struct samples *train = &fit->features->train;
    assert_true(train->rows <= fit->outline.train_rows);
    assert_true(train->n_dense + train->n_sparse <= fit->outline.inputs);
    for (size_t i = 0; i < train->rows * train->n_dense; i++)
        assert_true(isfinite(train->dense[i]));
}

void fit_expect_refusal(struct fit *fit, const char *field, const char *phrase)
{
    assert_int_not_equal(resolve(fit), ERR_NONE);
    assert_has_phrase(fit->err.message, phrase);
    assert_string_equal(fit->err.field, field);
    fit_free(fit);
}

void fit_set_linear(struct fit *fit, const float *weights, const float *biases)
{
    fit_run(fit);
    struct encoding *encoding = fit->features->encoding;
    struct network_shape shape = {.n_dense = encoding->n_dense,
                                  .n_sparse = encoding->n_sparse,
                                  .n_outputs = encoding_outputs(encoding)};
    const char *loss = encoding_classes(encoding) ? "cross_entropy" : "mse";
    struct network *network = NULL;
    check_code(variant_find(loss_variant, loss, "loss", &shape.loss, &fit->err), &fit->err);
    check_code(network_create(&shape, &network, &fit->err), &fit->err);
    network_set_layer(network, 0, weights, biases);
    check_code(model_create(encoding, &(struct members){1, {network}}, &fit->model, &fit->err),
               &fit->err);
    network_free(network);
}

struct metrics fit_train(struct fit *fit)
{
    fit_run(fit);
    struct notices repeated = {0};
    check_code(train_config_resolve(&fit->config, &fit->source, &repeated, &fit->err), &fit->err);
    notices_free(&repeated);
    struct trainer_setup setup = {&fit->config, fit->source, fit->features, .checkpoint = NULL};
    struct trainer *trainer = NULL;
    check_code(trainer_create(&setup, &trainer, &fit->err), &fit->err);
    struct slice slice = {0};
    while (!slice.report) {
        check_code(trainer_advance(trainer, 1, NULL, &slice, &fit->err), &fit->err);
        if (slice.kept) {
            model_release(fit->model);
            fit->model = model_retain(slice.kept);
        }
    }
    struct metrics metrics = slice.report->metrics;
    trainer_free(trainer);
    return metrics;
}

static const struct notice *find_notice(const struct notices *notices, const char *code,
                                        const char *column)
{
    for (size_t i = 0; i < notices->count; i++)
        if (strcmp(notices->items[i].code, code) == 0 &&
            (!column || strcmp(notices->items[i].column, column) == 0))
            return &notices->items[i];
    return NULL;
}

const struct notice *fit_notice(const struct fit *fit, const char *code, const char *column)
{
    const struct notice *notice = find_notice(&fit->notices, code, column);
    return notice ? notice : find_notice(&fit->features->notices, code, column);
}

void assert_inputs(const struct fit *fit, const char *names)
{
    const struct encoding *encoding = fit->features->encoding;
    struct bytes joined = {0};
    for (size_t i = 0; i < encoding->n_dense + encoding->n_sparse; i++) {
        bytes_printf(&joined, "%s", i ? "," : "");
        encoding_input_name(encoding, i, &joined);
    }
    assert_string_equal(joined.data, names);
    bytes_free(&joined);
}

static void assert_same_array(const void *a, const void *b, size_t size)
{
    assert_int_equal(a == NULL, b == NULL);
    if (a && b)
        assert_true(memcmp(a, b, size) == 0);
}

void assert_same_samples(const struct samples *a, const struct samples *b)
{
    assert_int_equal(a->rows, b->rows);
    assert_int_equal(a->n_dense, b->n_dense);
    assert_int_equal(a->n_sparse, b->n_sparse);
    assert_same_array(a->dense, b->dense, a->rows * a->n_dense * sizeof(float));
    assert_same_array(a->target, b->target, a->rows * sizeof(float));
    assert_same_array(a->weight, b->weight, a->rows * sizeof(float));
    assert_same_array(a->sparse_start, b->sparse_start, (a->rows + 1) * sizeof(size_t));
    size_t entries = a->sparse_start ? a->sparse_start[a->rows] : 0;
    assert_same_array(a->sparse_index, b->sparse_index, entries * sizeof(uint32_t));
    assert_same_array(a->sparse_value, b->sparse_value, entries * sizeof(float));
}

void assert_has_phrase(const char *text, const char *phrase)
{
    if (!strstr(text, phrase))
        fail_msg("\"%s\" is not in: %s", phrase, text);
}

void check_within(double actual, double expected, double tolerance, const char *file, int line)
{
    if (!(fabs(actual - expected) <= tolerance))
        fail_msg("%s:%d: %.17g is not within %g of %.17g", file, line, actual, tolerance, expected);
}

double noise_at(uint64_t column, size_t row)
{
    return random_unit(random_at(7, column), row);
}
