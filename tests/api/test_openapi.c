/* The parts of the document that are written by hand, against the tables they describe. */
#include "api/event.h"
#include "api/export.h"
#include "api/problem.h"
#include "tests/support/expect.h"
#include "tests/support/schema.h"

static size_t follow_references(const json_t *node)
{
    size_t count = schema_resolve(node) != node;
    const char *key;
    json_t *member;
    json_object_foreach((json_t *)node, key, member) count += follow_references(member);
    for (size_t i = 0; i < json_array_size(node); i++)
        count += follow_references(json_array_get(node, i));
    return count;
}

static void every_reference_leads_somewhere(void **state)
{
    (void)state;
    assert_true(follow_references(schema_document()) > 100);
    assert_string_equal(text_at(schema_document(), "info.version"), DESCENT_VERSION);
}

static void its_names_are_those_of_the_tables(void **state)
{
    (void)state;
    const json_t *document = schema_document();
    assert_same_json(at(schema_named("JobStatus"), "enum"),
                     keep_json(json_strings(job_status_names)));
    assert_same_json(at(document, "components.parameters.Types.schema.items.enum"),
                     keep_json(json_strings(event_type_names)));
    assert_same_json(at(document, "paths./v1/jobs/{id}/model.get.parameters.0.schema.enum"),
                     keep_json(json_strings(export_format_names)));
    const json_t *metrics = at(schema_named("Metrics"), "properties");
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++)
        assert_non_null(json_object_get(metrics, metric_name(metric)));
    assert_int_equal(json_object_size(metrics), METRIC_COUNT + 2);
}

static void each_error_is_a_problem_that_the_manual_explains(void **state)
{
    (void)state;
    const char *manual = file_text("docs/api.md");
    for (enum error_code code = ERR_NONE + 1; code < ERR_COUNT; code++) {
        struct error err;
        error_set(&err, code, "a.b", "cut \xc3");
        error_locate(&err, 3, "c");
        const json_t *problem = keep_json(problem_json(&err));
        assert_schema(schema_named("Problem"), problem);
        assert_contains(dump(problem), quoted("'field':'a.b','line':3,'column':'c'"));
        const char *row = strstr(manual, format("\n| %u |", problem_status(code)));
        assert_non_null(row);
        assert_contains(format("%.*s", (int)strcspn(row + 1, "\n"), row + 1),
                        format("`%s`", error_code_name(code)));
    }
}

/* This also shows that the checks made on every answer can fail. */
static void the_schemas_refuse_what_the_daemon_would_not_take_or_give(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"JobRequest", "{'dataset':'d'}"},
        {"JobRequest", "{'dataset':'d','target':'y','retrain':true}"},
        {"JobRequest", "{'dataset':'d','target':'y','epochs':1.5}"},
        {"JobRequest", "{'dataset':'d','target':'y','optimizer':'adma'}"},
        {"JobRequest", "{'dataset':'d','target':'y','optimizer':{'beta1':1}}"},
        {"JobRequest", "{'dataset':'d','target':'y','optimizer':{'name':'sgd','beta1':0.5}}"},
        {"JobRequest", "{'dataset':'d','target':'y','model':{'hidden':[0]}}"},
        {"JobRequest", "{'dataset':'d','target':'y','model':{'hidden':[]}}"},
        {"JobConfig", "{'dataset':'d','target':'y'}"},
        {"Metrics", "{'accuracy':1.1}"},
        {"Event", "{'seq':1,'type':'epoch','job':'j','status':'queued'}"},
        {"Event", "{'seq':1,'type':'progress'}"},
    };
    struct error why;
    for (size_t i = 0; i < COUNT(cases); i++) {
        if (schema_accepts(schema_named(cases[i][0]), parse(quoted("%s", cases[i][1])), &why))
            fail_msg("%s passed", cases[i][1]);
    }
    assert_false(schema_accepts(schema_named("Time"), keep_json(json_string("2024-03-31")), &why));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_reference_leads_somewhere),
        cmocka_unit_test(its_names_are_those_of_the_tables),
        cmocka_unit_test(each_error_is_a_problem_that_the_manual_explains),
        cmocka_unit_test(the_schemas_refuse_what_the_daemon_would_not_take_or_give),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
