/* The service inside the test's own process. Each call runs the loop until it is answered. */
#ifndef TESTS_SUPPORT_RIG_H
#define TESTS_SUPPORT_RIG_H

#include "server/jobs/cursor.h"
#include "server/jobs/idempotency.h"
#include "server/jobs/upload.h"
#include "tests/support/disk.h"
#include "tests/support/expect.h"

struct rig {
    uv_loop_t loop;
    struct service *service;
    const char *directory;
    const char *penguins; /* a dataset's id */
};

extern struct rig rig;

/* For cmocka: a service on two threads that has the penguins. It must never sync on the loop. */
int rig_setup(void **state);
int rig_teardown(void **state);
#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_setup, rig_teardown)

/* Runs the tests on a fast disk, and again with 10 ms added to every sync. */
#define rig_run_tests(tests)                                       \
    (cmocka_run_group_tests_name("fast disk", tests, NULL, NULL) + \
     cmocka_run_group_tests_name("slow disk", tests, rig_slow_disk, NULL))
int rig_slow_disk(void **state);

void rig_open(unsigned threads);
void rig_close(void);
void rig_restart(unsigned threads);

/* One turn of the loop. The test fails if nothing is under way. */
void rig_turn(void);
void rig_run_for(double seconds);

/* A copy of an answer. */
struct reply {
    bool arrived, created;
    struct error error;
    const char *id;
    json_t *json;
    struct model *model;
    struct upload *upload;
    struct cursor *cursor;
};

/* A caller who fills `reply`. The test releases its model. */
struct caller rig_caller(struct reply *reply);
struct reply rig_await(struct reply *reply);

typedef void rig_function(struct service *service, const char *id, struct caller caller);
struct reply rig_call(rig_function *function, const char *id);
/* The test fails on an error. */
json_t *rig_json(rig_function *function, const char *id);

/* Read and finished. `options` is as read_options_parse takes it. */
struct upload *rig_upload(const char *text, const char *options);
void rig_read_upload(struct upload *upload, const char *options);
struct reply rig_add(struct upload *upload);

/* `fields` are JSON members, with ' for ". */
void rig_start_submit(const char *dataset, const char *fields, struct upload *upload,
                      struct reply *reply);
struct reply rig_submit(const char *dataset, const char *fields, struct upload *upload);
/* The id of a new job that predicts the penguins' species. */
const char *rig_job(const char *fields);
#define ENDLESS "'epochs':900000,'batch_size':1"

double rig_epoch(const char *job);
void rig_await_epoch(const char *job, double epoch);
/* A checksum of the job's kept model. */
uint64_t rig_model_sum(const char *job);

struct cursor *rig_cursor(struct cursor_request request);
/* How often any cursor has been woken. */
size_t rig_wakes(void);
/* Appends up to `limit` events to a JSON array. It stops at the end or, unless `waits`, a wait. */
enum cursor_result rig_read(struct cursor *cursor, json_t *events, size_t limit, bool waits);
/* The whole stream of a job, once it has ended. */
json_t *rig_events(const char *job);

/* Checks that seqs rise and that epochs count from 1. Gives the epochs' losses. */
json_t *rig_losses(const json_t *events);

#endif
