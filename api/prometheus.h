/* Prometheus's text format. Failures stick in the buffer. */
#ifndef DESCENT_API_PROMETHEUS_H
#define DESCENT_API_PROMETHEUS_H

#include "core/descent.h"

#define PROMETHEUS_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"

/* A metric whose samples are being written. */
struct series {
    struct bytes *out;
    const char *name;
};

/* These write the heading. A counter's name ends in _total. `help` is one line. */
struct series series_gauge(struct bytes *out, const char *name, const char *help);
struct series series_counter(struct bytes *out, const char *name, const char *help);
struct series series_histogram(struct bytes *out, const char *name, const char *help);

/* `labels` is a name, its value, and so on to a NULL; or NULL for none. Values may be any text. */
void series_put(struct series series, const char *const *labels, double value);
#define LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum { DURATION_BUCKETS = 8 };

/* A histogram of seconds. Starts as {0}. */
struct durations {
    uint64_t counts[DURATION_BUCKETS], total;
    double sum;
};

void durations_add(struct durations *durations, double seconds);
void series_put_durations(struct series series, const char *const *labels,
                          const struct durations *durations);

#endif
