/* Stored models, and evaluating them. */
#include "tests/support/fitting.h"

static const char *const tables[][2] = {
    {"n,c,d,w,y\n1.5,red,2024-01-01,1,7\n,blue,2024-02-20,2,9\n4,red,2025-03-09,1,7\n"
     "2,,2024-06-01,3,9\n8,pink,2024-07-04,1,7\n",
     "y"},
    {"x,w,y\n1,1,cat\n2,2,dog\n4,1,eel\n8,1,cat\n", "y"},
    {"0.5 1:2 9:1\n1.5 1:3\n7 1:5 40:2\n2 9:3\n", "label"},
};

static struct fit trained(size_t index)
{
    struct fit fit = fit_start(tables[index][0], tables[index][1]);
    fit.config.data.max_levels = 2;
    fit.config.data.weight = index < 2 ? strdup("w") : NULL;
    fit.config.data.balance_classes = index == 0;
    fit.config.hidden[0] = fit.config.hidden[1] = 3;
    return fit;
}

static struct report evaluate(const struct model *model, const struct table *table)
{
    struct evaluator evaluator;
    struct error err;
    assert_int_equal(
        evaluator_create(&evaluator, model, table, (struct evaluation){0.5, .strict = true}, &err),
        ERR_NONE);
    /* A deadline that has passed makes each block a slice. */
    while (!evaluator.done)
        assert_int_equal(evaluator_advance(&evaluator, 0, NULL, &err), ERR_NONE);
    struct report report = evaluator.report;
    evaluator.report = (struct report){0};
    evaluator_free(&evaluator);
    return report;
}

static void a_loaded_model_scores_its_rows_as_training_did(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(tables); i++) {
        struct fit fit = trained(i);
        struct metrics metrics = fit_train(&fit);
        struct bytes file = {0};
        struct model *loaded;
        assert_int_equal(model_save(fit.model, &file, &fit.err), ERR_NONE);
        assert_int_equal(model_load(file.data, file.size, &loaded, &fit.err), ERR_NONE);
        struct report before = evaluate(fit.model, fit.source.table);
        struct report after = evaluate(loaded, fit.source.table);
        assert_memory_equal(&after.metrics, &metrics, sizeof metrics);
        assert_within(after.loss, before.loss, 0);
        report_free(&before);
        report_free(&after);
        model_release(loaded);
        bytes_free(&file);
        fit_free(&fit);
    }
}

static void a_flipped_or_cut_file_is_damaged(void **state)
{
    (void)state;
    struct fit fit = trained(0);
    struct bytes file = {0};
    struct model *loaded;
    fit_train(&fit);
    assert_int_equal(model_save(fit.model, &file, &fit.err), ERR_NONE);
    for (size_t at = 0; at < file.size; at++) {
        assert_int_equal(model_load(file.data, at, &loaded, &fit.err), ERR_DAMAGED);
        file.data[at] ^= 4;
        assert_int_equal(model_load(file.data, file.size, &loaded, &fit.err), ERR_DAMAGED);
        file.data[at] ^= 4;
    }
    bytes_free(&file);
    fit_free(&fit);
}

/* Past the checksum, the reader still trusts no count. */
static void an_encoding_that_ends_early_is_damaged(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT(tables); i++) {
        struct fit fit = trained(i);
        struct bytes stored = {0};
        fit_run(&fit);
        encoding_write(fit.features->encoding, &stored);
        for (size_t size = 0; size <= stored.size; size++) {
            struct bytes_reader in = {.at = stored.data, .left = size};
            struct encoding *encoding;
            assert_int_equal(encoding_read(&in, &encoding, &fit.err),
                             size < stored.size ? ERR_DAMAGED : ERR_NONE);
            encoding_release(encoding);
        }
        bytes_free(&stored);
        fit_free(&fit);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_loaded_model_scores_its_rows_as_training_did),
        cmocka_unit_test(a_flipped_or_cut_file_is_damaged),
        cmocka_unit_test(an_encoding_that_ends_early_is_damaged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
