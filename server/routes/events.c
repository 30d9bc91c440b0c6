#include "api/event_stream.h"
#include "api/sweep_id.h"
#include "server/jobs/cursor.h"
#include "server/routes/handlers.h"

#include <string.h>

enum { BATCH_BYTES = 16 << 10, HEARTBEAT_SECONDS = 15 };

struct listening {
    struct event_options options;
    struct cursor *cursor;
    struct event_stream *stream; /* NULL until the first fill */

    /* A sweep's stream ends with its outcome. */
    struct sweep_id sweep;
    enum { OUTCOME_UNASKED, OUTCOME_ASKED, OUTCOME_ANSWERED } outcome_state;
    struct bytes outcome;
};

static void release(void *state)
{
    struct listening *listening = state;
    cursor_close(listening->cursor);
    bytes_free(&listening->outcome);
    if (listening->stream)
        event_stream_free(listening->stream);
}

static void outcome_arrived(void *context, const struct answer *answer)
{
    struct request *request = context;
    struct listening *listening = request->state;
    if (!answer->error) {
        listening->outcome = *answer->json;
        *answer->json = (struct bytes){0};
    }
    listening->outcome_state = OUTCOME_ANSWERED;
    request_wake(request);
    request_release(request);
}

static enum stream_state end_stream(struct request *request, struct bytes *out)
{
    struct listening *listening = request->state;
    if (listening->outcome_state == OUTCOME_UNASKED) {
        event_stream_end(listening->stream, out);
        if (!listening->options.of_sweep)
            return STREAM_ENDED;
        listening->outcome_state = OUTCOME_ASKED;
        service_get_sweep_outcome(request->service, listening->sweep.text,
                                  (struct caller){outcome_arrived, request_hold(request)});
    }
    if (listening->outcome_state != OUTCOME_ANSWERED)
        return STREAM_OPEN;
    if (!listening->outcome.size)
        return STREAM_BROKEN;
    event_stream_outcome(listening->stream, &listening->outcome, out);
    return STREAM_ENDED;
}

static enum stream_state fill(struct request *request, struct bytes *out)
{
    struct listening *listening = request->state;
    if (!listening->stream)
        listening->stream = event_stream_open(&listening->options, out);
    while (listening->stream && !out->failed) {
        if (out->size >= BATCH_BYTES)
            return STREAM_OPEN;
        struct stored_event event;
        switch (cursor_next(listening->cursor, &event)) {
        case CURSOR_EVENT:
            event_stream_write(listening->stream, &event, out);
            break;
        case CURSOR_WAIT:
            return STREAM_OPEN;
        case CURSOR_END:
            return end_stream(request, out);
        case CURSOR_BROKEN:
            return STREAM_BROKEN;
        }
    }
    return STREAM_BROKEN;
}

struct silence {
    struct event_stream *stream;
    struct bytes *out;
};

static void show_progress(void *context, const struct job_view *job)
{
    struct silence *silence = context;
    if (job->status == JOB_RUNNING)
        event_stream_progress(silence->stream, job, silence->out);
}

static void beat(void *context, const struct job_view *job)
{
    struct silence *silence = context;
    if (!silence->out->size)
        event_stream_heartbeat(silence->stream, job, silence->out);
}

static void break_silence(struct request *request, double seconds, struct bytes *out)
{
    struct listening *listening = request->state;
    struct silence silence = {listening->stream, out};
    if (!listening->stream)
        return;
    cursor_visit_jobs(listening->cursor, show_progress, &silence);
    if (seconds < HEARTBEAT_SECONDS)
        return;
    if (!listening->options.many_jobs)
        cursor_visit_jobs(listening->cursor, beat, &silence);
    beat(&silence, NULL);
}

static enum error_code start_stream(struct request *request, const struct answer *answer,
                                    struct error *err)
{
    static const struct stream_source source = {.fill = fill, .break_silence = break_silence};
    (void)err;
    struct listening *listening = request->state;
    listening->cursor = answer->cursor;
    /* An EventSource reconnects after every end but this one. */
    if (listening->options.has_after && cursor_is_spent(listening->cursor))
        reply_empty(request, 204);
    else
        reply_stream(request, event_content_type(listening->options.format), &source);
    return ERR_NONE;
}

