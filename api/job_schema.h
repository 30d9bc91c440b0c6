/* JSON Schema from the field table, so that what is documented is what is accepted. */
#ifndef DESCENT_API_JOB_SCHEMA_H
#define DESCENT_API_JOB_SCHEMA_H

#include "api/json.h"

/* A job as a JSON body. */
json_t *job_schema_request(void);
/* The names that a job's `config` always has. */
json_t *job_schema_names(void);
/* A job as form parts: the schema of each dotted path. */
json_t *job_schema_parts(void);
/* The schema of each param of an optimizer or a schedule, by name. */
json_t *job_schema_params(variant_table *table, size_t index);

#endif
