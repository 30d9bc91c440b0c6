/* Opens the tables that a job trains and validates on. */
#ifndef DESCENTD_JOBS_INPUTS_H
#define DESCENTD_JOBS_INPUTS_H

#include "server/jobs/service.h"
#include "server/store/db.h"
#include "server/store/errand.h"

struct inputs {
    struct errand errand; /* holds the error, if there is one */
    struct feature_source source;
    atomic_bool abandoned; /* set it to have `done` called soon, with or without the tables */

    struct service *service;
    const struct job_request *request;
    errand_done *done;
    void *context;
    struct file_name validation_source;
    uint8_t validation_digest[DIGEST_SIZE];
    struct read_options validation_options;
};

/* Fills in what `source` lacks. `done` is given `context`, perhaps before this returns. */
void inputs_open(struct inputs *inputs, struct service *service, const struct job_request *request,
                 errand_done *done, void *context);
/* A step of that, off the loop, once the table and the `validation_` members are set. */
void inputs_read_validation(struct inputs *inputs, const struct directory *directory,
                            struct error *err);
/* Best done off the loop. */
void inputs_close(struct inputs *inputs);

/* Refuses a request whose datasets are not stored. */
void inputs_check(struct db *db, const struct job_request *request);

#endif
