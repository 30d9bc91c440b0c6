/* A job that continues another: what it inherits, and what it may not change. */
#ifndef DESCENT_API_CONTINUATION_H
#define DESCENT_API_CONTINUATION_H

#include "api/job.h"

/* The `inherited` of a request with `from`: the parent's id, and its config less name and budgets.
 */
json_t *continuation_defaults(const struct job_view *parent);

/* Both are resolved. Refuses a change to anything that the weights or their state depend on. */
enum error_code continuation_check(const struct job_request *parent,
                                   const struct job_request *request, struct error *err);

#endif
