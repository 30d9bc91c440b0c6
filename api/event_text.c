/* Events for people: an aligned table of epochs, with everything else as sentences between. */
#include "api/event_formats.h"

#include "api/sweep.h"
#include "api/write.h"

#include <inttypes.h>
#include <math.h>

enum { BAR_WIDTH = 20, CELL_WIDTH = 10 };

static void write_bar(struct bytes *out, double fraction)
{
    fraction = fmin(fmax(fraction, 0), 1);
    int filled = (int)(fraction * BAR_WIDTH);
    bytes_printf(out, "  [%-*.*s] %3d%%", BAR_WIDTH, filled, "####################",
                 (int)(fraction * 100 + 1e-9));
}

static void write_cell(struct bytes *out, double value, int digits)
{
    if (isfinite(value))
        bytes_printf(out, " %*.*g", CELL_WIDTH, digits, value);
    else
        bytes_printf(out, " %*s", CELL_WIDTH, "-");
}

static enum metric headline_metric(const struct metrics *metrics)
{
    if (isfinite(metrics->values[METRIC_ACCURACY]))
        return METRIC_ACCURACY;
    return isfinite(metrics->values[METRIC_RMSE]) ? METRIC_RMSE : METRIC_COUNT;
}

static void write_heading(struct bytes *out, struct text_table *table, const struct event *event)
{
    enum metric metric = headline_metric(&event->train.metrics);
    if (table->has_heading && table->metric == metric)
        return;
    table->has_heading = true;
    table->metric = metric;
    if (table->many_jobs)
        bytes_printf(out, "%-*s ", (int)strlen(event->job), "job");
    bytes_printf(out, "%7s %*s", "epoch", CELL_WIDTH, "loss");
    if (metric != METRIC_COUNT)
        bytes_printf(out, " %*s %*s", CELL_WIDTH, "val_loss", CELL_WIDTH, metric_name(metric));
    bytes_printf(out, " %*s %8s\n", CELL_WIDTH, "lr", "seconds");
}

static void write_epoch(struct bytes *out, enum metric metric, const struct event *event)
{
    const struct train_event *train = &event->train;
    bytes_printf(out, "%7" PRIu64, train->epoch);
    write_cell(out, train->loss, 5);
    if (metric != METRIC_COUNT) {
        write_cell(out, train->val_loss, 5);
        write_cell(out, train->metrics.values[metric], 4);
    }
    write_cell(out, train->lr, 3);
    bytes_printf(out, " %8.3f", train->seconds);
    write_bar(out, (double)train->epoch / (double)event->epochs);
}

static const char *text_of(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static void write_done(struct bytes *out, const json_t *done)
{
    const json_t *best_epoch = json_object_get(done, "best_epoch");
    const json_t *error = json_object_get(done, "error");
    write_text(out, text_of(done, json_object_get(done, "reason") ? "reason" : "status"));
    if (error) {
        write_text(out, ": ");
        write_printable(out, text_of(error, "message"));
        return;
    }
    if (json_is_number(best_epoch))
        bytes_printf(out, ": kept epoch %.0f", json_number_value(best_epoch));
    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        const json_t *value =
            json_object_get(json_object_get(done, "metrics"), metric_name(metric));
        if (value)
            bytes_printf(out, ", %s %.4g", metric_name(metric), json_number_value(value));
    }
}

static void write_progress(struct bytes *out, const json_t *progress)
{
    const json_t *eta = json_object_get(progress, "eta_seconds");
    if (!json_object_size(progress)) {
        write_text(out, "waiting");
        return;
    }
    bytes_printf(out, "%s: %.0f of %.0f epochs", text_of(progress, "status"),
                 json_number_value(json_object_get(progress, "epoch")),
                 json_number_value(json_object_get(progress, "epochs")));
    write_bar(out, json_number_value(json_object_get(progress, "fraction")));
    if (json_is_number(eta))
        bytes_printf(out, "  %.0f s left", json_number_value(eta));
}

static void write_sentence(struct bytes *out, const struct text_table *table,
                           const struct event *event)
{
    json_t *members = json_loadb(event->members, event->members_size, 0, NULL);
    out->failed |= !members;
    /* The id is what the next command needs, so it is on the first line and on the last. */
    if (!table->many_jobs && (event->type == EVENT_STATUS || event->type == EVENT_DONE))
        bytes_printf(out, "job %s ", event->job);
    if (event->type == EVENT_STATUS) {
        write_text(out, text_of(members, "status"));
    } else if (event->type == EVENT_NOTICE) {
        write_text(out, "notice: ");
        write_printable(out, text_of(members, "message"));
    } else if (event->type == EVENT_DONE) {
        if (table->of_sweep && event->name && *event->name) {
            write_printable(out, event->name);
            write_text(out, " ");
        }
        write_done(out, members);
    } else if (event->type == EVENT_SWEEP) {
        sweep_write_text(out, members);
    } else {
        write_progress(out, members);
    }
    json_decref(members);
}

void event_write_text(struct bytes *out, struct text_table *table, const struct event *event)
{
    if (event->type == EVENT_EPOCH)
        write_heading(out, table, event);
    if (table->many_jobs && event->job)
        bytes_printf(out, "%s ", event->job);
    if (event->type == EVENT_EPOCH) {
        write_epoch(out, table->metric, event);
    } else if (event->type == EVENT_STEP) {
        bytes_printf(out, "%7s", "");
        write_cell(out, event->train.loss, 5);
        bytes_printf(out, "  step %" PRIu64, event->train.step);
    } else {
        write_sentence(out, table, event);
    }
    write_text(out, "\n");
}
