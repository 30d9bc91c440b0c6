/* What a client asks for when it creates a sweep, and the job of each trial that follows from it.
 */
#ifndef DESCENT_API_SWEEP_REQUEST_H
#define DESCENT_API_SWEEP_REQUEST_H

#include "api/job_request.h"

struct sweep_request {
    json_t *job;   /* what the trials have in common, by dotted path */
    json_t *space; /* a member for each of the search's dimensions, in their order */
    json_t *name;  /* NULL if it has none */
    struct search search;
    bool places_rungs, takes_job_seed; /* until it is resolved */
};

/* sweep_request.c. On failure the readers leave nothing to free. */

enum error_code sweep_request_from_json(const json_t *json, struct sweep_request *sweep,
                                        struct error *err);

/* Whether a job's fields have `compare` or `space` among them, which makes it a sweep. */
bool job_json_is_sweep(const json_t *json);
bool job_form_is_sweep(const struct form *form);
/* From such a job. The form's arguments are those of job_request_from_form. */
enum error_code sweep_request_from_job_json(const json_t *json, struct sweep_request *sweep,
                                            struct error *err);
enum error_code sweep_request_from_job_form(const struct form *form, const char *dataset,
                                            const struct table *table, struct sweep_request *sweep,
                                            struct error *err);

void sweep_request_free(struct sweep_request *sweep);

/* Of a resolved request. sweep_request_from_json reads it back to an identical one. */
json_t *sweep_request_json(const struct sweep_request *sweep);

/* trial_request.c */

/*
 * The job at a point of the space, not yet resolved, and named after its params unless the sweep's
 * job has a name. A field that does not apply there, such as another optimizer's, is left out.
 * So is one whose value is wrong there if `clash` is given, which gets the reason unless it has
 * one.
 */
enum error_code trial_request(const struct sweep_request *sweep, const double *point,
                              struct job_request *request, struct error *clash, struct error *err);
/* The values of the space that apply at a point, by dotted path. */
json_t *trial_params(const struct sweep_request *sweep, const double *point);
/* One of them as a form would have it, and safe for a terminal. */
void trial_write_param(struct bytes *out, const json_t *value);

/*
 * Sets the search's scouts: the job as near as the space allows to what it is without one, and then
 * that with one list's item changed at a time.
 */
enum error_code trial_place_scouts(struct sweep_request *sweep, struct error *err);

/*
 * Leaves out each point of a grid whose params are an earlier one's, and lowers `trials` to match.
 * That reads a job for each point, so it is left until trials are to be proposed.
 */
enum error_code trial_skip_repeats(struct sweep_request *sweep, struct error *err);

/* Fills in what a job left open, or refuses it, as train_config_resolve does. */
struct job_resolver {
    enum error_code (*resolve)(void *context, struct job_request *request, struct error *err);
    void *context;
};

/* Tries each value of the space in a job, and fills in what the sweep left open. */
enum error_code sweep_request_resolve(struct sweep_request *sweep, struct job_resolver resolver,
                                      struct error *err);

#endif
