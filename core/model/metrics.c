#include "core/model/metrics.h"

#include "core/base/memory.h"
#include "core/features/moments.h"
#include "core/model/answers.h"
#include "core/model/ranking.h"

#include <stdlib.h>

struct class_counts {
    uint64_t actual, predicted, correct;
};

/* Each is summed row by row, so that blocks make no difference. */
struct totals {
    size_t rows;
    double weight, weighted_loss, loss;
    double absolute_error, squared_error;
    struct moments targets;
    bool undecided; /* some row's outputs were not numbers */
};

struct scorer {
    const struct encoded_target *target;
    size_t classes;
    double cut;
    struct totals totals;
    struct class_counts *counts;
    uint64_t *confusion; /* NULL for too many classes */
    struct ranking ranking;
};

const char *metric_name(enum metric metric)
{
    static const char *const names[METRIC_COUNT] = {
        [METRIC_RMSE] = "rmse",
        [METRIC_MAE] = "mae",
        [METRIC_R2] = "r2",
        [METRIC_ACCURACY] = "accuracy",
        [METRIC_LOG_LOSS] = "log_loss",
        [METRIC_F1_MACRO] = "f1_macro",
        [METRIC_AUC] = "auc",
        [METRIC_AVERAGE_PRECISION] = "average_precision",
    };
    return names[metric];
}

void report_free(struct report *report)
{
    free(report->confusion);
    free(report->thresholds);
    *report = (struct report){0};
}

enum error_code scorer_create(const struct encoding *encoding, size_t max_rows,
                              struct scorer **scorer, struct error *err)
{
    struct scorer *made = *scorer = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(err);
    size_t classes = made->classes = encoding_classes(encoding);
    made->target = &encoding->target;
    made->counts = calloc(classes + 1, sizeof *made->counts);
    bool room = made->counts && (classes != 2 || ranking_create(&made->ranking, max_rows));
    if (room && classes && classes <= MAX_CONFUSION_CLASSES)
        room = (made->confusion = calloc(classes * classes, sizeof *made->confusion)) != NULL;
    if (room)
        return ERR_NONE;
    scorer_free(made);
    *scorer = NULL;
    return error_no_memory(err);
}

void scorer_free(struct scorer *scorer)
{
    if (!scorer)
        return;
    ranking_free(&scorer->ranking);
    free(scorer->counts);
    free(scorer->confusion);
    free(scorer);
}

void scorer_set_threshold(struct scorer *scorer, double threshold)
{
    scorer->cut = log_odds(threshold);
}

void scorer_reset(struct scorer *scorer)
{
    scorer->totals = (struct totals){0};
    scorer->ranking.positives = scorer->ranking.negatives = 0;
    memset(scorer->counts, 0, scorer->classes * sizeof *scorer->counts);
    if (scorer->confusion)
        memset(scorer->confusion, 0, scorer->classes * scorer->classes * sizeof *scorer->confusion);
}

static void add_losses(struct totals *totals, const float *losses, const float *weights,
                       size_t count)
{
    struct totals sums = *totals;
    for (size_t i = 0; i < count; i++) {
        double weight = weights ? weights[i] : 1;
        sums.weight += weight;
        sums.weighted_loss += weight * losses[i];
        sums.loss += losses[i];
    }
    *totals = sums;
}

static void add_errors(struct totals *totals, const float *targets, const float *values,
                       size_t count)
{
    struct totals sums = *totals;
    for (size_t i = 0; i < count; i++) {
        double error = (double)values[i] - targets[i];
        sums.absolute_error += fabs(error);
        sums.squared_error += error * error;
        moments_add(&sums.targets, targets[i]);
    }
    *totals = sums;
}

static void count_rows(struct scorer *scorer, size_t actual, size_t predicted, uint64_t rows)
{
    scorer->counts[actual].actual += rows;
    scorer->counts[actual].correct += actual == predicted ? rows : 0;
    scorer->counts[predicted].predicted += rows;
    if (scorer->confusion)
        scorer->confusion[actual * scorer->classes + predicted] += rows;
}

static void add_classes(struct scorer *scorer, const float *targets, const struct outputs *outputs,
                        size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t predicted = answer_class(scorer->target, outputs, i, scorer->cut);
        if (predicted == NOT_FOUND)
            scorer->totals.undecided = true;
        else
            count_rows(scorer, (uint32_t)targets[i], predicted, 1);
    }
}

