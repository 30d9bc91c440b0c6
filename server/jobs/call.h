/* A call to the service that has to leave the loop before it can be answered. */
#ifndef DESCENTD_JOBS_CALL_H
#define DESCENTD_JOBS_CALL_H

#include "server/jobs/service.h"
#include "server/store/errand.h"

/* Longer than any id, so that one cut short still matches nothing. */
enum { ASKED_ID_SIZE = 48 };

/* It may be the first member of a larger struct. */
struct call {
    struct errand errand;
    struct service *service;
    struct caller caller;
    char id[ASKED_ID_SIZE];
    struct bytes json;
};

/* `size` zeroed bytes that start with the call. If it gives NULL, the caller has been told. */
void *call_create(size_t size, struct service *service, const char *id, struct caller caller);
/* Answers with the errand's error if it has one, and frees the call. */
void call_finish(struct call *call, struct answer answer);
/* An errand_done that answers with the call's id and JSON. */
void call_done(void *call);

void answer_error(struct caller caller, const struct error *err);
void answer_no_memory(struct caller caller);
void answer_job(struct caller caller, struct job_view job);

/* Replaces the text in `out`. It takes `json`, which is NULL if memory ran out. */
enum error_code json_to_text(json_t *json, struct bytes *out, struct error *err);

#endif
