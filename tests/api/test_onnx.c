/* The shape of the file. `make test-exports` runs it in ONNX Runtime. */
#include "tests/support/fitting.h"

#include "api/export_parts.h"

#include <onnx.pb-c.h>
#include <string.h>

static Onnx__ModelProto *export_trained(struct fit *fit)
{
    struct bytes file = {0};
    fit->config.epochs = 1;
    fit_train(fit);
    /* Through its file, as a model is after a restart. */
    struct model *loaded;
    assert_int_equal(model_save(fit->model, &file, &fit->err), ERR_NONE);
    assert_int_equal(model_load(file.data, file.size, &loaded, &fit->err), ERR_NONE);
    file.size = 0;
    assert_int_equal(export_onnx("j", loaded, &file, &fit->err), ERR_NONE);
    Onnx__ModelProto *onnx = onnx__model_proto__unpack(NULL, file.size, (uint8_t *)file.data);
    assert_non_null(onnx);
    model_release(loaded);
    bytes_free(&file);
    fit_free(fit);
    return onnx;
}

static void define(struct vocabulary *defined, const char *name)
{
    assert_true(*name && vocabulary_find(defined, name) == NOT_FOUND);
    assert_true(vocabulary_add(defined, name));
}

/* Each name is defined once, and before it is used. */
static void assert_well_formed(const Onnx__GraphProto *graph)
{
    struct vocabulary defined = {0};
    for (size_t i = 0; i < graph->n_input; i++)
        define(&defined, graph->input[i]->name);
    for (size_t i = 0; i < graph->n_initializer; i++)
        define(&defined, graph->initializer[i]->name);
    for (size_t i = 0; i < graph->n_node; i++) {
        const Onnx__NodeProto *node = graph->node[i];
        for (size_t k = 0; k < node->n_input; k++)
            assert_int_not_equal(vocabulary_find(&defined, node->input[k]), NOT_FOUND);
        define(&defined, node->output[0]);
    }
    assert_int_equal(graph->n_output, 1);
    assert_int_not_equal(vocabulary_find(&defined, graph->output[0]->name), NOT_FOUND);
    vocabulary_free(&defined);
}

static void assert_declared(const Onnx__ValueInfoProto *info, const char *name, int type, int width)
{
    const Onnx__TypeProto__Tensor *declared = info->type->tensor_type;
    assert_string_equal(info->name, name);
    assert_int_equal(declared->elem_type, type);
    assert_int_equal(declared->shape->n_dim, 2);
    assert_string_equal(declared->shape->dim[0]->dim_param, "N");
    assert_int_equal(declared->shape->dim[1]->dim_value, width);
}

enum {
    FLOAT = ONNX__TENSOR_PROTO__DATA_TYPE__FLOAT,
    DOUBLE = ONNX__TENSOR_PROTO__DATA_TYPE__DOUBLE,
    STRING = ONNX__TENSOR_PROTO__DATA_TYPE__STRING,
};

static void each_used_column_is_an_input_with_every_activation(void **state)
{
    (void)state;
    for (size_t activation = 0; activation_variant(activation); activation++) {
        struct fit fit = fit_start("x,when,kind,same,y\n1,2020-01-03,u,0,a\n,2021-06-05,v,0,b\n"
                                   "4,2022-03-09,u,0,c\n2,2023-11-27,v,0,c\n",
                                   "y");
        fit.config.activation = activation;
        Onnx__ModelProto *onnx = export_trained(&fit);
        assert_well_formed(onnx->graph);
        assert_int_equal(onnx->graph->n_input, 3);
        assert_declared(onnx->graph->input[0], "kind", STRING, 1);
        assert_declared(onnx->graph->input[1], "when", DOUBLE, 1);
        assert_declared(onnx->graph->input[2], "x", DOUBLE, 1);
        assert_declared(onnx->graph->output[0], "probabilities", FLOAT, 3);
        assert_string_equal(onnx->metadata_props[2]->value, "[\"a\",\"b\",\"c\"]");
        onnx__model_proto__free_unpacked(onnx, NULL);
    }
}

