/* Sweep requests, the jobs of their trials, and the leaderboard. */
#include "api/sweep.h"
#include "tests/support/expect.h"
#include "tests/support/forms.h"
#include "tests/support/schema.h"

#define JOB "'job':{'dataset':'d','target':'y','epochs':81}"

static enum error_code take_for_regression(void *context, struct job_request *request,
                                           struct error *err)
{
    (void)context, (void)err;
    request->config.data.task = TASK_REGRESSION;
    return ERR_NONE;
}

static enum error_code read_sweep(const char *members, struct sweep_request *sweep,
                                  struct error *err)
{
    if (sweep_request_from_json(parse(quoted("{%s}", members)), sweep, err))
        return err->code;
    if (!sweep_request_resolve(sweep, (struct job_resolver){take_for_regression, NULL}, err))
        return ERR_NONE;
    sweep_request_free(sweep);
    return err->code;
}

static struct sweep_request sweep_of(const char *members)
{
    struct sweep_request sweep;
    struct error err;
    if (read_sweep(members, &sweep, &err))
        fail_msg("%s", err.message);
    return sweep;
}

/* The job of a trial that needs no results, with its `params` added. */
static const json_t *trial_of(const struct sweep_request *sweep, size_t number)
{
    double point[MAX_DIMENSIONS];
    struct job_request request;
    struct error err;
    assert_true(search_propose(&sweep->search, NULL, number, point));
    assert_int_equal(trial_request(sweep, point, &request, NULL, &err), ERR_NONE);
    json_t *json = json_with(job_request_json(&request), "params", trial_params(sweep, point));
    job_request_free(&request);
    return keep_json(json);
}

static void a_resolved_request_has_every_default_and_reads_back_the_same(void **state)
{
    (void)state;
    struct sweep_request again,
        sweep = sweep_of("'job':{'dataset':'d','target':'y','model':'mlp','epochs':81,'seed':7},"
                         "'space':{'optimizer':['nag','adam'],'batch_size':{'log':[16,256]}}");
    json_t *json = keep_json(sweep_request_json(&sweep));
    assert_schema(schema_named("SweepRequest"), json);
    assert_json(json, "space",
                "{'optimizer.name':['nag','adam'],'batch_size':{'log':[16,256],'whole':true}}");
    assert_contains(dump(json), quoted("'search':'tpe','trials':64,'prune':'asha','rungs':[3,9,27],"
                                       "'parallelism':8,'seed':7"));
    assert_int_equal(sweep_request_from_json(json, &again, &(struct error){0}), ERR_NONE);
    assert_memory_equal(&again.search, &sweep.search, sizeof sweep.search);
    assert_same_json(keep_json(sweep_request_json(&again)), json);
    sweep_request_free(&again);
    sweep_request_free(&sweep);
}

static void a_field_goes_only_to_the_trials_that_have_it(void **state)
{
    (void)state;
    struct sweep_request sweep = sweep_of(
        "'job':{'dataset':'d','target':'y','optimizer':{'name':'nag','beta1':0.5,'lr':0.25}},"
        "'space':{'model':['linear','mlp'],'optimizer.name':['sgd','adam'],"
        "'model.hidden':[[8,4]]}");
    assert_int_equal(sweep.search.trials, 4);
    assert_json(trial_of(&sweep, 0), "params", "{'model.name':'linear','optimizer.name':'sgd'}");
    assert_json(trial_of(&sweep, 0), "optimizer.lr", "0.25");
    assert_json(trial_of(&sweep, 3), "optimizer.beta1", "0.5");
    assert_json(trial_of(&sweep, 3), "name",
                "'model.name=mlp optimizer.name=adam model.hidden=8,4'");
    sweep_request_free(&sweep);

    sweep = sweep_of(JOB ",'space':{'optimizer':[{'name':'sgd','lr':0.5},'adam']}");
    assert_json(trial_of(&sweep, 0), "params", "{'optimizer.name':'sgd','optimizer.lr':0.5}");
    assert_json(trial_of(&sweep, 1), "params", "{'optimizer.name':'adam'}");
    sweep_request_free(&sweep);
}

