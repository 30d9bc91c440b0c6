#include "api/job_fields.h"
#include "tests/support/expect.h"
#include "tests/support/forms.h"
#include "tests/support/schema.h"

static const json_t *job_of(const char *fields)
{
    return parse(quoted("{'dataset':'d','target':'y'%s%s}", *fields ? "," : "", fields));
}

static const json_t *written_back(struct job_request *request)
{
    const json_t *config = keep_json(job_request_json(request));
    job_request_free(request);
    assert_schema(schema_named("JobConfig"), config);
    return config;
}

static const json_t *config_of_json(const json_t *json)
{
    struct job_request request;
    struct error err;
    if (job_request_from_json(json, &request, &err))
        fail_msg("%s", err.message);
    return written_back(&request);
}

static const json_t *config_of(const char *fields)
{
    return config_of_json(job_of(fields));
}

static const json_t *config_of_form(const char *const *parts, const struct table *table)
{
    struct job_request request;
    struct error err;
    if (job_request_from_form(form_of(parts), "d", table, &request, &err))
        fail_msg("%s", err.message);
    return written_back(&request);
}

static void every_default_is_filled_in(void **state)
{
    (void)state;
    const json_t *config = config_of("'model':'mlp'");
    assert_json(config, "model",
                "{'name':'mlp','hidden':[64,64],'activation':'relu','dropout':0,'init':'auto',"
                "'input_scale':false,'embedding':'none'}");
    assert_json(config, "optimizer.name", "'adam'");
    assert_json(config, "optimizer.lr", "0.001");
    assert_json(config, "schedule", "{'name':'constant','warmup':0}");
    assert_json(config, "epochs", "100");
    assert_json(config, "batch_size", "64");
    assert_json(config, "validation", "0.2");
    assert_json(config, "early_stopping", "null");
    assert_json(config, "clip_norm", "null");
    assert_json(config, "preset", "'textbook'");
}

static void the_preset_follows_from_what_is_named(void **state)
{
    (void)state;
    static const char *const textbook[] = {"'model':{'dropout':0}", "'optimizer':'adamw'",
                                           "'schedule':{'warmup':1}", "'batch_size':64",
                                           "'preset':'textbook'"};
    for (size_t i = 0; i < COUNT(textbook); i++)
        assert_json(config_of(textbook[i]), "preset", "'textbook'");
    assert_json(config_of("'epochs':3,'validation':0.1,'model':null"), "preset", "'recipe'");
    const json_t *config = config_of("'preset':'recipe','optimizer':'muon','scale':'none'");
    assert_json(config, "optimizer.adjust_lr_fn", "'match_rms_adamw'");
    assert_json(config, "model.init", "'zero_last'");
    assert_json(config, "scale", "'none'");
    assert_json(config_of("'preset':'recipe','optimizer':'adam'"), "optimizer.beta2", "0.999");
}

static void null_and_an_empty_group_ask_for_the_default(void **state)
{
    (void)state;
    assert_same_json(config_of("'model':null,'optimizer':{},'epochs':null,'early_stopping':null,"
                               "'schedule':{'warmup':null},'features':null"),
                     config_of(""));
}

static void each_field_comes_back_as_it_was_given(void **state)
{
    (void)state;
    static const char *const members[] = {
        "'name':'a \\'b\\' é'",
        "'features':['a,b','c']",
        "'ignore':['d']",
        "'weight':'w'",
        "'task':'regression'",
        "'positive':'yes'",
        "'class_weight':'balanced'",
        "'scale':'none'",
        "'max_levels':7",
        "'validation':0",
        "'validation':{'dataset':'v'}",
        "'validation':{'fraction':0.3,'folds':null,'time':'t','group':null,'dataset':null}",
        "'validation':{'folds':3,'group':'g','dataset':null}",
        "'refit':true",
        "'average':0.99",
        "'scale':'robust'",
        ("'model':{'name':'linear','init':'zeros','input_scale':true,'embedding':'piecewise',"
         "'embedding_size':8,'bins':5}"),
        ("'model':{'name':'linear','init':'zero_last','input_scale':false,'embedding':'periodic',"
         "'embedding_size':4,'frequencies':3,'frequency_scale':2}"),
        ("'model':{'name':'mlp','hidden':[3,2,1],'activation':'gelu','dropout':0.1,'init':'auto',"
         "'input_scale':false,'embedding':'none'}"),
        "'loss':'huber'",
        "'epochs':0",
        "'batch_size':'full'",
        "'shuffle':false",
        "'seed':9007199254740991",
        "'clip_norm':0.30000000000000004",
        "'precision':'bf16'",
        "'early_stopping':{'patience':3,'min_delta':0.01}",
        "'keep':'last'",
        "'max_seconds':1.5",
        "'max_steps':1000000",
        "'log_every':2",
    };
    for (size_t i = 0; i < COUNT(members); i++) {
        assert_schema(schema_named("JobRequest"), job_of(members[i]));
        const json_t *config = config_of(members[i]);
        assert_contains(dump(config), quoted("%s", members[i]));
        assert_same_json(config_of_json(parse(dump(config))), config);
    }
}

