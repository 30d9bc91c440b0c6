/*
 * A mixed load: clients that upload, train, pause, cancel, name, continue, sweep and delete, each
 * to a plan of its own. They repeat what got no answer, remember what did, and hold every result
 * against that of an undisturbed run.
 */
#ifndef TESTS_SUPPORT_LOAD_H
#define TESTS_SUPPORT_LOAD_H

#include "tests/support/attempt.h"

struct load_counts {
    size_t acknowledged, exact, cancelled, crash_loops;
};

struct load;

/* The first load of a program runs each plan undisturbed, for the results to compare with. */
struct load *load_create(void);

/* Each client takes a step. False if a call got no answer. */
bool load_turn(struct load *load);
/* Checks that all that has been acknowledged is still so. */
void load_audit(struct load *load);
/* Takes each client to the end of its plan, where it has deleted all that it made. */
void load_drain(struct load *load);

struct load_counts load_counts(const struct load *load);

/* The daemon has no dataset, job, sweep or alias, and no file of one. */
void assert_daemon_is_empty(void);

#endif
