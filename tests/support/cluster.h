/* Real NATS servers and workers on loopback, around the daemon of daemon.h. */
#ifndef TESTS_SUPPORT_CLUSTER_H
#define TESTS_SUPPORT_CLUSTER_H

#include "tests/support/client_steps.h"

#include <signal.h>

#define CLUSTER_TEST(test) cmocka_unit_test_teardown(test, cluster_teardown)

/* Fails the test unless the condition comes true in time. */
#define EVENTUALLY(condition)                           \
    for (double since = clock_seconds(); !(condition);) \
    wait_a_moment(since, #condition)

void wait_a_moment(double since, const char *condition);

struct process {
    pid_t pid;        /* 0 once it has ended */
    const char *name; /* of a worker, its id */
    const char *log, *folder;
    unsigned port; /* of a NATS server or a proxy */
};

/* A path in the test's scratch folder. */
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const char *content);
unsigned free_port(void);

/* One with JetStream, and with these further lines of configuration. It is accepting connections.
 */
struct process *nats_start(const char *configuration);
/* On the same port and files. */
void nats_restart(struct process *server);
const char *nats_url(const struct process *server);

/*
 * Starts the daemon with --threads 0 and a lease of a second, unless `flags` say otherwise. In one
 * test it always has the same port. Workers are given the same `url`.
 */
void cluster_start(const char *url, const char *const *flags);
/* Starts it again as it was last started. */
void cluster_restart(void);

/* A way to the daemon, as in proxy.h. Killing it cuts its connections. */
struct process *proxy_start(const char *unwanted);
void proxy_restart(struct process *proxy, const char *unwanted);
struct process *worker_start_behind(const struct process *proxy);

/* With one thread, unless `flags` say otherwise. The daemon lists it. */
struct process *worker_start(const char *const *flags);
/* The same, without waiting for anything. `binary` may be NULL. */
struct process *worker_spawn(const char *binary, const char *const *flags);
/* It has printed its id. */
struct process *worker_await(struct process *worker);
/* It must exit with 1, and have logged `reason`. */
void assert_refused(struct process *worker, const char *reason);

void process_signal(const struct process *process, int signal);
void process_kill(struct process *process);
/* With SIGTERM. It must exit with 0. */
void process_stop(struct process *process);

/* The worker that has the job now, or NULL. */
struct process *holder_of(const char *job);

/* Workers that still run must stop cleanly. */
int cluster_teardown(void **state);

/* What a job did, for another with the same config to be held to. */
struct reference {
    const char *config;
    const json_t *epochs;
    const char *weights;
    size_t weights_size;
};

struct reference reference_of(const char *job);
/* It waits for the job, which must succeed with each of those epochs once, and those weights. */
void assert_repeats(const char *job, const struct reference *reference);
const char *submit_again(const struct reference *reference);

#endif