static void each_variant_reads_back_to_the_same_settings(void **state)
{
    (void)state;
    for (size_t i = 0; optimizer_variant(i); i++) {
        for (size_t j = 0; schedule_variant(j); j++) {
            const json_t *config =
                config_of(format("'optimizer':'%s','schedule':'%s'", optimizer_variant(i)->name,
                                 schedule_variant(j)->name));
            assert_int_equal(json_object_size(at(config, "optimizer")),
                             1 + optimizer_variant(i)->n_params);
            struct job_request request;
            assert_int_equal(
                job_request_from_json(parse(dump(config)), &request, &(struct error){0}), ERR_NONE);
            struct settings optimizer = settings_default(optimizer_variant, i);
            struct settings schedule = settings_default(schedule_variant, j);
            assert_memory_equal(&request.config.optimizer, &optimizer, sizeof optimizer);
            assert_memory_equal(&request.config.schedule, &schedule, sizeof schedule);
            job_request_free(&request);
        }
    }
}

static void any_spelling_of_a_number_or_a_label_is_taken(void **state)
{
    (void)state;
    assert_json(config_of("'epochs':10.0"), "epochs", "10");
    assert_json(config_of("'epochs':1e3"), "epochs", "1000");
    assert_json(config_of("'optimizer':{'lr':1}"), "optimizer.lr", "1");
    assert_json(config_of("'optimizer.lr':0.5,'optimizer':'sgd'"), "optimizer.lr", "0.5");
    assert_json(config_of("'positive':1.0"), "positive", "'1'");
    assert_json(config_of("'positive':true"), "positive", "'true'");
}

struct refusal {
    const char *given;
    enum error_code code;
    const char *field, *mention;
};

