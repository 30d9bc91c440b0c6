/* The steps by which a new job comes to be stored, whether it was submitted or is a trial. */
#ifndef DESCENTD_JOBS_ENROLMENT_H
#define DESCENTD_JOBS_ENROLMENT_H

#include "server/jobs/job.h"

struct enrolment {
    struct job *job; /* not registered until it is committed */
    struct bytes config, events, state;
};

/* On the pool: checks a request against its tables and the service, and fills it in. */
enum error_code enrolment_resolve(const struct service *service, struct job_request *request,
                                  const struct feature_source *source, struct notices *notices,
                                  struct error *err);
/* On the pool, once the job's record has its id and its resolved request. */
enum error_code enrolment_prepare(struct enrolment *enrolment, struct error *err);
/* In a write. */
void enrolment_store(struct enrolment *enrolment, struct db *db);
/* After the commit: publishes its first events and registers it. It does not advance it. */
enum error_code enrolment_announce(struct enrolment *enrolment, struct error *err);
/* All but the job. */
void enrolment_free(struct enrolment *enrolment);

#endif