/* Counted in registers: with four cells, each row would wait for the one before. */
static void add_two_classes(struct scorer *scorer, const float *targets,
                            const struct outputs *outputs, size_t count)
{
    const struct encoded_target target = *scorer->target;
    const struct outputs logits = *outputs;
    const double cut = scorer->cut;
    struct ranking ranking = scorer->ranking;
    size_t actual_second = 0;
    size_t predicted_second = 0;
    size_t both_second = 0;
    bool undecided = false;
    for (size_t i = 0; i < count; i++) {
        uint32_t actual = (uint32_t)targets[i];
        uint32_t predicted = answer_class(&target, &logits, i, cut);
        undecided |= predicted == NOT_FOUND;
        actual_second += actual;
        predicted_second += predicted & 1;
        both_second += actual & predicted;
        ranking_add(&ranking, positive_score(&target, logits.values[i]), actual == target.positive);
    }
    count_rows(scorer, 0, 0, count + both_second - actual_second - predicted_second);
    count_rows(scorer, 0, 1, predicted_second - both_second);
    count_rows(scorer, 1, 0, actual_second - both_second);
    count_rows(scorer, 1, 1, both_second);
    scorer->totals.undecided |= undecided;
    scorer->ranking = ranking;
}

void scorer_add(struct scorer *scorer, const struct samples *samples, size_t first, size_t count,
                const struct outputs *outputs)
{
    scorer->totals.rows += count;
    add_losses(&scorer->totals, outputs->losses, samples->weight ? samples->weight + first : NULL,
               count);
    if (scorer->classes == 2)
        add_two_classes(scorer, samples->target + first, outputs, count);
    else if (scorer->classes)
        add_classes(scorer, samples->target + first, outputs, count);
    else
        add_errors(&scorer->totals, samples->target + first, outputs->values, count);
}

double scorer_loss(const struct scorer *scorer)
{
    return scorer->totals.weighted_loss / scorer->totals.weight;
}

static void regression_metrics(const struct scorer *scorer, double *values)
{
    const struct totals *totals = &scorer->totals;
    double mean_square = totals->squared_error / (double)totals->rows;
    double deviation = moments_deviation(&totals->targets);
    values[METRIC_RMSE] = sqrt(mean_square) * scorer->target->deviation;
    values[METRIC_MAE] = totals->absolute_error / (double)totals->rows * scorer->target->deviation;
    values[METRIC_R2] = 1 - mean_square / (deviation * deviation);
}

static void class_metrics(const struct scorer *scorer, double *values)
{
    double correct = 0;
    double f1 = 0;
    double occurring = 0;
    for (size_t i = 0; i < scorer->classes; i++) {
        const struct class_counts *counts = &scorer->counts[i];
        if (counts->actual + counts->predicted == 0)
            continue;
        correct += (double)counts->correct;
        f1 += 2 * (double)counts->correct / (double)(counts->actual + counts->predicted);
        occurring++;
    }
    values[METRIC_ACCURACY] = correct / (double)scorer->totals.rows;
    values[METRIC_LOG_LOSS] = scorer->totals.loss / (double)scorer->totals.rows;
    values[METRIC_F1_MACRO] = f1 / occurring;
}

struct metrics scorer_metrics(struct scorer *scorer)
{
    struct metrics metrics = metrics_none();
    if (!scorer->classes) {
        regression_metrics(scorer, metrics.values);
    } else if (!scorer->totals.undecided) {
        class_metrics(scorer, metrics.values);
        ranking_metrics(&scorer->ranking, &metrics);
    }
    for (size_t i = 0; i < METRIC_COUNT; i++)
        if (isinf(metrics.values[i]))
            metrics.values[i] = NAN;
    return metrics;
}

enum error_code scorer_report(struct scorer *scorer, struct report *report, struct error *err)
{
    *report = (struct report){
        .rows = scorer->totals.rows,
        .loss = scorer_loss(scorer),
        .metrics = scorer_metrics(scorer),
        .n_classes = scorer->classes,
    };
    bool room = scorer->classes != 2 || ranking_thresholds(&scorer->ranking, report);
    if (room && scorer->confusion) {
        size_t size = scorer->classes * scorer->classes * sizeof *scorer->confusion;
        room = (report->confusion = malloc(size)) != NULL;
        if (room)
            memcpy(report->confusion, scorer->confusion, size);
    }
    if (room)
        return ERR_NONE;
    report_free(report);
    return error_no_memory(err);
}