static const struct refusal json_refusals[] = {
    {"'optimizer':'adma'", ERR_UNKNOWN_NAME, "optimizer", "mean 'adam'"},
    {"'model':{'activation':'rleu'}", ERR_UNKNOWN_NAME, "model.activation", "mean 'relu'"},
    {"'keep':'lsat'", ERR_UNKNOWN_NAME, "keep", "mean 'last'"},
    {"'learning_rate':0.1", ERR_UNKNOWN_FIELD, "learning_rate", "'optimizer.lr'"},
    {"'retry':true", ERR_UNKNOWN_FIELD, "retry", "the nearest valid one is 'refit'."},
    {"'epoch':3", ERR_UNKNOWN_FIELD, "epoch", "did you mean 'epochs'?"},
    {"'validation':{'holds':3}", ERR_UNKNOWN_FIELD, "validation.holds", "mean 'validation.folds'"},
    {"'lr':0.1", ERR_UNKNOWN_FIELD, "lr", "'optimizer.lr'"},
    {"'hidden':[4]", ERR_UNKNOWN_FIELD, "hidden", "'model.hidden'"},
    {"'epoch':null", ERR_UNKNOWN_FIELD, "epoch", "'epochs'"},
    {"'optimiser':{}", ERR_UNKNOWN_FIELD, "optimiser", "'optimizer'"},
    {"'optimizer':{'name':'nag','momentum':0.9}", ERR_UNKNOWN_FIELD, "optimizer.momentum",
     "'optimizer.beta'"},
    {"'optimizer':{'beta1':0.9,'name':'sgd'}", ERR_UNKNOWN_FIELD, "optimizer.beta1",
     "takes name, lr"},
    {"'validation':{'splits':5}", ERR_UNKNOWN_FIELD, "validation.splits", "takes fraction"},
    {"'validation':{'folds':5,'fraction':0.1}", ERR_INVALID, "validation.fraction", "without"},
    {"'validation':{'folds':1}", ERR_OUT_OF_RANGE, "validation.folds", "from 2 to 32"},
    {"'model':{'bins':8}", ERR_INVALID, "model.bins", "piecewise"},
    {"'device':'cuda'", ERR_UNKNOWN_FIELD, "device", "unknown"},
    {"'preset':'tuned'", ERR_UNKNOWN_NAME, "preset", "textbook"},
    {"'optimizer':{'beta1':1}", ERR_OUT_OF_RANGE, "optimizer.beta1", "below 1"},
    {"'optimizer':{'beta1':0.99999999}", ERR_OUT_OF_RANGE, "optimizer.beta1", "below 1"},
    {"'optimizer':{'lr':-1}", ERR_OUT_OF_RANGE, "optimizer.lr", "above 0"},
    {"'model':{'hidden':[1099511627776]}", ERR_OUT_OF_RANGE, "model.hidden", "65536"},
    {"'model':{'hidden':[]}", ERR_OUT_OF_RANGE, "model.hidden", "1 to 32"},
    {"'seed':9007199254740993", ERR_OUT_OF_RANGE, "seed", "2^53"},
    {"'batch_size':0", ERR_OUT_OF_RANGE, "batch_size", "from 1"},
    {"'validation':1", ERR_OUT_OF_RANGE, "validation", "below 1"},
    {"'epochs':1.5", ERR_WRONG_TYPE, "epochs", "whole"},
    {"'epochs':'10'", ERR_WRONG_TYPE, "epochs", "got '10'"},
    {"'epochs':{}", ERR_WRONG_TYPE, "epochs", "got {}"},
    {"'batch_size':'all'", ERR_WRONG_TYPE, "batch_size", "or 'full'"},
    {"'shuffle':1", ERR_WRONG_TYPE, "shuffle", "true or false"},
    {"'features':['a',null]", ERR_WRONG_TYPE, "features", "got null"},
    {"'weight':''", ERR_WRONG_TYPE, "weight", "a name"},
    {"'features':[]", ERR_INVALID, "features", "no column"},
    {"'model':{'name':'linear','hidden':[4]}", ERR_INVALID, "model.hidden", "'mlp'"},
    {"'validation':{'dataset':'v','fraction':0.1}", ERR_INVALID, "validation.fraction", "without"},
    {"'early_stopping':{'min_delta':0.1}", ERR_INVALID, "early_stopping.min_delta", "patience"},
    {"'early_stopping':{}", ERR_MISSING_FIELD, "early_stopping.patience", "patience"},
    {"'optimizer':{'lr':1},'optimizer.lr':2", ERR_INVALID, "optimizer.lr", "twice"},
};

static const struct refusal form_refusals[] = {
    {"epochs=ten", ERR_WRONG_TYPE, "epochs", "got 'ten'"},
    {"optimizer.lr=nan", ERR_WRONG_TYPE, "optimizer.lr", "got 'nan'"},
    {"optimizer.lr=0,1", ERR_WRONG_TYPE, "optimizer.lr", "got '0,1'"},
    {"model.hidden=8,x", ERR_WRONG_TYPE, "model.hidden", "got 'x'"},
    {"shuffle=maybe", ERR_WRONG_TYPE, "shuffle", "true or false"},
    {"weight=", ERR_INVALID, "weight", "--form-string"},
    {"target=z", ERR_INVALID, "target", "twice"},
    {"optimizer.name=adam", ERR_INVALID, "optimizer.name", "twice"},
    {"wait=true", ERR_UNKNOWN_FIELD, "wait", "?wait="},
    {"delimiter=tab", ERR_UNKNOWN_FIELD, "delimiter", "'data.delimiter'"},
    {"types.zip=category", ERR_UNKNOWN_FIELD, "types.zip", "'data.types.zip'"},
    {"dataset=other", ERR_INVALID, "dataset", "not both"},
    {"learning_rate=1", ERR_UNKNOWN_FIELD, "learning_rate", "'optimizer.lr'"},
};

static void assert_refusal(enum error_code code, const struct error *err,
                           const struct refusal *expected)
{
    if (!code)
        fail_msg("%s was accepted", expected->given);
    assert_contains(err->message, quoted("%s", expected->mention));
    assert_string_equal(err->field, expected->field);
    assert_string_equal(error_code_name(code), error_code_name(expected->code));
}

