#include "tests/support/fitting.h"

/* Scores `values` ([outputs][rows]) against the training rows, `block` rows at a time. */
static struct report score(struct fit *fit, float *values, float *losses, size_t block)
{
    fit_run(fit);
    const struct samples *train = &fit->features->train;
    struct scorer *scorer;
    struct report report;
    assert_int_equal(scorer_create(fit->features->encoding, train->rows, &scorer, &fit->err), 0);
    /* Twice, as after two epochs. */
    for (int round = 0; round < 2; round++) {
        scorer_reset(scorer);
        for (size_t first = 0; first < train->rows; first += block)
            scorer_add(scorer, train, first, size_min(block, train->rows - first),
                       &(struct outputs){values + first, losses + first, train->rows});
        (void)scorer_metrics(scorer);
    }
    assert_int_equal(scorer_report(scorer, &report, &fit->err), ERR_NONE);
    scorer_free(scorer);
    return report;
}

static void regression_metrics_are_in_the_targets_units_and_weights_count_in_the_loss(void **state)
{
    (void)state;
    /* The mean is 1,000 and the deviation 10. */
    struct fit fit = fit_start("x,w,y\n1,1,990\n2,1,1010\n3,1,990\n5,5,1010\n", "y");
    fit.config.data.task = TASK_REGRESSION;
    fit.config.data.weight = strdup("w");
    struct report report = score(&fit, (float[]){-1, 0.5F, -1, 2}, (float[]){0, 0.25F, 0, 1}, 3);
    assert_within(report.metrics.values[METRIC_RMSE], sqrt(125 / 4.0), 1e-12);
    assert_within(report.metrics.values[METRIC_MAE], 15 / 4.0, 1e-12);
    assert_within(report.metrics.values[METRIC_R2], 1 - 125 / 400.0, 1e-12);
    assert_true(isnan(report.metrics.values[METRIC_ACCURACY]));
    assert_within(report.loss, 5.25 / 8, 1e-12);
    assert_null(report.confusion);
    report_free(&report);
    fit_free(&fit);
}

static void many_classes_give_a_confusion_matrix_and_macro_f1(void **state)
{
    (void)state;
    struct fit fit = fit_start("x,y\n1,a\n2,a\n3,b\n4,b\n6,c\n", "y");
    float logits[] = {9, 0, 0, 0, 1, /**/ 0, 9, 9, 9, 0, /**/ 0, 0, 0, 0, 0};
    struct report report = score(&fit, logits, (float[]){1, 2, 3, 4, 5}, 2);
    assert_memory_equal(report.confusion, ((uint64_t[]){1, 1, 0, 0, 2, 0, 1, 0, 0}), 9 * 8);
    assert_within(report.metrics.values[METRIC_ACCURACY], 0.6, 1e-12);
    assert_within(report.metrics.values[METRIC_F1_MACRO], (0.5 + 0.8 + 0) / 3, 1e-12);
    assert_within(report.metrics.values[METRIC_LOG_LOSS], 3, 1e-12);
    assert_true(isnan(report.metrics.values[METRIC_AUC]));
    report_free(&report);
    fit_free(&fit);
}

enum { ROWS = 700 };

struct counts {
    double hits, called, positives;
};

static struct counts count_from(const double *scores, const bool *positive, double cut)
{
    struct counts counts = {0};
    for (size_t i = 0; i < ROWS; i++) {
        counts.hits += positive[i] && scores[i] >= cut;
        counts.called += scores[i] >= cut;
        counts.positives += positive[i];
    }
    return counts;
}

static void check_ranking(const struct report *report, const double *scores, const bool *positive)
{
    double pairs = 0;
    double ordered = 0;
    double precision = 0;
    for (size_t i = 0; i < ROWS; i++) {
        for (size_t k = 0; positive[i] && k < ROWS; k++) {
            pairs += !positive[k];
            ordered += positive[k] ? 0 : (scores[i] > scores[k]) + 0.5 * (scores[i] == scores[k]);
        }
        struct counts counts = count_from(scores, positive, scores[i]);
        precision += positive[i] ? counts.hits / counts.called / counts.positives : 0;
    }
    assert_within(report->metrics.values[METRIC_AUC], ordered / pairs, 1e-12);
    assert_within(report->metrics.values[METRIC_AVERAGE_PRECISION], precision, 1e-12);
    assert_true(report->n_thresholds > 10);
    for (size_t i = 0; i < report->n_thresholds; i++) {
        const struct threshold_row *row = &report->thresholds[i];
        struct counts counts = count_from(scores, positive, log_odds(row->threshold));
        assert_within(row->precision, counts.hits / counts.called, 1e-12);
        assert_within(row->recall, counts.hits / counts.positives, 1e-12);
    }
}

