/* The steps that most tests of the service take. Job fields are JSON members with ' for ". */
#ifndef TESTS_SUPPORT_CLIENT_STEPS_H
#define TESTS_SUPPORT_CLIENT_STEPS_H

#include "tests/support/client.h"

#define PENGUINS "tests/data/penguins.csv"
#define JSON_TYPE "Content-Type: application/json"

/* It would take most of an hour, so it is still running whenever a test looks. */
#define ENDLESS_MODEL "'target':'species','model':{'hidden':[256,256]},'batch_size':8"
#define ENDLESS ENDLESS_MODEL ",'epochs':900000"

#define DAEMON_TEST(test) cmocka_unit_test_setup_teardown(test, daemon_setup, daemon_teardown)
/* For a test that starts its own. */
#define FLAGS_TEST(test) cmocka_unit_test_teardown(test, daemon_teardown)

/* The JSON of a 200. */
const json_t *get(const char *pattern, ...) __attribute__((format(printf, 1, 2)));

/* A sample of /metrics, by its name and labels, with ' for ". */
double metric(const char *series);

/* These return the new id. */
const char *upload(const char *table);
const char *upload_penguins(void);
const char *submit(const char *dataset, const char *fields);
/* It has succeeded. */
const char *train(const char *dataset, const char *fields);

struct reply *post_job(const char *dataset, const char *fields, long expect);
/* `action` is cancel, pause or resume. */
const json_t *control(const char *job, const char *action, long expect);
/* Returns once the job has stored an epoch beyond those that it has now. */
void await_new_epoch(const char *job);

/* The job that a reply's Location names. */
const char *located_job(const struct reply *reply);
const json_t *events_of_type(const json_t *events, const char *type);
const json_t *last_of(const json_t *array);
/* The ids of a page, with a space after each. */
const char *page_ids(const json_t *page);

/* The event without its seq, its job and its time. */
const json_t *timeless(const json_t *event);
/* What follows the header of the job's safetensors file. */
struct bytes_reader tensors_of(const char *job);
/* The first `epochs` epochs are the same in all but their time. */
void assert_same_epochs(const char *job, const char *other, size_t epochs);
void assert_same_weights(const char *job, const char *other);
/* `field` may be NULL. */
void assert_problem(const struct reply *reply, const char *code, const char *field,
                    const char *mention);

#endif
