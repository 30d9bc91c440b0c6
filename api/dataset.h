/* The dataset resource, its options and its rows. */
#ifndef DESCENT_API_DATASET_H
#define DESCENT_API_DATASET_H

#include "api/form.h"
#include "api/json.h"

/*
 * Sets `options` from the parts whose names start with `prefix`, which is "data." or "". With "",
 * `from` is passed over and any other stranger is refused. `*name` borrows the option `name` if it
 * is there; where a name means nothing, pass NULL. The caller frees `options`, also on failure.
 */
enum error_code dataset_options_read(const struct form *form, const char *prefix,
                                     struct read_options *options, const char **name,
                                     struct error *err);

/* What is shown of a dataset. All of it is borrowed. */
struct dataset_view {
    const char *id;
    const char *name;    /* may be NULL */
    const char *options; /* as read_options_print wrote them */
    const struct table *table;
    uint64_t bytes;
    double created_at; /* Unix seconds */
};

json_t *dataset_json(const struct dataset_view *dataset);

/* Writes {"data": [[cell, …], …]} for the query's `offset` and `limit`, and refuses others. */
enum error_code dataset_rows_write(const struct table *table, const struct form *query,
                                   struct bytes *out, struct error *err);

#endif
