/* Events as JSON and as CSV, which share their numbers' names and order. */
#include "api/event_formats.h"

#include "api/write.h"

#include <math.h>
#include <stddef.h>

static const struct event_number {
    const char *name;
    size_t offset;
    bool epochs_only;
} numbers[] = {
    {"loss", offsetof(struct train_event, loss), false},
    {"loss_smoothed", offsetof(struct train_event, loss_smoothed), false},
    {"val_loss", offsetof(struct train_event, val_loss), true},
    {"lr", offsetof(struct train_event, lr), false},
    {"grad_norm", offsetof(struct train_event, grad_norm), true},
    {"seconds", offsetof(struct train_event, seconds), false},
};

static bool has_number(enum event_type type, const struct event_number *number)
{
    return type == EVENT_EPOCH || !number->epochs_only;
}

static double value_of(const struct event *event, const struct event_number *number)
{
    double value;
    memcpy(&value, (const char *)&event->train + number->offset, sizeof value);
    return value;
}

static void write_member(struct bytes *out, const char *before, const char *name, double value)
{
    write_text(out, before);
    write_text(out, name);
    write_text(out, "\":");
    write_double(out, value, "null");
}

static void write_numbers(struct bytes *out, const struct event *event)
{
    write_text(out, ",\"epoch\":");
    write_u64(out, event->train.epoch);
    write_text(out, ",\"step\":");
    write_u64(out, event->train.step);
    for (const struct event_number *number = numbers; number < numbers + COUNT(numbers); number++) {
        if (has_number(event->type, number))
            write_member(out, ",\"", number->name, value_of(event, number));
    }
    if (event->type != EVENT_EPOCH)
        return;
    write_text(out, ",\"metrics\":{");
    const char *before = "\"";
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (isfinite(event->train.metrics.values[metric])) {
            write_member(out, before, metric_name(metric), event->train.metrics.values[metric]);
            before = ",\"";
        }
    }
    write_text(out, "}");
}

void event_write_json(struct bytes *out, const struct event *event)
{
    write_text(out, "{");
    if (event->seq) {
        write_text(out, "\"seq\":");
        write_u64(out, event->seq);
        write_text(out, ",");
    }
    write_text(out, "\"type\":\"");
    write_text(out, event_type_names[event->type]);
    write_text(out, "\"");
    if (event->job) {
        write_text(out, ",\"job\":");
        write_json_string(out, event->job);
    }
    if (event_is_numeric(event->type)) {
        write_numbers(out, event);
    } else if (event->members_size > strlen("{}")) {
        write_text(out, ",");
        bytes_put(out, event->members + 1, event->members_size - strlen("{}"));
    }
    write_text(out, "}");
}

/* Every metric has a column, because a stream may mix tasks. */
void event_write_csv_header(struct bytes *out, enum event_type type)
{
    write_text(out, "job,name,epoch,step");
    for (const struct event_number *number = numbers; number < numbers + COUNT(numbers); number++) {
        if (has_number(type, number))
            bytes_printf(out, ",%s", number->name);
    }
    for (enum metric metric = 0; type == EVENT_EPOCH && metric < METRIC_COUNT; metric++)
        bytes_printf(out, ",%s", metric_name(metric));
    write_text(out, "\n");
}

static void write_cell(struct bytes *out, double value)
{
    write_text(out, ",");
    write_double(out, value, "");
}

void event_write_csv(struct bytes *out, const struct event *event)
{
    write_csv_text(out, event->job);
    write_text(out, ",");
    write_csv_text(out, event->name ? event->name : "");
    write_cell(out, (double)event->train.epoch);
    write_cell(out, (double)event->train.step);
    for (const struct event_number *number = numbers; number < numbers + COUNT(numbers); number++) {
        if (has_number(event->type, number))
            write_cell(out, value_of(event, number));
    }
    for (enum metric metric = 0; event->type == EVENT_EPOCH && metric < METRIC_COUNT; metric++)
        write_cell(out, event->train.metrics.values[metric]);
    write_text(out, "\n");
}
