/* A listener's place in the event log. It gives committed events, each once and in order. */
#ifndef DESCENTD_JOBS_CURSOR_H
#define DESCENTD_JOBS_CURSOR_H

#include "api/event.h"
#include "server/jobs/service.h"

enum { MAX_CURSOR_JOBS = 1000 };

struct cursor_request {
    const char *const *jobs; /* ids */
    size_t n_jobs;           /* 0 follows every job, without end */
    bool is_sweep;           /* the one id is a sweep's, which stands for all its trials */
    /* Without `has_after`, named jobs replay from their start, and "every job" starts now. */
    bool has_after;
    uint64_t after;
    bool follow; /* false ends at the present */

    /* Called once after each CURSOR_WAIT, when there is more. It must call no cursor function. */
    void (*wake)(void *context);
    void *context;
};

/* Sets `cursor`. An unknown job or sweep is ERR_NOT_FOUND. */
void cursor_open(struct service *service, const struct cursor_request *request,
                 struct caller caller);
/* At any time. `cursor` may be NULL. */
void cursor_close(struct cursor *cursor);

/* Whether its jobs have all ended and none of their events comes after its place. */
bool cursor_is_spent(const struct cursor *cursor);

enum cursor_result {
    CURSOR_EVENT,
    CURSOR_WAIT,
    CURSOR_END,
    CURSOR_BROKEN, /* events are missing: their job was deleted, or they could not be read */
};

/* `event` is valid until the next call, or until the loop goes on. */
enum cursor_result cursor_next(struct cursor *cursor, struct stored_event *event);

/* Shows each of its jobs that has not ended, as it is now: for progress and heartbeats. */
void cursor_visit_jobs(const struct cursor *cursor,
                       void (*visit)(void *context, const struct job_view *job), void *context);

#endif
