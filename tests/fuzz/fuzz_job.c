/*
 * Reads each input as a job, as one that continues another, and as a sweep: from JSON if it starts
 * with a brace, or else from a form of name=value lines. Whatever is accepted must read back from
 * its own config as the same job, and that job must train.
 */
#include "api/continuation.h"
#include "api/sweep_request.h"
#include "tests/fuzz/samples.h"

#include <string.h>

enum { MAX_TRAINED_BYTES = 4 << 20, TRAINED_PIECES = 24 };

static bool is_refusal(enum error_code code, const struct error *err)
{
    REQUIRE(!code || (code == err->code && code != ERR_NO_MEMORY && *err->message));
    return code != ERR_NONE;
}

static enum error_code resolve(void *context, struct job_request *request, struct error *err)
{
    (void)context;
    struct notices notices = {0};
    struct feature_source source = sample_source(request);
    enum error_code code = train_config_resolve(&request->config, &source, &notices, err);
    notices_free(&notices);
    return code;
}

static void train_a_little(const struct job_request *request)
{
    struct error err;
    struct trainer *trainer;
    struct trainer_setup setup = {.config = &request->config, .source = sample_source(request)};
    if (is_refusal(trainer_create(&setup, &trainer, &err), &err))
        return;
    REQUIRE(sample_train(trainer, TRAINED_PIECES, NULL) != ERR_NO_MEMORY);
    trainer_free(trainer);
}

static void check_job(struct job_request *request)
{
    struct error err;
    struct job_request stored;
    if (!is_refusal(resolve(NULL, request, &err), &err)) {
        json_t *config = job_request_json(request);
        require(!job_request_from_json(config, &stored, &err), err.message);
        json_t *again = job_request_json(&stored);
        REQUIRE(json_equal(config, again));
        if (request->from)
            is_refusal(continuation_check(sample_job(1), request, &err), &err);
        else if (request->config.outline.trainer_bytes <= MAX_TRAINED_BYTES)
            train_a_little(&stored);
        json_decref(config);
        json_decref(again);
        job_request_free(&stored);
    }
    job_request_free(request);
}

static void check_sweep(struct sweep_request *sweep)
{
    struct error err;
    struct sweep_request stored;
    if (!is_refusal(sweep_request_resolve(sweep, (struct job_resolver){resolve, NULL}, &err),
                    &err)) {
        json_t *config = sweep_request_json(sweep);
        require(!sweep_request_from_json(config, &stored, &err), err.message);
        json_decref(config);
        sweep_request_free(&stored);
    }
    sweep_request_free(sweep);
}

static json_t *inherited;

static void read_json(const uint8_t *data, size_t size)
{
    struct error err;
    struct job_request request;
    struct sweep_request sweep;
    json_t *json;
    if (is_refusal(json_read(data, size, &json, &err), &err))
        return;
    const json_t *defaults = json_object_get(json, "from") ? inherited : NULL;
    if (!is_refusal(job_request_inherit_json(defaults, json, &request, &err), &err))
        check_job(&request);
    if (!is_refusal(sweep_request_from_json(json, &sweep, &err), &err))
        check_sweep(&sweep);
    json_decref(json);
}

static void read_form(const uint8_t *data, size_t size)
{
    struct error err;
    struct form form = {0};
    struct job_request request;
    struct sweep_request sweep;
    char *text = strndup((const char *)data, size);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, "=");
        if (line)
            is_refusal(form_add(&form, name, line, strlen(line), &err), &err);
    }
    const struct table *table = sample_source(sample_job(1)).table;
    const json_t *defaults = form_get(&form, "from") ? inherited : NULL;
    if (job_form_is_sweep(&form)) {
        if (!is_refusal(sweep_request_from_job_form(&form, "d", table, &sweep, &err), &err))
            check_sweep(&sweep);
    } else if (!is_refusal(job_request_inherit_form(defaults, &form, "d", table, &request, &err),
                           &err)) {
        check_job(&request);
    }
    form_free(&form);
    free(text);
}

int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter) */
{
    static const char *const seeds[] = {
        "target=y\nmodel.hidden=4,4\noptimizer=adam\noptimizer.lr=1e-3\nignore=w,day\nepochs=2",
        "target=label\nschedule=step\nvalidation.group=kind\nbatch_size=full\nname=one",
        "target=y\npreset=recipe\nepochs=1\nvalidation.time=day\nloss=huber\nseed=3",
        "target=y\nmodel=linear\ncompare=sgd,adam",
        "from=best\nepochs=2\nschedule=cosine",
        "{\"from\":\"best\",\"optimizer\":{\"lr\":0.1},\"early_stopping\":null}",
        ("{\"job\":{\"dataset\":\"d\",\"target\":\"y\",\"model\":\"mlp\"},\"search\":\"tpe\","
         "\"trials\":4,\"space\":{\"optimizer.name\":[\"nag\",\"adam\"],"
         "\"optimizer.lr\":{\"log\":[1e-4,0.1]},\"model.dropout\":{\"uniform\":[0,0.3]}}}"),
    };
    (void)argc, (void)argv;
    inherited = continuation_defaults(&(struct job_view){.id = "best", .request = sample_job(1)});
    for (size_t i = 0; i < COUNT(seeds); i++)
        seed_write(seeds[i], strlen(seeds[i]));
    for (size_t i = 0; i < SAMPLE_JOBS; i++) {
        struct bytes text = {0};
        json_t *config = job_request_json(sample_job(i));
        json_write(&text, config);
        seed_write(text.data, text.size);
        seed_write(sample_job_text(i), strlen(sample_job_text(i)));
        json_decref(config);
        bytes_free(&text);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    (size && data[0] == '{' ? read_json : read_form)(data, size);
    return 0;
}
