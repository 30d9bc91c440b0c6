/* One job field's value, between JSON or form text and its place in a request. */
#ifndef DESCENT_API_FIELD_VALUE_H
#define DESCENT_API_FIELD_VALUE_H

#include "api/job_fields.h"

static inline bool field_is_list(const struct job_field *field)
{
    return field->kind == FIELD_INTEGERS || field->kind == FIELD_COLUMNS;
}

/*
 * The JSON that a form's text stands for. Text that does not fit the field stays a string, for
 * field_set to refuse. `table` may be NULL.
 */
json_t *field_json_of_text(const struct job_field *field, const char *text,
                           const struct table *table);

/* Checks `value`, which is not null, and stores it. Errors name the field as `path`. */
enum error_code field_set(const struct job_field *field, const char *path, const json_t *value,
                          struct job_request *request, struct error *err);

json_t *field_get(const struct job_field *field, const struct job_request *request);

#endif
