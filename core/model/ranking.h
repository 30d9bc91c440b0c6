/* How well scores rank the rows of one class above those of the other. */
#ifndef DESCENT_MODEL_RANKING_H
#define DESCENT_MODEL_RANKING_H

#include "core/model/metrics.h"

#include <string.h>

/* The positive rows' keys fill `keys` from the front, and the negative rows' from the back. */
struct ranking {
    uint32_t *keys, *scratch;
    size_t capacity, positives, negatives;
};

/* False if there is no room. Free it either way. */
bool ranking_create(struct ranking *ranking, size_t capacity);
void ranking_free(struct ranking *ranking);

/* Keys are ordered as their scores are. */
static inline uint32_t ranking_key(float score)
{
    uint32_t bits;
    score += 0.0F; /* -0 becomes 0 */
    memcpy(&bits, &score, sizeof bits);
    return bits ^ ((0 - (bits >> 31)) | 1U << 31);
}

static inline void ranking_add(struct ranking *ranking, float score, bool positive)
{
    /* Both places are free, and writing both saves a branch that cannot be predicted. */
    ranking->keys[ranking->positives] = ranking_key(score);
    ranking->keys[ranking->capacity - 1 - ranking->negatives] = ranking_key(score);
    ranking->positives += positive;
    ranking->negatives += !positive;
}

/* Sets the area under the ROC curve and the average precision, if both classes have rows. */
void ranking_metrics(struct ranking *ranking, struct metrics *metrics);
/* Sets the report's thresholds. False if there is no room. */
bool ranking_thresholds(const struct ranking *ranking, struct report *report);

#endif
