#include "api/event.h"

#include "api/event_decode.h"
#include "api/results.h"

#include <math.h>

enum { RECORD_VERSION = 1, RECORD_HEAD = 2 };

_Static_assert(METRIC_COUNT <= 16, "a record marks its metrics in 16 bits");

const char *const event_type_names[EVENT_TYPE_COUNT + 1] = {
    [EVENT_STATUS] = "status", [EVENT_NOTICE] = "notice", [EVENT_STEP] = "step",
    [EVENT_EPOCH] = "epoch",   [EVENT_DONE] = "done",     [EVENT_PROGRESS] = "progress",
    [EVENT_SWEEP] = "sweep",
};

static void put_head(struct bytes *out, enum event_type type)
{
    bytes_put(out, (unsigned char[RECORD_HEAD]){RECORD_VERSION, type}, RECORD_HEAD);
}

static void put_members(struct bytes *out, enum event_type type, json_t *members)
{
    put_head(out, type);
    json_write(out, members);
    json_decref(members);
}

void event_record_status(struct bytes *out, enum job_status status)
{
    put_members(out, EVENT_STATUS, json_pack("{ss}", "status", job_status_names[status]));
}

void event_record_notice(struct bytes *out, const struct notice *notice)
{
    put_members(out, EVENT_NOTICE, notice_json(notice));
}

void event_record_done(struct bytes *out, const struct job_view *job)
{
    json_t *members = json_with_members(json_pack("{ss}", "status", job_status_names[job->status]),
                                        job_outcome_json(job));
    if (!job->error)
        json_object_del(members, "error");
    if (!job->pruned)
        json_object_del(members, "reason");
    put_members(out, EVENT_DONE, members);
}

static void put_metrics(struct bytes *out, const struct metrics *metrics)
{
    uint16_t present = 0;
    for (unsigned i = 0; i < METRIC_COUNT; i++)
        present |= isfinite(metrics->values[i]) ? 1U << i : 0;
    bytes_put(out, &present, sizeof present);
    for (unsigned i = 0; i < METRIC_COUNT; i++) {
        if (present & 1U << i)
            bytes_put_double(out, metrics->values[i]);
    }
}

static void get_metrics(struct bytes_reader *in, struct metrics *metrics)
{
    uint16_t present;
    bytes_get(in, &present, sizeof present);
    for (unsigned i = 0; i < METRIC_COUNT; i++)
        metrics->values[i] = present & 1U << i ? bytes_get_double(in) : NAN;
}

void event_record_training(struct bytes *out, const struct train_event *event, uint64_t epochs)
{
    if (event->type == TRAIN_EVENT_NOTICE) {
        event_record_notice(out, event->notice);
        return;
    }
    put_head(out, event->type == TRAIN_EVENT_EPOCH ? EVENT_EPOCH : EVENT_STEP);
    bytes_put_u64(out, event->epoch);
    bytes_put_u64(out, event->step);
    bytes_put_double(out, event->loss);
    bytes_put_double(out, event->loss_smoothed);
    bytes_put_double(out, event->lr);
    bytes_put_double(out, event->seconds);
    if (event->type != TRAIN_EVENT_EPOCH)
        return;
    bytes_put_u64(out, epochs);
    bytes_put_double(out, event->grad_norm);
    bytes_put_double(out, event->val_loss);
    put_metrics(out, &event->metrics);
}

static void get_training(struct bytes_reader *in, struct event *event)
{
    struct train_event *train = &event->train;
    train->epoch = bytes_get_u64(in);
    train->step = bytes_get_u64(in);
    train->loss = bytes_get_double(in);
    train->loss_smoothed = bytes_get_double(in);
    train->lr = bytes_get_double(in);
    train->seconds = bytes_get_double(in);
    if (event->type != EVENT_EPOCH)
        return;
    event->epochs = bytes_get_u64(in);
    train->grad_norm = bytes_get_double(in);
    train->val_loss = bytes_get_double(in);
    get_metrics(in, &train->metrics);
}

enum event_type event_record_type(const void *record, size_t size)
{
    const unsigned char *head = record;
    bool known = size > RECORD_HEAD && head[0] == RECORD_VERSION && head[1] < EVENT_PROGRESS;
    return known ? head[1] : EVENT_TYPE_COUNT;
}

bool event_decode(const struct stored_event *stored, struct event *event)
{
    *event = (struct event){.type = event_record_type(stored->record, stored->size),
                            .seq = stored->seq,
                            .job = stored->job,
                            .name = stored->name};
    if (event->type == EVENT_TYPE_COUNT)
        return false;
    struct bytes_reader in = {.at = (const char *)stored->record + RECORD_HEAD,
                              .left = stored->size - RECORD_HEAD};
    if (event_is_numeric(event->type)) {
        get_training(&in, event);
        return !in.failed;
    }
    event->members = in.at;
    event->members_size = in.left;
    return in.at[0] == '{' && in.at[in.left - 1] == '}';
}