static void a_grid_runs_a_trial_once_however_many_values_do_not_apply_to_it(void **state)
{
    (void)state;
    static const char *const names[] = {
        "'optimizer.name=sgd batch_size=8'",
        "'optimizer.name=sgd batch_size=16'",
        "'optimizer.beta1=0.5 optimizer.name=adam batch_size=8'",
        "'optimizer.beta1=0.5 optimizer.name=adam batch_size=16'",
        "'optimizer.beta1=0.9 optimizer.name=adam batch_size=8'",
        "'optimizer.beta1=0.9 optimizer.name=adam batch_size=16'",
    };
    struct sweep_request again,
        sweep = sweep_of(JOB ",'space':{'optimizer.beta1':[0.5,0.9],"
                             "'optimizer':['sgd','adam'],'batch_size':[8,16]}");
    assert_int_equal(sweep.search.trials, COUNT(names));
    for (size_t i = 0; i < COUNT(names); i++)
        assert_json(trial_of(&sweep, i), "name", names[i]);
    const json_t *config = keep_json(sweep_request_json(&sweep));
    assert_int_equal(sweep_request_from_json(config, &again, &(struct error){0}), ERR_NONE);
    assert_int_equal(again.search.trials, COUNT(names));
    assert_int_equal(trial_skip_repeats(&again, &(struct error){0}), ERR_NONE);
    assert_memory_equal(&again.search, &sweep.search, sizeof sweep.search);
    sweep_request_free(&again);
    sweep_request_free(&sweep);
}

static void tpe_starts_from_the_job_as_it_is_without_the_space(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {JOB ",'space':{'optimizer.lr':{'log':[1e-5,1]},'optimizer':['nag','adam']}",
         "{'optimizer.lr':0.001,'optimizer.name':'adam'}"},
        {JOB ",'space':{'optimizer.lr':{'log':[1e-5,1]},'optimizer':['nag','sgd']}",
         "{'optimizer.lr':0.01,'optimizer.name':'nag'}"},
        {JOB ",'space':{'epochs':{'uniform':[1,99]},'batch_size':[8,64],'clip_norm':{'log':[2,9]}}",
         "{'epochs':81,'batch_size':64,'clip_norm':2}"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct sweep_request sweep = sweep_of(cases[i][0]);
        assert_json(trial_of(&sweep, 0), "params", cases[i][1]);
        sweep_request_free(&sweep);
    }
}

static void its_scouts_then_change_one_list_at_a_time(void **state)
{
    (void)state;
    static const char *const names[] = {
        "'optimizer.name=adam optimizer.lr=0.001 batch_size=64'",
        "'optimizer.name=sgd optimizer.lr=0.01 batch_size=64'",
        "'optimizer.name=adam optimizer.lr=0.001 batch_size=128'",
        "'optimizer.name=adam optimizer.lr=0.001 batch_size=32'",
    };
    struct sweep_request sweep = sweep_of(JOB ",'space':{'optimizer':['sgd','adam'],'optimizer.lr':"
                                              "{'log':[1e-5,1]},'batch_size':[32,64,128]}");
    assert_int_equal(sweep.search.n_scouts, COUNT(names));
    for (size_t i = 0; i < COUNT(names); i++)
        assert_json(trial_of(&sweep, i), "name", names[i]);
    sweep_request_free(&sweep);
}

static void a_race_gives_each_optimizer_the_same_multiples_of_its_usual_rate(void **state)
{
    (void)state;
    static const double multiples[] = {3.162, 10, 1, 31.62, 0.3162, 100, 0.1, 316.2};
    struct sweep_request sweep = sweep_of(JOB ",'compare':'all'");
    size_t entrants = search_entrants(&sweep.search);
    assert_null(optimizer_variant(entrants));
    assert_int_equal(sweep.search.trials, entrants * COUNT(multiples));
    for (size_t i = 0; i < sweep.search.trials; i++) {
        const struct variant *optimizer = optimizer_variant(i % entrants);
        const json_t *job = trial_of(&sweep, i);
        double expected = optimizer->params[OPTIMIZER_LR].fallback * multiples[i / entrants];
        assert_string_equal(text_at(job, "optimizer.name"), optimizer->name);
        assert_true(fabs(number_at(job, "optimizer.lr") / expected - 1) < 1e-3);
    }
    sweep_request_free(&sweep);
    sweep = sweep_of(JOB ",'compare':['sgd','adam','nag'],'trials':10");
    assert_int_equal(sweep.search.trials, 12);
    sweep_request_free(&sweep);
}

