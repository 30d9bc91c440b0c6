/*
 * Events as they are stored. A record is a short run of bytes with a version of its own; it holds
 * neither its seq nor its job, which the log keeps beside it. Making one formats no number, so only
 * those who listen pay for text.
 */
#ifndef DESCENT_API_EVENT_H
#define DESCENT_API_EVENT_H

#include "api/job.h"

enum event_type {
    EVENT_STATUS,
    EVENT_NOTICE,
    EVENT_STEP,
    EVENT_EPOCH,
    EVENT_DONE,
    EVENT_PROGRESS, /* never stored */
    EVENT_SWEEP,    /* likewise; the last of a sweep's stream */
    EVENT_TYPE_COUNT,
};

/* Ends with NULL. */
extern const char *const event_type_names[EVENT_TYPE_COUNT + 1];

/* Each appends one record to `out`, where a failure sticks. */
void event_record_status(struct bytes *out, enum job_status status);
void event_record_notice(struct bytes *out, const struct notice *notice);
/* `epochs` is the number that the job plans. */
void event_record_training(struct bytes *out, const struct train_event *event, uint64_t epochs);
/* Reads the job's `status`, `train`, `report` and `error`. */
void event_record_done(struct bytes *out, const struct job_view *job);

/* A committed event. All of it is borrowed. */
struct stored_event {
    uint64_t seq;
    const char *job;
    const char *name; /* the job's, for CSV; may be NULL */
    const void *record;
    size_t size;
};

/* EVENT_TYPE_COUNT for bytes that are no record. */
enum event_type event_record_type(const void *record, size_t size);

#endif
