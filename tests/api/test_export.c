#include "tests/support/fitting.h"

#include "api/export.h"
#include "api/json.h"

static enum error_code format_named(const char *name, const struct export_format **format,
                                    struct error *err)
{
    struct form query = {0};
    assert_int_equal(form_add(&query, "format", name, strlen(name), err), ERR_NONE);
    enum error_code code = export_format_read(&query, format, err);
    form_free(&query);
    return code;
}

static struct bytes export_as(struct fit *fit, const char *name)
{
    const struct export_format *format;
    struct bytes file = {0};
    assert_int_equal(format_named(name, &format, &fit->err), ERR_NONE);
    assert_string_equal(format->name, name);
    assert_int_equal(format->write("j", fit->model, &file, &fit->err), ERR_NONE);
    return file;
}

static json_t *describe(struct fit *fit)
{
    struct bytes file = export_as(fit, "json");
    json_t *json = json_loadb(file.data, file.size, JSON_REJECT_DUPLICATES, NULL);
    assert_non_null(json);
    bytes_free(&file);
    return json;
}

static void assert_json(const json_t *json, const char *expected)
{
    char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
    assert_non_null(text);
    assert_string_equal(text, expected);
    free(text);
}

static double number_at(const json_t *object, const char *key)
{
    assert_true(json_is_number(json_object_get(object, key)));
    return json_number_value(json_object_get(object, key));
}

static void a_linear_model_shows_its_coefficients_in_the_datas_units(void **state)
{
    (void)state;
    struct bytes text = {0};
    bytes_printf(&text, "grams,kind,metres,price\n");
    for (size_t row = 0; row < 200; row++) {
        double grams = 5000 + 900 * noise_at(0, row);
        double metres = noise_at(1, row) / 100;
        bytes_printf(&text, "%.9f,%s,%.9f,%.9f\n", grams, row % 3 ? "plain" : "gilt", metres,
                     70 + 0.25 * grams - 4000 * metres + (row % 3 ? 0 : 30));
    }
    struct fit fit = fit_start_built(&text, "price");
    fit.config.model = MODEL_LINEAR;
    fit.config.epochs = 3000;
    fit_train(&fit);
    json_t *json = describe(&fit);
    const json_t *coefficients = json_object_get(json, "coefficients");
    double plain = number_at(coefficients, "kind=plain");
    assert_within(number_at(coefficients, "grams"), 0.25, 1e-3);
    assert_within(number_at(coefficients, "metres"), -4000, 20);
    assert_within(number_at(coefficients, "kind=gilt") - plain, 30, 0.2);
    assert_within(number_at(json, "intercept") + plain, 70, 3);
    assert_json(json_array_get(json_object_get(json, "columns"), 1),
                "{\"name\":\"kind\",\"type\":\"category\",\"levels\":[\"plain\",\"gilt\"],"
                "\"pooled_levels\":0}");
    assert_within(number_at(json_array_get(json_object_get(json, "columns"), 2), "mean"), 0.005,
                  1e-3);
    json_decref(json);
    fit_free(&fit);
}

static void a_robust_linear_model_does_not_claim_coefficients_in_the_datas_units(void **state)
{
    (void)state;
    /* The median is 3 and the interquartile range 4; the target's mean is 4, its deviation 2. */
    struct fit fit = fit_start("x,y\n1,2\n5,6\n1,6\n5,2\n", "y");
    fit.config.data.scale = SCALE_ROBUST;
    fit.config.data.task = TASK_REGRESSION;
    fit_set_linear(&fit, (float[]){5}, (float[]){1});
    json_t *json = describe(&fit);
    assert_null(json_object_get(json, "coefficients"));
    assert_json(json_object_get(json, "squashed"), "{\"x\":{\"centre\":3,\"factor\":0.25}}");
    assert_within(number_at(json_object_get(json, "scaled_coefficients"), "x"), 10, 0);
    assert_within(number_at(json, "scaled_intercept"), 6, 0);
    json_decref(json);
    fit_free(&fit);
}

static void many_classes_have_a_coefficient_each(void **state)
{
    (void)state;
    /* The mean is 3 and the deviation 2. */
    struct fit fit = fit_start("x,y\n1,a\n5,b\n1,c\n5,c\n", "y");
    fit_set_linear(&fit, (float[]){2, 4, -6}, (float[]){1, 0, 0});
    json_t *json = describe(&fit);
    assert_json(json_object_get(json, "classes"), "[\"a\",\"b\",\"c\"]");
    assert_json(json_object_get(json, "coefficients"), "{\"x\":[1,2,-3]}");
    assert_json(json_object_get(json, "intercept"), "[-2,-6,9]");
    json_decref(json);
    fit_free(&fit);
}

/* Returns the end of the tensor, which must start at `offset`. */
static size_t check_tensor(const json_t *header, size_t layer, const char *kind, const char *shape,
                           const char *data, size_t offset, const float *expected)
{
    char name[32];
    text_format(name, sizeof name, "layers.%zu.%s", layer, kind);
    const json_t *tensor = json_object_get(header, name);
    const json_t *offsets = json_object_get(tensor, "data_offsets");
    size_t end = (size_t)json_integer_value(json_array_get(offsets, 1));
    assert_json(json_object_get(tensor, "dtype"), "\"F32\"");
    assert_json(json_object_get(tensor, "shape"), shape);
    assert_int_equal(json_integer_value(json_array_get(offsets, 0)), offset);
    assert_memory_equal(data + offset, expected, end - offset);
    return end;
}

