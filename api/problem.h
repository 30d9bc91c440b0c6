/* Errors on the wire: RFC 9457 problem documents. */
#ifndef DESCENT_API_PROBLEM_H
#define DESCENT_API_PROBLEM_H

#include "api/json.h"

#define PROBLEM_CONTENT_TYPE "application/problem+json"

/* The HTTP status of an error. */
unsigned problem_status(enum error_code code);
json_t *problem_json(const struct error *err);

/* A job's `error`: `code`, `message`, and `field`, `line` and `column` where they apply. */
json_t *error_json(const struct error *err);

/* The 409 of `?wait=true` for a "job" or a "sweep" that failed or, with no `error`, was cancelled.
 */
json_t *problem_unsuccessful_json(const char *kind, const char *id, const struct error *error);

#endif
