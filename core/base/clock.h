#ifndef DESCENT_BASE_CLOCK_H
#define DESCENT_BASE_CLOCK_H

#include <time.h>

/* Seconds from an arbitrary start. Deadlines are on this clock. */
static inline double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Seconds since 1970. */
static inline double unix_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
