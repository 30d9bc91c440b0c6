/* How one event reads in each format. */
#ifndef DESCENT_API_EVENT_FORMATS_H
#define DESCENT_API_EVENT_FORMATS_H

#include "api/event_decode.h"

/* One JSON object, with no line break. */
void event_write_json(struct bytes *out, const struct event *event);

/* Of steps or of epochs. */
void event_write_csv_header(struct bytes *out, enum event_type type);
void event_write_csv(struct bytes *out, const struct event *event);

/* What the lines so far have set up. Starts as {0}, but for the first two. */
struct text_table {
    bool many_jobs, of_sweep, has_heading;
    enum metric metric; /* the one that the heading names; METRIC_COUNT for none */
};

void event_write_text(struct bytes *out, struct text_table *table, const struct event *event);

#endif
