/* The dataset resource and its rows. */
#ifndef DESCENT_API_DATASET_H
#define DESCENT_API_DATASET_H

#include "api/form.h"
#include "api/json.h"

/* What is shown of a dataset. All of it is borrowed. */
struct dataset_view {
    const char *id;
    const char *name; /* may be NULL */
    const struct table *table;
    uint64_t bytes;
    double created_at; /* Unix seconds */
};

json_t *dataset_json(const struct dataset_view *dataset);

/* Writes {"data": [[cell, …], …]} for the query's `offset` and `limit`. */
enum error_code dataset_rows_write(const struct table *table, const struct form *query,
                                   struct bytes *out, struct error *err);

#endif
