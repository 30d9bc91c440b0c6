#include "api/results.h"

#include <math.h>

json_t *notice_json(const struct notice *notice)
{
    json_t *json = json_pack("{ss}", "code", notice->code);
    json = json_with_text(json, "column", notice->column);
    return json_with(json, "message", json_string(notice->message));
}

json_t *notices_json(const struct notices *notices)
{
    json_t *json = json_array();
    for (size_t i = 0; notices && i < notices->count; i++)
        json = json_with_item(json, notice_json(&notices->items[i]));
    return json;
}

json_t *metrics_json(const struct metrics *metrics)
{
    json_t *json = json_object();
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (isfinite(metrics->values[metric]))
            json = json_with(json, metric_name(metric), json_real(metrics->values[metric]));
    }
    return json;
}

static json_t *confusion_json(const struct report *report)
{
    json_t *rows = json_array();
    for (size_t actual = 0; actual < report->n_classes; actual++) {
        const uint64_t *counts = report->confusion + actual * report->n_classes;
        json_t *row = json_array();
        for (size_t predicted = 0; predicted < report->n_classes; predicted++)
            row = json_with_item(row, json_integer((json_int_t)counts[predicted]));
        rows = json_with_item(rows, row);
    }
    return rows;
}

static json_t *thresholds_json(const struct report *report)
{
    json_t *rows = json_array();
    for (size_t i = 0; i < report->n_thresholds; i++) {
        const struct threshold_row *row = &report->thresholds[i];
        rows = json_with_item(
            rows, json_pack("{so so so}", "threshold", json_finite(row->threshold), "precision",
                            json_finite(row->precision), "recall", json_finite(row->recall)));
    }
    return rows;
}

json_t *report_metrics_json(const struct report *report)
{
    json_t *json = metrics_json(&report->metrics);
    if (report->confusion)
        json = json_with(json, "confusion", confusion_json(report));
    if (report->n_thresholds)
        json = json_with(json, "thresholds", thresholds_json(report));
    return json;
}

json_t *report_json(const struct report *report)
{
    return json_pack("{sI so so}", "rows", (json_int_t)report->rows, "loss",
                     json_finite(report->loss), "metrics", report_metrics_json(report));
}

json_t *importances_json(const struct importances *importances, const struct encoding *encoding)
{
    json_t *json = json_array();
    for (size_t i = 0; i < importances->count; i++) {
        const struct column_importance *column = &importances->columns[i];
        char room[FEATURE_NAME_SIZE];
        json =
            json_with_item(json, json_pack("{ss so so}", "column",
                                           encoding_column_name(encoding, column->input, room),
                                           "importance", json_finite(column->rise),
                                           "standard_error", json_finite(column->standard_error)));
    }
    return json;
}