static enum error_code read_options(struct request *request, struct event_options *options,
                                    struct error *err)
{
    return event_options_read(&request->query, request_header(request, "Accept"),
                              request_header(request, "Last-Event-ID"), options, err);
}

enum error_code events_check_options(struct request *request, struct error *err)
{
    struct event_options options;
    return read_options(request, &options, err);
}

static enum error_code listen_to(struct request *request, const char *const *jobs, size_t n_jobs,
                                 bool is_sweep, struct error *err)
{
    struct listening *listening = request_state(request, sizeof *listening, release);
    if (!listening)
        return error_no_memory(err);
    if (read_options(request, &listening->options, err))
        return err->code;
    listening->options.many_jobs = n_jobs != 1 || is_sweep;
    listening->options.of_sweep = is_sweep;
    if (is_sweep)
        text_format(listening->sweep.text, sizeof listening->sweep.text, "%s", jobs[0]);
    const struct cursor_request wanted = {.jobs = jobs,
                                          .n_jobs = n_jobs,
                                          .is_sweep = is_sweep,
                                          .has_after = listening->options.has_after,
                                          .after = listening->options.after,
                                          .follow = listening->options.follow,
                                          .wake = request_wake,
                                          .context = request};
    cursor_open(request->service, &wanted, request_caller(request, start_stream));
    return ERR_NONE;
}

enum error_code events_of_job(struct request *request, const char *id, struct error *err)
{
    return listen_to(request, &id, 1, false, err);
}

enum error_code events_of_sweep(struct request *request, const char *id, struct error *err)
{
    return listen_to(request, &id, 1, true, err);
}

enum error_code job_events_get(struct request *request, struct error *err)
{
    return events_of_job(request, request->id, err);
}

enum error_code job_ids_read(const struct form *form, size_t most, struct names *ids,
                             struct error *err)
{
    *ids = (struct names){0};
    size_t capacity = 0;
    for (size_t i = 0; i < form->count; i++) {
        const char *at = strcmp(form->parts[i].name, "jobs") == 0 ? form->parts[i].value : NULL;
        while (at) {
            size_t length = strcspn(at, ",");
            if (!length || ids->count == most)
                return error_set(err, ERR_INVALID, "jobs",
                                 "jobs: expected 1 to %zu job ids, with commas between them", most);
            if (!array_reserve(&ids->items, &capacity, ids->count + 1, sizeof *ids->items))
                return error_no_memory(err);
            ids->items[ids->count] = strndup(at, length);
            if (!ids->items[ids->count++])
                return error_no_memory(err);
            at = at[length] ? at + length + 1 : NULL;
        }
    }
    return ERR_NONE;
}

enum error_code sweep_id_check(const struct form *form, struct error *err)
{
    size_t sweeps = 0;
    for (size_t i = 0; i < form->count; i++)
        sweeps += strcmp(form->parts[i].name, "sweep") == 0;
    if (sweeps && (sweeps > 1 || form_get(form, "jobs") || !*form_get(form, "sweep")))
        return error_set(err, ERR_INVALID, "sweep", "sweep: expected one id, in place of jobs");
    return ERR_NONE;
}

enum error_code events_get(struct request *request, struct error *err)
{
    const char *sweep = form_get(&request->query, "sweep");
    if (sweep && (sweep_id_check(&request->query, err) || scope_check(&request->scope, sweep, err)))
        return err->code;
    if (sweep)
        return events_of_sweep(request, sweep, err);
    struct names ids;
    enum error_code code = job_ids_read(&request->query, MAX_CURSOR_JOBS, &ids, err);
    if (!code && !ids.count)
        code = scope_check(&request->scope, NULL, err);
    for (size_t i = 0; !code && i < ids.count; i++)
        if (!(code = job_id_resolve(request, &ids.items[i], err)))
            code = scope_check(&request->scope, ids.items[i], err);
    if (!code)
        code = listen_to(request, (const char *const *)ids.items, ids.count, false, err);
    names_free(&ids);
    return code;
}