static void ranking_metrics_match_their_definitions_with_ties_for_either_class(void **state)
{
    (void)state;
    for (int round = 0; round < 4; round++) {
        const bool second = round % 2;
        struct bytes text = {0};
        float logits[ROWS];
        double scores[ROWS];
        bool positive[ROWS];
        bytes_printf(&text, "x,y\n");
        for (size_t i = 0; i < ROWS; i++) {
            bool yes = noise_at(0, i) < 0.3;
            double logit = 5 * noise_at(1, i) - 3 + yes;
            logits[i] = (float)(round < 2 ? logit : rint(2 * logit) / 2);
            scores[i] = second ? logits[i] : -logits[i];
            positive[i] = yes == second;
            bytes_printf(&text, "%zu,%s\n", i % 5, yes ? "yes" : "no");
        }
        struct fit fit = fit_start_built(&text, "y");
        fit.config.data.positive = strdup(second ? "yes" : "no");
        struct report report = score(&fit, logits, (float[ROWS]){0}, 33);
        struct report whole = score(&fit, logits, (float[ROWS]){0}, ROWS);
        check_ranking(&report, scores, positive);
        assert_memory_equal(&report.metrics, &whole.metrics, sizeof whole.metrics);
        report_free(&report);
        report_free(&whole);
        fit_free(&fit);
    }
}

static void outputs_that_are_not_finite_give_no_metric_but_nan(void **state)
{
    (void)state;
    static const char *const tables[] = {"x,y\n1,0.5\n2,1\n4,3\n", "x,y\n1,a\n2,b\n4,a\n",
                                         "x,y\n1,a\n2,b\n4,c\n"};
    for (size_t i = 0; i < COUNT(tables); i++) {
        struct fit fit = fit_start(tables[i], "y");
        float values[9] = {INFINITY, i ? NAN : 0, -INFINITY};
        struct report report = score(&fit, values, values, 3);
        for (size_t m = 0; m < METRIC_COUNT; m++)
            assert_true(isnan(report.metrics.values[m]));
        report_free(&report);
        fit_free(&fit);
    }
}

static struct metrics baseline_of(const char *training, const char *validation)
{
    struct fit fit = fit_start(training, "y");
    fit.source.validation = table_of_text(validation, NULL);
    fit_run(&fit);
    struct metrics baseline = metrics_baseline(fit.features);
    fit_free(&fit);
    return baseline;
}

static void the_baseline_predicts_the_training_mean_or_shares(void **state)
{
    (void)state;
    struct metrics mean = baseline_of("x,y\n1,0.5\n2,2\n4,3.5\n", "x,y\n1,3\n2,5\n");
    assert_within(mean.values[METRIC_MAE], 2, 1e-6);
    assert_within(mean.values[METRIC_RMSE], sqrt(5), 1e-6);
    assert_within(mean.values[METRIC_R2], 1 - 5, 1e-5);

    struct metrics two = baseline_of("x,y\n1,a\n2,a\n4,a\n5,b\n", "x,y\n1,a\n2,b\n3,b\n");
    assert_within(two.values[METRIC_ACCURACY], 1 / 3.0, 1e-12);
    assert_within(two.values[METRIC_LOG_LOSS], -(log(0.75) + 2 * log(0.25)) / 3, 1e-6);
    assert_within(two.values[METRIC_F1_MACRO], (0.5 + 0) / 2, 1e-12);
    assert_within(two.values[METRIC_AUC], 0.5, 0);
    assert_within(two.values[METRIC_AVERAGE_PRECISION], 2 / 3.0, 1e-12);

    struct metrics three = baseline_of("x,y\n1,a\n2,b\n4,b\n5,c\n", "x,y\n1,b\n2,c\n");
    assert_within(three.values[METRIC_ACCURACY], 0.5, 0);
    assert_within(three.values[METRIC_LOG_LOSS], -(log(0.5) + log(0.25)) / 2, 1e-6);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regression_metrics_are_in_the_targets_units_and_weights_count_in_the_loss),
        cmocka_unit_test(many_classes_give_a_confusion_matrix_and_macro_f1),
        cmocka_unit_test(ranking_metrics_match_their_definitions_with_ties_for_either_class),
        cmocka_unit_test(outputs_that_are_not_finite_give_no_metric_but_nan),
        cmocka_unit_test(the_baseline_predicts_the_training_mean_or_shares),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
