#include "core/model/answers.h"

void answer_probabilities(const struct encoded_target *target, const struct outputs *outputs,
                          size_t row, float *probabilities)
{
    const size_t classes = target->labels.count;
    float highest = -INFINITY;
    for (size_t i = 0; i < classes; i++) {
        /* One logit for two classes is a softmax whose first logit is 0. */
        float logit = classes > 2 ? outputs->values[i * outputs->stride + row]
                                  : (i ? outputs->values[row] : 0);
        probabilities[i] = logit;
        highest = logit > highest ? logit : highest;
    }
    double sum = 0;
    for (size_t i = 0; i < classes; i++) {
        probabilities[i] = probabilities[i] == highest ? 1 : expf(probabilities[i] - highest);
        sum += probabilities[i];
    }
    for (size_t i = 0; i < classes; i++)
        probabilities[i] = (float)(probabilities[i] / sum);
}
