/* One listener's view of stored events: NDJSON, Server-Sent Events, text or CSV. */
#ifndef DESCENT_API_EVENT_STREAM_H
#define DESCENT_API_EVENT_STREAM_H

#include "api/event.h"
#include "api/form.h"

enum event_format { EVENTS_NDJSON, EVENTS_SSE, EVENTS_TEXT, EVENTS_CSV };

struct event_options {
    enum event_format format;
    unsigned types; /* a bit for each event_type that is sent */
    uint64_t every;
    bool narrowed; /* `types` or `every` was given */
    /* The caller sets these. */
    bool many_jobs; /* text names each line's job */
    bool of_sweep;  /* unless it is narrowed, text has a line for each trial and no epochs */

    /* These are for the caller to apply. */
    bool has_after, follow;
    uint64_t after;
};

/* The names that event_options_read reads, for a route's list of known options. */
#define EVENT_OPTION_NAMES "format", "types", "every", "after", "follow"

/* `accept` and `last_event_id` are the request's headers, or NULL. */
enum error_code event_options_read(const struct form *query, const char *accept,
                                   const char *last_event_id, struct event_options *options,
                                   struct error *err);
const char *event_content_type(enum event_format format);

/* All output is appended to `out`, where a failure sticks. */
struct event_stream;

/* NULL when memory ran out. It writes what opens the stream, such as CSV's header. */
struct event_stream *event_stream_open(const struct event_options *options, struct bytes *out);
void event_stream_free(struct event_stream *stream);

/* Give it every event in order; it writes nothing for one that the options leave out. */
void event_stream_write(struct event_stream *stream, const struct stored_event *event,
                        struct bytes *out);

/* When no event will follow. It writes the last epochs that `every` has passed over. */
void event_stream_end(struct event_stream *stream, struct bytes *out);

/* After that, for a sweep: the text of its sweep_outcome_json. */
void event_stream_outcome(struct event_stream *stream, const struct bytes *outcome,
                          struct bytes *out);

/* For a running job, after a second of silence. Reads the job's id, status, request and train. */
void event_stream_progress(struct event_stream *stream, const struct job_view *job,
                           struct bytes *out);
/* For any stream, after 15 s of silence. It always writes something. `job` may be NULL. */
void event_stream_heartbeat(struct event_stream *stream, const struct job_view *job,
                            struct bytes *out);

#endif
