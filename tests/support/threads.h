/* A team of real threads for the core's tests. */
#ifndef TESTS_SUPPORT_THREADS_H
#define TESTS_SUPPORT_THREADS_H

#include "core/base/team.h"

/* As a group's setup and teardown: each test's state is then a team of four. */
int threads_start(void **state);
int threads_stop(void **state);

#endif