static void a_refusal_names_the_field_and_what_would_do(void **state)
{
    (void)state;
    struct job_request request;
    struct error err;
    for (const struct refusal *row = json_refusals; row < json_refusals + COUNT(json_refusals);
         row++)
        assert_refusal(job_request_from_json(job_of(row->given), &request, &err), &err, row);
    for (const struct refusal *row = form_refusals; row < form_refusals + COUNT(form_refusals);
         row++) {
        const struct form *form = form_of(LIST("target=y", "optimizer=adam", row->given));
        assert_refusal(job_request_from_form(form, "d", NULL, &request, &err), &err, row);
    }
}

static void a_job_needs_a_table_and_a_target(void **state)
{
    (void)state;
    struct job_request request;
    struct error err;
    assert_refusal(job_request_from_json(parse("{\"dataset\":\"d\"}"), &request, &err), &err,
                   &(struct refusal){"no target", ERR_MISSING_FIELD, "target", "required"});
    assert_refusal(job_request_from_json(parse("[]"), &request, &err), &err,
                   &(struct refusal){"an array", ERR_WRONG_TYPE, "", "object"});
    assert_refusal(job_request_from_form(form_of(LIST("target=y")), NULL, NULL, &request, &err),
                   &err, &(struct refusal){"no table", ERR_MISSING_FIELD, "data", "data=@"});
}

static void a_form_means_the_same_as_json_in_any_order(void **state)
{
    (void)state;
    const char *parts[] = {"optimizer.lr=.05",   "optimizer=nag",
                           "target=y",           "optimizer.form=classical",
                           "model.hidden=8, 4",  "schedule.milestones=3,6",
                           "shuffle=False",      "batch_size=full",
                           "schedule.name=step", "data.delimiter=tab",
                           "early_stopping=5",   "ignore=a,b",
                           "name=1, 2",          NULL};
    const json_t *expected =
        config_of("'optimizer':{'name':'nag','lr':0.05,'form':'classical'},"
                  "'model':{'hidden':[8,4]},'schedule':{'name':'step','milestones':[3,6]},"
                  "'shuffle':false,'batch_size':'full','early_stopping':{'patience':5},"
                  "'ignore':['a','b'],'name':'1, 2'");
    size_t count = COUNT(parts) - 1;
    for (size_t turn = 0; turn < count; turn++) {
        assert_same_json(config_of_form(parts, NULL), expected);
        const char *first = parts[0];
        memmove(parts, parts + 1, (count - 1) * sizeof *parts);
        parts[count - 1] = first;
    }
}

static void lists_may_repeat_and_a_columns_name_is_never_split(void **state)
{
    (void)state;
    struct table *table = table_of("\"size, cm\",a,b,y\n1,2,3,4\n5,6,7,8\n");
    const json_t *config = config_of_form(
        LIST("target=y", "features=size, cm", "features=a,b", "model.hidden=8,4", "model.hidden=2"),
        table);
    assert_json(config, "features", "['size, cm','a','b']");
    assert_json(config, "model.hidden", "[8,4,2]");
    table_release(table);
}

static void the_manual_names_every_field(void **state)
{
    (void)state;
    const char *manual = file_text("docs/jobs.md");
    struct job_request request = job_request_default();
    struct job_fields fields;
    job_fields_of(&request, &fields);
    for (size_t i = 0; i < fields.count; i++) {
        const char *path = fields.items[i].path;
        if (fields.items[i].kind != FIELD_SETTINGS && strstr(path, "optimizer.") != path &&
            strstr(path, "schedule.") != path)
            assert_contains(manual, format("`%s`", path));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_default_is_filled_in),
        cmocka_unit_test(the_preset_follows_from_what_is_named),
        cmocka_unit_test(null_and_an_empty_group_ask_for_the_default),
        cmocka_unit_test(each_field_comes_back_as_it_was_given),
        cmocka_unit_test(each_variant_reads_back_to_the_same_settings),
        cmocka_unit_test(any_spelling_of_a_number_or_a_label_is_taken),
        cmocka_unit_test(a_refusal_names_the_field_and_what_would_do),
        cmocka_unit_test(a_job_needs_a_table_and_a_target),
        cmocka_unit_test(a_form_means_the_same_as_json_in_any_order),
        cmocka_unit_test(lists_may_repeat_and_a_columns_name_is_never_split),
        cmocka_unit_test(the_manual_names_every_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
