#include "tests/support/curve.h"

#include "core/descent.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static void require(enum error_code code, const struct error *err)
{
    if (code)
        fail_msg("%s", err->message);
}

static size_t row_named(variant_table *table, const char *name)
{
    struct error err;
    size_t index = 0;
    require(variant_find(table, name, NULL, &index, &err), &err);
    return index;
}

static size_t read_integers(char *text, uint32_t *out)
{
    size_t count = 0;
    while (text)
        out[count++] = strtoul(strsep(&text, ","), NULL, 10);
    return count;
}

static void set_param(struct settings *settings, const struct variant *variant, const char *name,
                      char *text)
{
    size_t i = 0;
    while (strcmp(variant->params[i].name, name) != 0)
        assert_true(++i < variant->n_params);
    const struct param *param = &variant->params[i];
    if (param->kind == PARAM_LIST) {
        settings->n_list = read_integers(text, settings->list);
    } else if (param->kind == PARAM_CHOICE) {
        size_t choice = 0;
        while (strcmp(param->choices[choice], text) != 0)
            assert_non_null(param->choices[++choice]);
        settings->values[i] = (double)choice;
    } else {
        settings->values[i] =
            param->kind == PARAM_BOOLEAN ? strcmp(text, "true") == 0 : strtod(text, NULL);
    }
}

static void set_names(struct names *names, char *text)
{
    assert_null(names->items);
    names->items = calloc(strlen(text), sizeof *names->items);
    assert_non_null(names->items);
    while (text)
        names->items[names->count++] = strdup(strsep(&text, ","));
}

static void set_field(struct train_config *config, char *key, char *text)
{
    const char *name = strsep(&key, ".");
    bool optimizer = strcmp(name, "optimizer") == 0;
    if (optimizer || strcmp(name, "schedule") == 0) {
        variant_table *table = optimizer ? optimizer_variant : schedule_variant;
        struct settings *settings = optimizer ? &config->optimizer : &config->schedule;
        if (key)
            set_param(settings, table(settings->index), key, text);
        else
            *settings = settings_default(table, row_named(table, text));
    } else if (strcmp(name, "target") == 0) {
        config->data.target = strdup(text);
    } else if (strcmp(name, "weight") == 0) {
        config->data.weight = strdup(text);
    } else if (strcmp(name, "features") == 0) {
        set_names(&config->data.features, text);
    } else if (strcmp(name, "task") == 0) {
        config->data.task = strcmp(text, "regression") == 0 ? TASK_REGRESSION : TASK_CLASSIFICATION;
    } else if (strcmp(name, "class_weight") == 0) {
        config->data.balance_classes = strcmp(text, "balanced") == 0;
    } else if (strcmp(name, "model") == 0) {
        config->model = strcmp(text, "linear") == 0 ? MODEL_LINEAR : MODEL_MLP;
    } else if (strcmp(name, "hidden") == 0) {
        config->n_hidden = read_integers(text, config->hidden);
    } else if (strcmp(name, "activation") == 0) {
        config->activation = row_named(activation_variant, text);
    } else if (strcmp(name, "loss") == 0) {
        config->loss = row_named(loss_variant, text);
    } else if (strcmp(name, "epochs") == 0) {
        config->epochs = strtoull(text, NULL, 10);
    } else if (strcmp(name, "batch_size") == 0) {
        config->batch_size = strcmp(text, "full") == 0 ? BATCH_FULL : strtoull(text, NULL, 10);
    } else if (strcmp(name, "shuffle") == 0) {
        config->shuffle = strcmp(text, "true") == 0;
    } else if (strcmp(name, "clip_norm") == 0) {
        config->clip_norm = strtod(text, NULL);
    } else if (strcmp(name, "average") == 0) {
        config->average = strtod(text, NULL);
    } else if (strcmp(name, "log_every") == 0) {
        config->log_every = strtoull(text, NULL, 10);
    } else {
        fail_msg("no field is called %s", name);
    }
}

