/* A record taken apart, for the writers of each format. */
#ifndef DESCENT_API_EVENT_DECODE_H
#define DESCENT_API_EVENT_DECODE_H

#include "api/event.h"

struct event {
    enum event_type type;
    uint64_t seq;           /* 0 for progress */
    const char *job, *name; /* NULL for the progress of no job */

    /* Steps and epochs come by the thousand, so they are kept as numbers. */
    struct train_event train;
    uint64_t epochs;

    /* The others are kept as the text of a JSON object. */
    const char *members;
    size_t members_size;
};

/* False for bytes that are no record. `event` borrows from `stored`. */
bool event_decode(const struct stored_event *stored, struct event *event);

static inline bool event_is_numeric(enum event_type type)
{
    return type == EVENT_STEP || type == EVENT_EPOCH;
}

#endif
