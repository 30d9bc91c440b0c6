/* The metrics of a model that says the same for every row follow from the targets' sums alone. */
#include "core/model/metrics.h"

#include "core/features/encoding.h"

static void score_mean(const struct encoded_target *target, const struct scored_targets *scored,
                       double *values)
{
    const double bias = moments_mean(&scored->errors);
    const double deviation = moments_deviation(&scored->errors);
    values[METRIC_RMSE] = hypot(bias, deviation) * target->deviation;
    values[METRIC_MAE] = scored->distance / (double)scored->rows * target->deviation;
    values[METRIC_R2] = deviation > 0 ? 0 - (bias / deviation) * (bias / deviation) : NAN;
}

static void score_shares(const struct encoded_target *target, const struct scored_targets *scored,
                         double *values)
{
    const size_t classes = target->labels.count;
    const double rows = (double)scored->rows;
    size_t chosen = classes == 2 ? target->positive : 0;
    size_t occurring = 0;
    double loss = 0;
    for (size_t i = 0; i < classes; i++) {
        /* A class that no training row has still needs a finite loss. */
        loss -= (double)scored->class_rows[i] * log(fmax(target->classes[i].share, 1e-15));
        occurring += scored->class_rows[i] > 0;
        chosen = target->classes[i].share > target->classes[chosen].share ? i : chosen;
    }
    const double correct = (double)scored->class_rows[chosen];
    values[METRIC_ACCURACY] = correct / rows;
    values[METRIC_LOG_LOSS] = loss / rows;
    values[METRIC_F1_MACRO] = 2 * correct / (correct + rows) / (double)occurring;
    if (classes == 2 && occurring == 2) {
        values[METRIC_AUC] = 0.5;
        values[METRIC_AVERAGE_PRECISION] = (double)scored->class_rows[target->positive] / rows;
    }
}

struct metrics metrics_baseline(const struct features *features)
{
    const struct encoded_target *target = &features->encoding->target;
    struct metrics metrics = metrics_none();
    (target->labels.count ? score_shares : score_mean)(target, &features->scored, metrics.values);
    return metrics;
}
