/* Calls to a daemon that may die or fail under them. Unlike client.h, any answer will do. */
#ifndef TESTS_SUPPORT_ATTEMPT_H
#define TESTS_SUPPORT_ATTEMPT_H

#include "tests/support/daemon.h"
#include "tests/support/expect.h"

struct attempt {
    const char *method; /* by default GET, or POST if there is a body */
    const char *path, *body, *header;
    size_t size; /* 0 for text */
};

/* It lasts until the next call. */
struct outcome {
    long status; /* 0 unless the answer came whole */
    struct bytes body;
    json_t *json; /* the document, or an array of the stored events; else NULL */
};

#define TRY(...) attempt_call((struct attempt){__VA_ARGS__}, 0)
/* An answer with another status fails the test. NULL if none came. */
#define TRY_FOR(status, ...) attempt_call((struct attempt){__VA_ARGS__}, status)
const struct outcome *attempt_call(struct attempt attempt, long status);

/*
 * What an undisturbed run of a job must have in common with any other, as new JSON: of `events`,
 * the steps and the epochs without their times.
 */
json_t *timeless_curve(const json_t *events);
/* Likewise, a sweep's trials. */
json_t *timeless_trials(const json_t *sweep);
/* A checksum of the job's weights. False if no answer came. */
bool weights_sum(const char *job, uint32_t *sum);

/* `curve` is where `whole` starts. */
void assert_curve_starts(const json_t *whole, const json_t *curve, const char *job);

/* From a variable of the environment. */
unsigned long setting(const char *name, unsigned long fallback);

#endif
