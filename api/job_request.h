/* What a client asks for when it creates a job, from JSON or from form parts, and back to JSON. */
#ifndef DESCENT_API_JOB_REQUEST_H
#define DESCENT_API_JOB_REQUEST_H

#include "api/form.h"
#include "api/json.h"

enum preset { PRESET_TEXTBOOK, PRESET_RECIPE };

/* Owns its strings. One that is not set is NULL. */
struct job_request {
    char *dataset, *validation_dataset, *name, *from;
    enum preset preset;
    struct train_config config; /* each field in its own range, but not yet resolved */
};

/* On failure these leave nothing to free. `dataset` and `target` are required. */
enum error_code job_request_from_json(const json_t *json, struct job_request *request,
                                      struct error *err);

/*
 * Parts named `data` or `data.…` are passed over. `dataset` is the id of the uploaded part, or NULL
 * if the form must name one. A column's name in `table` is never split at its commas; without a
 * table, the result serves only to refuse a bad form early.
 */
enum error_code job_request_from_form(const struct form *form, const char *dataset,
                                      const struct table *table, struct job_request *request,
                                      struct error *err);

/* The same two for a job with `from`. What it leaves out comes from `inherited`, if that is set. */
enum error_code job_request_inherit_json(const json_t *inherited, const json_t *json,
                                         struct job_request *request, struct error *err);
enum error_code job_request_inherit_form(const json_t *inherited, const struct form *form,
                                         const char *dataset, const struct table *table,
                                         struct job_request *request, struct error *err);

void job_request_free(struct job_request *request);

/* Every field, defaults included. job_request_from_json reads it back to an identical request. */
json_t *job_request_json(const struct job_request *request);

#endif
