/* A network's outputs as predictions. */
#ifndef DESCENT_MODEL_ANSWERS_H
#define DESCENT_MODEL_ANSWERS_H

#include "core/features/encoding.h"
#include "core/model/network.h"

#include <math.h>

/* The log-odds of a probability. */
static inline double log_odds(double probability)
{
    return log(probability / (1 - probability));
}

/* Of two classes, the log-odds of the positive one. The network's logit is that of the second. */
static inline float positive_score(const struct encoded_target *target, float logit)
{
    return target->positive ? logit : -logit;
}

/* In the target's own units. */
static inline double answer_value(const struct encoded_target *target,
                                  const struct outputs *outputs, size_t row)
{
    return target->centre + target->deviation * outputs->values[row];
}

/*
 * The likeliest class or, of two, the positive one if its score reaches `cut`. NOT_FOUND when an
 * output is not a number.
 */
static inline uint32_t answer_class(const struct encoded_target *target,
                                    const struct outputs *outputs, size_t row, double cut)
{
    const float *logit = outputs->values + row;
    float highest = *logit;
    bool known = !isnan(highest);
    uint32_t best = 0;
    if (target->labels.count == 2)
        return known ? (positive_score(target, highest) >= cut) == target->positive : NOT_FOUND;
    for (uint32_t i = 1; i < target->labels.count; i++) {
        logit += outputs->stride;
        known &= !isnan(*logit);
        best = *logit > highest ? i : best;
        highest = *logit > highest ? *logit : highest;
    }
    return known ? best : NOT_FOUND;
}

/* One for each class. All are NaN when an output is not a number. */
void answer_probabilities(const struct encoded_target *target, const struct outputs *outputs,
                          size_t row, float *probabilities);

#endif
