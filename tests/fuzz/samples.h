/* A tiny table and jobs on it. Seeds are made from them at each run, so they are never stale. */
#ifndef TESTS_FUZZ_SAMPLES_H
#define TESTS_FUZZ_SAMPLES_H

#include "api/job_request.h"
#include "tests/fuzz/require.h"

enum { SAMPLE_JOBS = 5 };

extern const char sample_text[];

struct feature_source sample_source(const struct job_request *request);
/* As JSON, and resolved. */
const char *sample_job_text(size_t index);
const struct job_request *sample_job(size_t index);

/* Works on the smallest pieces until the job has ended or failed, or `pieces` are done. */
enum error_code sample_train(struct trainer *trainer, size_t pieces, struct model **kept);

/* Into the folder that FUZZ_CORPUS names, if it is set. */
void seed_write(const void *data, size_t size);

#endif
