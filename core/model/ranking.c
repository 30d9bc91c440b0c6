#include "core/model/ranking.h"

#include "core/base/memory.h"
#include "core/features/sort.h"
#include "core/model/answers.h"

#include <stdlib.h>

bool ranking_create(struct ranking *ranking, size_t capacity)
{
    *ranking = (struct ranking){
        .keys = array_alloc(capacity, sizeof *ranking->keys),
        .scratch = array_alloc(capacity, sizeof *ranking->scratch),
        .capacity = capacity,
    };
    return ranking->keys && ranking->scratch;
}

void ranking_free(struct ranking *ranking)
{
    free(ranking->keys);
    free(ranking->scratch);
}

static uint32_t *negative_keys(const struct ranking *ranking)
{
    return ranking->keys + ranking->capacity - ranking->negatives;
}

/* The first place from `at` on whose key reaches `key`. Four at a time, for fewer branches. */
static size_t skip_below(const uint32_t *keys, size_t count, size_t at, uint32_t key)
{
    for (; at + 4 <= count; at += 4)
        if (keys[at + 3] >= key)
            return at + (keys[at] < key) + (keys[at + 1] < key) + (keys[at + 2] < key);
    while (at < count && keys[at] < key)
        at++;
    return at;
}

void ranking_metrics(struct ranking *ranking, struct metrics *metrics)
{
    const size_t n_positive = ranking->positives;
    const size_t n_negative = ranking->negatives;
    if (!n_positive || !n_negative)
        return;
    uint32_t *positive = ranking->keys;
    uint32_t *negative = negative_keys(ranking);
    sort_keys(positive, ranking->scratch, n_positive);
    sort_keys(negative, ranking->scratch, n_negative);

    /* For each run of equal positive scores: the negatives below it, and those up to it. */
    double ordered_pairs = 0;
    double precisions = 0;
    size_t below = 0;
    for (size_t first = 0, end = 0; first < n_positive; first = end) {
        const uint32_t key = positive[first];
        while (end < n_positive && positive[end] == key)
            end++;
        below = skip_below(negative, n_negative, below, key);
        size_t up_to = below;
        while (up_to < n_negative && negative[up_to] == key)
            up_to++;
        double run = (double)(end - first);
        double hits = (double)(n_positive - first);
        ordered_pairs += run * (double)(below + up_to) / 2;
        precisions += run * hits / (hits + (double)(n_negative - below));
    }
    metrics->values[METRIC_AUC] = ordered_pairs / (double)n_positive / (double)n_negative;
    metrics->values[METRIC_AVERAGE_PRECISION] = precisions / (double)n_positive;
}

static double count_from(const uint32_t *keys, size_t count, uint32_t lowest)
{
    size_t reached = 0;
    for (size_t i = 0; i < count; i++)
        reached += keys[i] >= lowest;
    return (double)reached;
}

bool ranking_thresholds(const struct ranking *ranking, struct report *report)
{
    static const unsigned percents[] = {1,  2,  5,  10, 15, 20, 25, 30, 35, 40, 45, 50,
                                        55, 60, 65, 70, 75, 80, 85, 90, 95, 98, 99};
    report->thresholds = calloc(COUNT(percents), sizeof *report->thresholds);
    for (size_t i = 0; report->thresholds && ranking->positives && i < COUNT(percents); i++) {
        double threshold = percents[i] / 100.0;
        double cut = log_odds(threshold);
        uint32_t lowest = ranking_key((float)cut) + ((float)cut < cut);
        double hits = count_from(ranking->keys, ranking->positives, lowest);
        double misses = count_from(negative_keys(ranking), ranking->negatives, lowest);
        /* A threshold that no row reaches has no precision. */
        if (hits + misses > 0)
            report->thresholds[report->n_thresholds++] = (struct threshold_row){
                threshold, hits / (hits + misses), hits / (double)ranking->positives};
    }
    return report->thresholds != NULL;
}
