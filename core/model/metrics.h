/*
 * Metrics in the target's own units, gathered a block of rows at a time. Weights count in the loss
 * alone: in a metric, every row counts once.
 */
#ifndef DESCENT_MODEL_METRICS_H
#define DESCENT_MODEL_METRICS_H

#include "core/features/features.h"
#include "core/model/network.h"

enum metric {
    METRIC_RMSE,
    METRIC_MAE,
    METRIC_R2,
    METRIC_ACCURACY,
    METRIC_LOG_LOSS,
    METRIC_F1_MACRO,
    METRIC_AUC,
    METRIC_AVERAGE_PRECISION,
    METRIC_COUNT,
};

const char *metric_name(enum metric metric);

/* NaN where a metric does not apply. */
struct metrics {
    double values[METRIC_COUNT];
};

static inline struct metrics metrics_none(void)
{
    struct metrics metrics;
    for (size_t i = 0; i < METRIC_COUNT; i++)
        metrics.values[i] = NAN;
    return metrics;
}

enum { MAX_CONFUSION_CLASSES = 1000 };

struct threshold_row {
    double threshold, precision, recall;
};

/* Metrics with the tables that only a final result carries. */
struct report {
    size_t rows;
    double loss;
    struct metrics metrics;
    size_t n_classes;
    uint64_t *confusion; /* [actual][predicted]; NULL for regression or too many classes */
    struct threshold_row *thresholds;
    size_t n_thresholds;
};

void report_free(struct report *report);

struct scorer;

/* For up to `max_rows` rows between resets. It borrows the encoding. */
enum error_code scorer_create(const struct encoding *encoding, size_t max_rows,
                              struct scorer **scorer, struct error *err);
/* Of two classes: the probability from which a row is positive. It starts as 0.5. */
void scorer_set_threshold(struct scorer *scorer, double threshold);
void scorer_reset(struct scorer *scorer);
/* The result does not depend on how the rows are cut into blocks. */
void scorer_add(struct scorer *scorer, const struct samples *samples, size_t first, size_t count,
                const struct outputs *outputs);
/* The weighted mean of the rows' losses. */
double scorer_loss(const struct scorer *scorer);
struct metrics scorer_metrics(struct scorer *scorer);
enum error_code scorer_report(struct scorer *scorer, struct report *report, struct error *err);
/* `scorer` may be NULL. */
void scorer_free(struct scorer *scorer);

/* The metrics of predicting the training mean or class shares, on the rows that score a model. */
struct metrics metrics_baseline(const struct features *features);

#endif