static void safetensors_holds_each_layer_as_outputs_by_inputs(void **state)
{
    (void)state;
    static const char *const shapes[][2] = {{"[5,3]", "[5]"}, {"[2,5]", "[2]"}, {"[1,2]", "[1]"}};
    struct fit fit = fit_start("\"a \"\"b\"\"\",c,y\n1,u,no\n5,v,yes\n1,u,no\n5,u,no\n", "y");
    fit.config.hidden[0] = 5;
    fit.config.hidden[1] = 2;
    fit_train(&fit);
    struct bytes file = export_as(&fit, "safetensors");
    struct bytes_reader in = {.at = file.data, .left = file.size};
    uint64_t size = bytes_get_u64(&in);
    json_t *header = json_loadb(bytes_take(&in, size, 1), size, 0, NULL);
    const json_t *metadata = json_object_get(header, "__metadata__");
    assert_int_equal(size % 8, 0);
    assert_string_equal(json_string_value(json_object_get(metadata, "inputs")),
                        "[\"a \\\"b\\\"\",\"c=u\",\"c=v\"]");
    assert_json(json_object_get(metadata, "input_centres"), "\"[3,0,0]\"");
    assert_json(json_object_get(metadata, "input_factors"), "\"[0.5,1,1]\"");
    size_t offset = 0;
    for (size_t layer = 0; layer < COUNT(shapes); layer++) {
        float weights[15];
        float biases[5];
        network_get_layer(model_network(fit.model), layer, weights, biases);
        offset = check_tensor(header, layer, "weight", shapes[layer][0], in.at, offset, weights);
        offset = check_tensor(header, layer, "bias", shapes[layer][1], in.at, offset, biases);
    }
    assert_int_equal(offset, in.left);

    json_t *json = describe(&fit);
    assert_json(json_object_get(json, "model"),
                "{\"name\":\"mlp\",\"hidden\":[5,2],\"activation\":\"relu\"}");
    assert_within(number_at(json, "parameters"), (double)offset / sizeof(float), 0);
    json_decref(json);
    json_decref(header);
    bytes_free(&file);
    fit_free(&fit);
}

static struct fit fit_in_folds(enum embedding embedding)
{
    struct fit fit = fit_start("x,c,y\n1,u,0.5\n4,v,1.5\n2,u,2.5\n7,v,3\n5,u,1\n3,u,2\n", "y");
    fit.config.model = MODEL_LINEAR;
    fit.config.embedding = embedding;
    fit.config.data.scale = SCALE_NONE;
    fit.config.data.validation_folds = 2;
    fit_train(&fit);
    return fit;
}

static void members_have_a_prefix_and_embeddings_tensors_of_their_own(void **state)
{
    (void)state;
    struct fit fit = fit_in_folds(EMBEDDING_PERIODIC);
    struct bytes file = export_as(&fit, "safetensors");
    struct bytes_reader in = {.at = file.data, .left = file.size};
    uint64_t size = bytes_get_u64(&in);
    json_t *header = json_loadb(bytes_take(&in, size, 1), size, JSON_REJECT_DUPLICATES, NULL);
    assert_int_equal(json_object_size(header), 1 + 2 * 5);
    assert_json(json_object_get(json_object_get(header, "members.0.layers.0.weight"), "shape"),
                "[1,7]");
    const json_t *offsets =
        json_object_get(json_object_get(header, "members.1.embedding.phases"), "data_offsets");
    assert_memory_equal(in.at + json_integer_value(json_array_get(offsets, 0)),
                        network_embedding(model_members(fit.model)->networks[1], 0).phases,
                        fit.config.frequencies * sizeof(float));

    json_t *json = describe(&fit);
    assert_json(json_object_get(json, "inputs"),
                "[\"x\",\"x:periodic_0\",\"x:periodic_1\",\"x:periodic_2\",\"x:periodic_3\","
                "\"c=u\",\"c=v\"]");
    assert_within(number_at(json, "members"), 2, 0);
    assert_within(number_at(json, "parameters"), (double)in.left / sizeof(float), 0);
    assert_null(json_object_get(json, "coefficients"));
    json_decref(json);
    json_decref(header);
    bytes_free(&file);
    fit_free(&fit);
}

static void coefficients_are_the_mean_of_the_members(void **state)
{
    (void)state;
    struct fit fit = fit_in_folds(EMBEDDING_NONE);
    float weights[2][3], bias;
    for (size_t k = 0; k < COUNT(weights); k++)
        network_get_layer(model_members(fit.model)->networks[k], 0, weights[k], &bias);
    assert_true(fabsf(weights[0][0] - weights[1][0]) > 1e-4);
    json_t *json = describe(&fit);
    assert_within(number_at(json_object_get(json, "coefficients"), "x"),
                  (weights[0][0] + weights[1][0]) / 2, 1e-6);
    json_decref(json);
    fit_free(&fit);
}

static void an_unknown_format_is_refused_with_the_choices(void **state)
{
    (void)state;
    const struct export_format *format;
    struct error err;
    assert_int_not_equal(format_named("pickle", &format, &err), ERR_NONE);
    assert_has_phrase(err.message, "safetensors");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_linear_model_shows_its_coefficients_in_the_datas_units),
        cmocka_unit_test(a_robust_linear_model_does_not_claim_coefficients_in_the_datas_units),
        cmocka_unit_test(many_classes_have_a_coefficient_each),
        cmocka_unit_test(safetensors_holds_each_layer_as_outputs_by_inputs),
        cmocka_unit_test(members_have_a_prefix_and_embeddings_tensors_of_their_own),
        cmocka_unit_test(coefficients_are_the_mean_of_the_members),
        cmocka_unit_test(an_unknown_format_is_refused_with_the_choices),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