static void a_bad_sweep_is_refused_with_its_field_and_the_remedy(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"'compare':'all'", "job", "in common"},
        {JOB, "space", "compare"},
        {JOB ",'compare':'all','space':{'epochs':[1]}", "compare", "one of the two"},
        {JOB ",'compare':'all','trails':3", "trails", "\"trials\""},
        {JOB ",'compare':['adma']", "compare", "\"adam\""},
        {JOB ",'compare':['sgd','sgd']", "compare", "twice"},
        {JOB ",'compare':[]", "compare", "list"},
        {JOB ",'compare':'all','trials':1001", "trials", "1000"},
        {JOB ",'compare':'all','search':'tep'", "search", "tpe"},
        {JOB ",'compare':'all','rungs':[3,3]", "rungs", "later"},
        {JOB ",'compare':'all','rungs':[3],'prune':'none'", "rungs", "asha"},
        {"'job':{'dataset':'d'},'compare':'all'", "target", "required"},
        {"'job':{'dataset':'d','target':'y','epocs':1},'compare':'all'", "epocs", "\"epochs\""},
        {"'job':{'dataset':'d','target':'y','from':'j'},'compare':'all'", "from", "afresh"},
        {JOB ",'space':{}", "space", "1 to 16"},
        {JOB ",'space':{'epochs':[]}", "space.epochs", "1 to 256"},
        {JOB ",'space':{'epochs':3}", "space.epochs", "list"},
        {JOB ",'space':{'epochs':{'lgo':[1,2]}}", "space.epochs", "log"},
        {JOB ",'space':{'epochs':{'log':[1]}}", "space.epochs", "LOW, HIGH"},
        {JOB ",'space':{'epochs':{'log':[0,1]}}", "space.epochs", "above 0"},
        {JOB ",'space':{'epochs':{'log':[9,1]}}", "space.epochs", "[1, 9]"},
        {JOB ",'space':{'epochs':{'log':[1,2.5]}}", "space.epochs", "whole"},
        {JOB ",'space':{'epochs':{'log':[1,9]}},'search':'grid'", "space.epochs", "list"},
        {JOB ",'space':{'epochs':[1,2,3]},'search':'grid','trials':2", "trials", "3 points"},
        {JOB ",'space':{'model.dropout':{'uniform':[0,1]}}", "space.model.dropout", "below 1"},
        {JOB ",'space':{'optimizer.rl':[1]}", "space.optimizer.rl", "lr"},
        {JOB ",'space':{'optimizer':['sgd'],'optimizer.name':['nag']}", "space.optimizer.name",
         "twice"},
        {JOB ",'space':{'optimizer':['sgd','nag'],'optimizer.beta1':[0.5]}",
         "space.optimizer.beta1", "unknown field"},
        {JOB ",'space':{'optimizer':['sgd','adam'],'optimizer.beta1':[0.5,1]}",
         "space.optimizer.beta1", "below 1"},
        {JOB ",'space':{'target':['a','b']}", "space.target", "val_loss"},
        {JOB ",'space':{'task':['regression']}", "space.task", "val_loss"},
        {JOB ",'space':{'validation.fraction':[0.1]}", "space.validation.fraction", "val_loss"},
        {JOB ",'space':{'loss':['mse','mae']}", "space.loss", "val_loss"},
        {JOB ",'space':{'class_weight':[null,'balanced']}", "space.class_weight", "val_loss"},
        {JOB ",'space':{'scale':['none','standard']}", "space.scale", "units"},
        {JOB ",'space':{'optimizer':[null,'sgd']}", "preset", "recipe"},
        {JOB ",'space':{'seed':[1,2]}", "space.seed", "held out"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        struct sweep_request sweep;
        struct error err;
        if (!read_sweep(cases[i][0], &sweep, &err))
            fail_msg("%s passed", cases[i][0]);
        assert_string_equal(err.field, cases[i][1]);
        assert_contains(err.message, cases[i][2]);
    }
}

static void the_seed_may_vary_where_it_holds_out_no_rows(void **state)
{
    (void)state;
    struct sweep_request sweep = sweep_of(
        "'job':{'dataset':'d','target':'y','model':'mlp','validation':0},'space':{'seed':[1,2]}");
    assert_json(trial_of(&sweep, 1), "seed", "2");
    sweep_request_free(&sweep);
}