static struct train_config read_job(const char *job)
{
    struct train_config config = train_config_default();
    config.shuffle = false;
    config.keep = KEEP_LAST;
    config.data.scale = SCALE_NONE;
    config.data.validation_fraction = 0;
    char *words = strdup(job);
    assert_non_null(words);
    for (char *rest = words; rest;) {
        char *text = strsep(&rest, " ");
        char *key = strsep(&text, "=");
        assert_non_null(text);
        set_field(&config, key, text);
    }
    free(words);
    return config;
}

static void append(struct train_event **events, size_t *count, const struct train_event *event)
{
    *events = reallocarray(*events, *count + 1, sizeof *event);
    assert_non_null(*events);
    (*events)[(*count)++] = *event;
}

static struct curve run(const struct trainer_setup *setup)
{
    struct error err;
    struct trainer *trainer;
    require(trainer_create(setup, &trainer, &err), &err);
    struct curve curve = {0};
    struct slice slice;
    do {
        require(trainer_advance(trainer, 1, NULL, &slice, &err), &err);
        for (size_t i = 0; i < slice.n_events; i++) {
            if (slice.events[i].type == TRAIN_EVENT_EPOCH)
                append(&curve.epochs, &curve.n_epochs, &slice.events[i]);
            if (slice.events[i].type == TRAIN_EVENT_STEP)
                append(&curve.steps, &curve.n_steps, &slice.events[i]);
        }
        if (slice.kept) {
            if (curve.model)
                model_release(curve.model);
            curve.model = model_retain(slice.kept);
        }
    } while (!slice.report);
    trainer_free(trainer);
    assert_non_null(curve.model);
    return curve;
}

static void fill_layers(struct network *network, const struct curve_start *start)
{
    const double *next = start->weights;
    for (size_t layer = 0; layer <= network_shape(network)->n_hidden; layer++) {
        size_t inputs = network_layer_inputs(network, layer);
        size_t outputs = network_layer_outputs(network, layer);
        size_t given = layer ? inputs : start->n_numbers;
        assert_true(given <= inputs);
        assert_true(next - start->weights + outputs * (given + 1) <= start->n_weights);
        float *weight = calloc(outputs * (inputs + 1), sizeof *weight);
        assert_non_null(weight);
        float *bias = weight + outputs * inputs;
        for (size_t i = 0; i < outputs * given; i++)
            weight[i / given * inputs + i % given] = (float)*next++;
        for (size_t i = 0; i < outputs; i++)
            bias[i] = (float)*next++;
        network_set_layer(network, layer, weight, bias);
        free(weight);
    }
}

/* A job of no epochs shows which shape the data gives the network. */
static struct network *starting_network(struct trainer_setup setup, const struct curve_start *start)
{
    struct train_config config = *setup.config;
    config.epochs = 0;
    setup.config = &config;
    struct curve untrained = run(&setup);
    struct error err;
    struct network *network;
    require(network_create(network_shape(model_network(untrained.model)), &network, &err), &err);
    curve_free(&untrained);
    fill_layers(network, start);
    return network;
}

struct curve curve_train(struct table *table, const struct curve_start *start, const char *format,
                         ...)
{
    char job[512];
    va_list args;
    va_start(args, format);
    text_vformat(job, sizeof job, format, args);
    va_end(args);

    struct train_config config = read_job(job);
    struct trainer_setup setup = {.config = &config, .source.table = table};
    struct notices notices = {0};
    struct error err;
    require(train_config_resolve(&config, &setup.source, &notices, &err), &err);
    notices_free(&notices);

    struct network *network = start ? starting_network(setup, start) : NULL;
    setup.start = network;
    struct curve curve = run(&setup);
    if (network)
        network_free(network);
    train_config_free(&config);
    return curve;
}

void curve_free(struct curve *curve)
{
    free(curve->epochs);
    free(curve->steps);
    model_release(curve->model);
}