static void members_and_their_embeddings_are_in_the_graph(void **state)
{
    (void)state;
    struct fit fit = fit_start("x,y\n1,0.5\n4,1.5\n2,2.5\n7,3\n5,1\n3,2\n", "y");
    fit.config.embedding = EMBEDDING_BOTH;
    fit.config.data.validation_folds = 3;
    Onnx__ModelProto *onnx = export_trained(&fit);
    assert_well_formed(onnx->graph);
    size_t waves = 0, members = 0;
    for (size_t i = 0; i < onnx->graph->n_node; i++) {
        const Onnx__NodeProto *node = onnx->graph->node[i];
        waves += strcmp(node->op_type, "Cos") == 0;
        members += strcmp(node->op_type, "Mean") == 0 ? node->n_input : 0;
    }
    assert_int_equal(waves, 3);
    assert_int_equal(members, 3);
    onnx__model_proto__free_unpacked(onnx, NULL);
}

static void libsvm_features_are_inputs_by_their_index(void **state)
{
    (void)state;
    struct fit fit = fit_start("1 2:1 7:3\n0 2:2\n1 2:5\n0 2:4\n", "label");
    Onnx__ModelProto *onnx = export_trained(&fit);
    assert_well_formed(onnx->graph);
    assert_int_equal(onnx->graph->n_input, 2);
    assert_declared(onnx->graph->input[0], "column_2", DOUBLE, 1);
    assert_declared(onnx->graph->input[1], "column_7", DOUBLE, 1);
    assert_declared(onnx->graph->output[0], "probabilities", FLOAT, 2);
    onnx__model_proto__free_unpacked(onnx, NULL);
}

static void the_output_gives_way_to_a_column_of_its_name(void **state)
{
    (void)state;
    struct fit fit = fit_start("predictions,y\n1,0.5\n4,1.5\n2,2.5\n", "y");
    Onnx__ModelProto *onnx = export_trained(&fit);
    assert_well_formed(onnx->graph);
    assert_declared(onnx->graph->output[0], "predictions_", DOUBLE, 1);
    onnx__model_proto__free_unpacked(onnx, NULL);
}

/* Of the graph's one category. */
static int64_t slot_of(const Onnx__GraphProto *graph, const char *text)
{
    const Onnx__NodeProto *node = graph->node[0];
    assert_string_equal(node->op_type, "LabelEncoder");
    const Onnx__AttributeProto *keys = node->attribute[0];
    for (size_t i = 0; i < keys->n_strings; i++)
        if (keys->strings[i].len == strlen(text) &&
            (!*text || memcmp(keys->strings[i].data, text, strlen(text)) == 0))
            return node->attribute[1]->ints[i];
    return node->attribute[2]->i;
}

static void every_spelling_in_training_finds_its_slot(void **state)
{
    (void)state;
    struct fit fit =
        fit_start("kind,y\nCaf\u00e9,1\nCaf\u00e9,0\n CAF\u00c9,1\nCafe\u0301\u00a0,0\n"
                  "Bar,1\n\"Bar \",0\nPub,1\nInn,0\n n/a ,1\n",
                  "y");
    fit.config.data.max_levels = 2;
    Onnx__ModelProto *onnx = export_trained(&fit);
    static const struct {
        const char *text;
        int slot;
    } expected[] = {{"Caf\u00e9", 0}, {" CAF\u00c9", 0}, {"Cafe\u0301\u00a0", 0},
                    {"Bar", 1},       {"Bar ", 1},       {"Pub", 2},
                    {"Inn", 2},       {" n/a ", 3},      {"", 3},
                    {"NA", 3},        {"nan", 3},        {"Diner", 4}};
    for (size_t i = 0; i < COUNT(expected); i++)
        assert_int_equal(slot_of(onnx->graph, expected[i].text), expected[i].slot);
    onnx__model_proto__free_unpacked(onnx, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_used_column_is_an_input_with_every_activation),
        cmocka_unit_test(members_and_their_embeddings_are_in_the_graph),
        cmocka_unit_test(libsvm_features_are_inputs_by_their_index),
        cmocka_unit_test(the_output_gives_way_to_a_column_of_its_name),
        cmocka_unit_test(every_spelling_in_training_finds_its_slot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
