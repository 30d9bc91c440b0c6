/* A model that loads must predict, evaluate, describe itself and be saved again, or refuse to. */
#include "api/export_parts.h"
#include "api/prediction.h"
#include "tests/fuzz/stored.h"

#include <string.h>

static struct table *read_sample(struct read_hints hints)
{
    struct table *table;
    struct error err;
    table_read_memory(&(struct read_request){.hints = &hints}, sample_text, strlen(sample_text),
                      NULL, &table, &err);
    return table;
}

static void predict(const struct model *model, const char *accept, struct bytes *out)
{
    struct error err;
    struct prediction_options options;
    struct prediction *prediction = NULL;
    REQUIRE(!prediction_options_read(&(struct form){0}, accept, model, &options, &err));
    struct table *table = read_sample(prediction_hints(model, &options));
    bool done = !table || prediction_create("job", model, table, &options, &prediction, &err);
    while (!done && !prediction_next(prediction, NULL, out, &done, &err))
        continue;
    prediction_free(prediction);
    table_release(table);
    prediction_options_free(&options);
}

static void evaluate(const struct model *model, struct bytes *out)
{
    struct error err;
    struct prediction_options options;
    struct evaluator evaluator = {0};
    REQUIRE(!evaluation_options_read(&(struct form){0}, model, &options, &err));
    struct table *table = read_sample(evaluation_hints(model));
    if (table && !evaluation_start(model, table, &options, &evaluator, &err))
        while (!evaluator.done && !evaluation_next(&evaluator, NULL, out, &err))
            continue;
    evaluator_free(&evaluator);
    table_release(table);
    prediction_options_free(&options);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter) */
{
    (void)argc, (void)argv;
    for (size_t i = 0; i < SAMPLE_JOBS; i++) {
        struct error err;
        struct trainer *trainer;
        struct model *model = NULL;
        struct bytes file = {0};
        struct trainer_setup setup = {.config = &sample_job(i)->config,
                                      .source = sample_source(sample_job(i))};
        REQUIRE(!trainer_create(&setup, &trainer, &err) &&
                !sample_train(trainer, SIZE_MAX, &model));
        REQUIRE(!model_save(model, &file, &err));
        seed_write(file.data, file.size - CHECKSUM_BYTES);
        bytes_free(&file);
        model_release(model);
        trainer_free(trainer);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct error err;
    struct model *model;
    struct bytes file = with_checksum(data, size), out = {0};
    if (model_load(file.data, file.size, &model, &err)) {
        REQUIRE(err.code == ERR_DAMAGED);
    } else {
        REQUIRE(!model_save(model, &out, &err));
        predict(model, NULL, &out);
        predict(model, "text/csv", &out);
        evaluate(model, &out);
        export_json("job", model, &out, &err);
        out.size = 0;
        export_safetensors("job", model, &out, &err);
        model_release(model);
    }
    bytes_free(&file);
    bytes_free(&out);
    return 0;
}
