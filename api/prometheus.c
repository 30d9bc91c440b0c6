#include "api/prometheus.h"

#include "api/write.h"

static const struct {
    double seconds;
    const char *text;
} bounds[DURATION_BUCKETS] = {{0.001, "0.001"}, {0.003, "0.003"}, {0.01, "0.01"}, {0.03, "0.03"},
                              {0.1, "0.1"},     {0.3, "0.3"},     {1, "1"},       {10, "10"}};

static struct series begin(struct bytes *out, const char *name, const char *type, const char *help)
{
    bytes_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
    return (struct series){out, name};
}

struct series series_gauge(struct bytes *out, const char *name, const char *help)
{
    return begin(out, name, "gauge", help);
}

struct series series_counter(struct bytes *out, const char *name, const char *help)
{
    return begin(out, name, "counter", help);
}

struct series series_histogram(struct bytes *out, const char *name, const char *help)
{
    return begin(out, name, "histogram", help);
}

/* The format has these three escapes and no others. */
static void put_label(struct bytes *out, bool first, const char *name, const char *value)
{
    bytes_printf(out, "%c%s=\"", first ? '{' : ',', name);
    for (; *value; value++) {
        if (strchr("\\\"\n", *value))
            write_text(out, "\\");
        bytes_put(out, *value == '\n' ? "n" : value, 1);
    }
    write_text(out, "\"");
}

static void put_sample(struct series series, const char *suffix, const char *const *labels,
                       const char *bound, double value)
{
    struct bytes *out = series.out;
    bytes_printf(out, "%s%s", series.name, suffix);
    size_t count = 0;
    for (; labels && labels[count]; count += 2)
        put_label(out, !count, labels[count], labels[count + 1]);
    if (bound)
        put_label(out, !count, "le", bound);
    write_text(out, count || bound ? "} " : " ");
    write_double(out, value, "NaN");
    write_text(out, "\n");
}

void series_put(struct series series, const char *const *labels, double value)
{
    put_sample(series, "", labels, NULL, value);
}

void durations_add(struct durations *durations, double seconds)
{
    size_t bucket = 0;
    while (bucket < DURATION_BUCKETS && seconds > bounds[bucket].seconds)
        bucket++;
    if (bucket < DURATION_BUCKETS)
        durations->counts[bucket]++;
    durations->total++;
    durations->sum += seconds;
}

void series_put_durations(struct series series, const char *const *labels,
                          const struct durations *durations)
{
    uint64_t within = 0;
    for (size_t bucket = 0; bucket < DURATION_BUCKETS; bucket++) {
        within += durations->counts[bucket];
        put_sample(series, "_bucket", labels, bounds[bucket].text, (double)within);
    }
    put_sample(series, "_bucket", labels, "+Inf", (double)durations->total);
    put_sample(series, "_sum", labels, NULL, durations->sum);
    put_sample(series, "_count", labels, NULL, (double)durations->total);
}
