#include "api/event_stream.h"

#include "api/event_formats.h"
#include "api/sweep_id.h"
#include "api/write.h"

#include <stdlib.h>

/* The latest epoch that `every` passed over. It may turn out to be its job's last. */
struct held_epoch {
    char *job, *name;
    struct event event;
    bool waiting;
};

struct event_stream {
    struct event_options options;
    struct text_table table;
    uint64_t highest_seq;
    struct held_epoch *held; /* one for each unfinished job that has had an epoch passed over */
    size_t n_held, held_capacity;
};

struct event_stream *event_stream_open(const struct event_options *options, struct bytes *out)
{
    struct event_stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return NULL;
    stream->options = *options;
    stream->table.many_jobs = options->many_jobs;
    stream->table.of_sweep = options->of_sweep;
    if (options->of_sweep && options->format == EVENTS_TEXT && !options->narrowed)
        stream->options.types &= ~(1U << EVENT_STATUS | 1U << EVENT_STEP | 1U << EVENT_EPOCH);
    if (options->format == EVENTS_CSV)
        event_write_csv_header(out, options->types & 1U << EVENT_STEP ? EVENT_STEP : EVENT_EPOCH);
    return stream;
}

static void held_free(struct held_epoch *held)
{
    free(held->job);
    free(held->name);
}

void event_stream_free(struct event_stream *stream)
{
    if (!stream)
        return;
    for (size_t i = 0; i < stream->n_held; i++)
        held_free(&stream->held[i]);
    free(stream->held);
    free(stream);
}

static void write_sse(struct event_stream *stream, const struct event *event, struct bytes *out)
{
    /* A held epoch can come late, and must not move a reconnect backwards. */
    if (event->seq > stream->highest_seq) {
        stream->highest_seq = event->seq;
        write_text(out, "id: ");
        write_u64(out, event->seq);
        write_text(out, "\n");
    }
    write_text(out, "event: ");
    write_text(out, event_type_names[event->type]);
    write_text(out, "\ndata: ");
    event_write_json(out, event);
    write_text(out, "\n\n");
}

static void write_event(struct event_stream *stream, const struct event *event, struct bytes *out)
{
    switch (stream->options.format) {
    case EVENTS_NDJSON:
        event_write_json(out, event);
        write_text(out, "\n");
        break;
    case EVENTS_SSE:
        write_sse(stream, event, out);
        break;
    case EVENTS_TEXT:
        event_write_text(out, &stream->table, event);
        break;
    case EVENTS_CSV:
        /* CSV has no comments, but its readers pass over an empty line. */
        if (event_is_numeric(event->type))
            event_write_csv(out, event);
        else
            write_text(out, "\n");
        break;
    }
}

static bool wants(const struct event_stream *stream, enum event_type type)
{
    return stream->options.types & 1U << type;
}

static struct held_epoch *find_held(const struct event_stream *stream, const char *job)
{
    for (size_t i = 0; i < stream->n_held; i++) {
        if (strcmp(stream->held[i].job, job) == 0)
            return &stream->held[i];
    }
    return NULL;
}

static struct held_epoch *add_held(struct event_stream *stream, const struct event *event)
{
    struct held_epoch held = {.job = strdup(event->job),
                              .name = strdup(event->name ? event->name : "")};
    if (!held.job || !held.name ||
        !array_reserve(&stream->held, &stream->held_capacity, stream->n_held + 1, sizeof held)) {
        held_free(&held);
        return NULL;
    }
    stream->held[stream->n_held] = held;
    return &stream->held[stream->n_held++];
}

static void thin_epoch(struct event_stream *stream, const struct event *event, struct bytes *out)
{
    uint64_t epoch = event->train.epoch;
    bool shown = epoch % stream->options.every == 0 || epoch == event->epochs;
    struct held_epoch *held = find_held(stream, event->job);
    if (shown)
        write_event(stream, event, out);
    else if (!held && !(held = add_held(stream, event)))
        out->failed = true;
    if (held) {
        held->event = *event;
        held->event.job = held->job;
        held->event.name = held->name;
        held->waiting = !shown;
    }
}

static void write_held(struct event_stream *stream, const struct held_epoch *held,
                       struct bytes *out)
{
    if (held->waiting)
        write_event(stream, &held->event, out);
}

/* `held` may be NULL. */
static void release_held(struct event_stream *stream, struct held_epoch *held, struct bytes *out)
{
    if (!held)
        return;
    write_held(stream, held, out);
    held_free(held);
    *held = stream->held[--stream->n_held];
}

void event_stream_end(struct event_stream *stream, struct bytes *out)
{
    for (size_t i = 0; i < stream->n_held; i++)
        write_held(stream, &stream->held[i], out);
}

void event_stream_outcome(struct event_stream *stream, const struct bytes *outcome,
                          struct bytes *out)
{
    if (wants(stream, EVENT_SWEEP))
        write_event(stream,
                    &(struct event){.type = EVENT_SWEEP,
                                    .members = outcome->data,
                                    .members_size = outcome->size},
                    out);
}

/* A sweep's trials have the same table, so a person needs the first one's notices only. */
static bool repeats_notice(const struct event_stream *stream, const struct event *event)
{
    const struct event_options *options = &stream->options;
    return event->type == EVENT_NOTICE && options->of_sweep && options->format == EVENTS_TEXT &&
           !options->narrowed && id_is_trial(event->job) && trial_number(event->job) > 0;
}

void event_stream_write(struct event_stream *stream, const struct stored_event *event,
                        struct bytes *out)
{
    struct event decoded;
    if (!event_decode(event, &decoded)) {
        out->failed = true;
        return;
    }
    /* After an epoch, a change of status is a pause or the end. */
    if (decoded.type == EVENT_DONE || decoded.type == EVENT_STATUS)
        release_held(stream, find_held(stream, decoded.job), out);
    if (!wants(stream, decoded.type) || repeats_notice(stream, &decoded))
        return;
    if (decoded.type == EVENT_EPOCH)
        thin_epoch(stream, &decoded, out);
    else
        write_event(stream, &decoded, out);
}

void event_stream_heartbeat(struct event_stream *stream, const struct job_view *job,
                            struct bytes *out)
{
    json_t *members =
        job ? json_with_members(json_pack("{ss}", "status", job_status_names[job->status]),
                                job_progress_json(job))
            : json_object();
    struct bytes text = {0};
    json_write(&text, members);
    json_decref(members);
    struct event event = {.type = EVENT_PROGRESS,
                          .job = job ? job->id : NULL,
                          .members = text.data,
                          .members_size = text.size};
    if (text.failed)
        out->failed = true;
    else
        write_event(stream, &event, out);
    bytes_free(&text);
}

void event_stream_progress(struct event_stream *stream, const struct job_view *job,
                           struct bytes *out)
{
    if (wants(stream, EVENT_PROGRESS))
        event_stream_heartbeat(stream, job, out);
}
