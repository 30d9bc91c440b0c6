/* A sweep's space, between its JSON and the search's dimensions. */
#ifndef DESCENT_API_SWEEP_SPACE_H
#define DESCENT_API_SWEEP_SPACE_H

#include "api/sweep_request.h"

/* Each sets the sweep's `space` and its search's dimensions. */
enum error_code space_read(const json_t *space, struct sweep_request *sweep, struct error *err);
enum error_code space_read_race(const json_t *compare, struct sweep_request *sweep,
                                struct error *err);

/* Every dimension's value at a point, by dotted path. */
json_t *space_values(const struct sweep_request *sweep, const double *point);

/* Says that the error's field is one of the space, and gives its code. */
enum error_code space_blame(struct error *err);

/* Adds a job's field or group of fields to `flat` by dotted path, each in its one spelling. */
enum error_code job_flatten(json_t *flat, const char *name, json_t *value, struct error *err);

#endif