static void a_form_gives_the_sweep_that_its_json_does(void **state)
{
    (void)state;
    struct sweep_request from_form, from_json;
    struct error err;
    const struct form *form =
        form_of(LIST("target=y", "compare=sgd, nag", "model.hidden=8,4", "compare=adam", "trials=6",
                     "rungs=2,4", "name=race", "data.header=true"));
    const json_t *json = parse(quoted("{'dataset':'d','target':'y','model':{'hidden':[8,4]},"
                                      "'compare':['sgd','nag','adam'],'trials':6,'rungs':[2,4],"
                                      "'name':'race'}"));
    assert_true(job_form_is_sweep(form) && job_json_is_sweep(json));
    assert_int_equal(sweep_request_from_job_form(form, "d", NULL, &from_form, &err), ERR_NONE);
    assert_int_equal(sweep_request_from_job_json(json, &from_json, &err), ERR_NONE);
    assert_same_json(keep_json(sweep_request_json(&from_form)),
                     keep_json(sweep_request_json(&from_json)));
    sweep_request_free(&from_form);
    sweep_request_free(&from_json);
}

static void a_race_lists_each_optimizer_once_and_one_without_a_score_last(void **state)
{
    (void)state;
    static const double scores[] = {INFINITY, 0.5, 0.25, INFINITY, 0.125, 0.25};
    struct sweep_request request = sweep_of(JOB ",'compare':['sgd','nag','adam'],'trials':6");
    struct trial trials[COUNT(scores)];
    struct trial_view views[COUNT(scores)];
    for (size_t i = 0; i < COUNT(scores); i++) {
        trials[i].score = scores[i];
        search_propose(&request.search, NULL, i, trials[i].point);
        views[i] = (struct trial_view){.exists = true,
                                       .status = isfinite(scores[i]) ? JOB_SUCCEEDED : JOB_FAILED,
                                       .val_loss = fmin(scores[i], 1),
                                       .metrics = metrics_none(),
                                       .epochs = 81};
        views[i].metrics.values[METRIC_ACCURACY] = 0.75;
    }
    struct sweep_view sweep = {.id = "0123456789ab",
                               .status = JOB_SUCCEEDED,
                               .request = &request,
                               .trials = trials,
                               .views = views,
                               .count = COUNT(scores),
                               .created_at = 1};
    const json_t *json = keep_json(sweep_json(&sweep, false));
    assert_schema(schema_named("Sweep"), json);
    assert_json(json, "best", "'0123456789ab-004'");
    assert_int_equal(size_at(json, "history"), COUNT(scores));

    struct bytes text = {0};
    sweep_write_text(&text, keep_json(sweep_outcome_json(&sweep)));
    assert_string_equal(
        keep_text(&text),
        "\nsweep 0123456789ab succeeded\nleaderboard\n"
        "rank  optimizer.name  optimizer.lr  val_loss  accuracy  epochs  job\n"
        "   1  nag             0.5623        0.12500   0.7500    81      0123456789ab-004\n"
        "   2  adam            0.0005623     0.25000   0.7500    81      0123456789ab-002\n"
        "   3  sgd             0.005623      -         -         81      0123456789ab-000");
    sweep_request_free(&request);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_resolved_request_has_every_default_and_reads_back_the_same),
        cmocka_unit_test(a_field_goes_only_to_the_trials_that_have_it),
        cmocka_unit_test(a_grid_runs_a_trial_once_however_many_values_do_not_apply_to_it),
        cmocka_unit_test(tpe_starts_from_the_job_as_it_is_without_the_space),
        cmocka_unit_test(its_scouts_then_change_one_list_at_a_time),
        cmocka_unit_test(a_race_gives_each_optimizer_the_same_multiples_of_its_usual_rate),
        cmocka_unit_test(a_bad_sweep_is_refused_with_its_field_and_the_remedy),
        cmocka_unit_test(the_seed_may_vary_where_it_holds_out_no_rows),
        cmocka_unit_test(a_form_gives_the_sweep_that_its_json_does),
        cmocka_unit_test(a_race_lists_each_optimizer_once_and_one_without_a_score_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
