#include "server/cluster/bulletin.h"

#include <stdlib.h>
#include <string.h>

enum { WIRE_VERSION = 1 };

/* Events and statuses travel as they lie in memory, since both ends are one version. */
uint64_t bulletin_layout(void)
{
    return (uint64_t)WIRE_VERSION << 32 | sizeof(struct train_event) << 16 |
           sizeof(struct train_status);
}

static struct file_format format(void)
{
    return (struct file_format){"descent bulletin", bulletin_layout()};
}

enum error_code bulletin_add(struct bulletin *bulletin, const struct slice *slice,
                             struct error *err)
{
    if (slice->n_events &&
        !array_reserve(&bulletin->events, &bulletin->events_capacity,
                       bulletin->n_events + slice->n_events, sizeof *bulletin->events))
        return error_no_memory(err);
    for (size_t i = 0; i < slice->n_events; i++) {
        struct train_event event = slice->events[i];
        if (event.type == TRAIN_EVENT_NOTICE)
            notices_add(&bulletin->notices, event.notice->code, event.notice->column, "%s",
                        event.notice->message);
        if (bulletin->notices.failed)
            return error_no_memory(err);
        event.notice = NULL;
        bulletin->events[bulletin->n_events++] = event;
    }
    bulletin->advanced = true;
    bulletin->status = slice->status;
    bulletin->best_epoch = slice->status.best_epoch;
    if (slice->report && !report_copy(&bulletin->report, slice->report))
        return error_no_memory(err);
    bulletin->has_report = slice->report;
    return ERR_NONE;
}

struct slice bulletin_slice(struct bulletin *bulletin)
{
    const struct notice *notice = bulletin->notices.items;
    for (struct train_event *event = bulletin->events;
         event && event < bulletin->events + bulletin->n_events; event++)
        event->notice = event->type == TRAIN_EVENT_NOTICE ? notice++ : NULL;
    return (struct slice){.events = bulletin->events,
                          .n_events = bulletin->n_events,
                          .kept = bulletin->model,
                          .status = bulletin->status,
                          .report = bulletin->has_report ? &bulletin->report : NULL};
}

void bulletin_clear(struct bulletin *bulletin)
{
    free(bulletin->events);
    notices_free(&bulletin->notices);
    if (bulletin->model)
        model_release(bulletin->model);
    bytes_free(&bulletin->checkpoint);
    report_free(&bulletin->report);
    *bulletin = (struct bulletin){0};
}

static void code_events(struct codec *codec, struct bulletin *bulletin)
{
    size_t count =
        code_length(codec, &bulletin->events, bulletin->n_events, sizeof *bulletin->events);
    code_bytes(codec, bulletin->events, count * sizeof *bulletin->events);
    code_notices(codec, &bulletin->notices);
    if (codec->out)
        return;
    bulletin->n_events = bulletin->events_capacity = count;
    size_t notices = 0;
    for (size_t i = 0; i < count; i++) {
        notices += bulletin->events[i].type == TRAIN_EVENT_NOTICE;
        codec->in.failed |= bulletin->events[i].type > TRAIN_EVENT_EPOCH;
    }
    codec->in.failed |= notices != bulletin->notices.count;
}

static void code_bulletin(struct codec *codec, struct bulletin *bulletin)
{
    CODE_TEXT(codec, bulletin->fence.offer.job);
    CODE_TEXT(codec, bulletin->fence.offer.id);
    CODE(codec, bulletin->fence.attempt);
    CODE_TEXT(codec, bulletin->worker);
    CODE(codec, bulletin->number);
    CODE(codec, bulletin->kind);
    codec->in.failed |= bulletin->kind >= BULLETIN_KIND_COUNT;
    code_error(codec, &bulletin->error);
    code_flag(codec, &bulletin->advanced);
    CODE(codec, bulletin->status);
    CODE(codec, bulletin->best_epoch);
    CODE(codec, bulletin->served);
    code_events(codec, bulletin);
    code_flag(codec, &bulletin->has_report);
    if (bulletin->has_report)
        code_report(codec, &bulletin->report);
}

static void put_part(struct bytes *out, const struct bytes *part)
{
    bytes_put_u64(out, part->size);
    if (part->size)
        bytes_put(out, part->data, part->size);
}

static struct bytes_reader get_part(struct bytes_reader *in)
{
    size_t size = bytes_get_u64(in);
    const char *data = bytes_take(in, size, 1);
    return (struct bytes_reader){.at = data, .left = data ? size : 0};
}

enum error_code bulletin_write(const struct bulletin *bulletin, struct bytes *out,
                               struct error *err)
{
    struct bytes model = {0};
    enum error_code code = bulletin->model ? model_save(bulletin->model, &model, err) : ERR_NONE;
    if (!code) {
        const struct file_format ours = format();
        bytes_begin_file(out, &ours);
        /* Writing changes nothing in the bulletin. */
        code_bulletin(&(struct codec){.out = out}, (struct bulletin *)bulletin);
        put_part(out, &model);
        put_part(out, &bulletin->checkpoint);
        code = bytes_end_file(out, err);
    }
    bytes_free(&model);
    return code;
}

enum error_code bulletin_read(const void *data, size_t size, struct bulletin *bulletin,
                              struct error *err)
{
    const struct file_format ours = format();
    struct codec codec = {0};
    if (bytes_open_file(&codec.in, &ours, data, size, err))
        return err->code;
    code_bulletin(&codec, bulletin);
    struct bytes_reader model = get_part(&codec.in), checkpoint = get_part(&codec.in);
    if (checkpoint.left)
        bytes_put(&bulletin->checkpoint, checkpoint.at, checkpoint.left);
    if (codec.no_memory || bulletin->checkpoint.failed)
        return error_no_memory(err);
    if (codec.in.failed || codec.in.left)
        return error_set(err, ERR_DAMAGED, NULL, "the bulletin is damaged");
    return model.left ? model_load(model.at, model.left, &bulletin->model, err) : ERR_NONE;
}
