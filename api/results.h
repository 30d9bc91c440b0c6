/* Notices and metrics, as every resource shows them. */
#ifndef DESCENT_API_RESULTS_H
#define DESCENT_API_RESULTS_H

#include "api/json.h"

json_t *notice_json(const struct notice *notice);
/* An array. `notices` may be NULL. */
json_t *notices_json(const struct notices *notices);

/* An object of the metrics that apply. */
json_t *metrics_json(const struct metrics *metrics);
/* The same, with `confusion` and `thresholds` where the report has them. */
json_t *report_metrics_json(const struct report *report);
/* {"rows", "loss", "metrics"} */
json_t *report_json(const struct report *report);
json_t *importances_json(const struct importances *importances, const struct encoding *encoding);

#endif
