/* What faults.c tells the daemon that was linked with fault_points.c, in memory that they share. */
#ifndef TESTS_PROOF_FAULT_PLAN_H
#define TESTS_PROOF_FAULT_PLAN_H

#include <stdatomic.h>
#include <stddef.h>

/* The variable that has its descriptor. */
#define FAULT_PLAN "FAULT_PLAN"

enum fault_kind { FAULT_NONE, FAULT_MEMORY, FAULT_WRITE };

enum { FAULT_CALLERS = 12 };

struct fault_plan {
    atomic_int kind;
    atomic_long to_pass, to_fail; /* calls of that kind: first these succeed, then those fail */
    atomic_int error;             /* the errno of a write */
    atomic_bool fired;
    size_t callers[FAULT_CALLERS]; /* of the first call that failed, as offsets in the program */
};

#endif
