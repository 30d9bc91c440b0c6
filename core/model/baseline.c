/* The baseline is scored as a model whose outputs are the same for every row. */
#include "core/model/metrics.h"

#include "core/base/memory.h"
#include "core/model/answers.h"

#include <stdlib.h>

enum { STRIDE = 64 };

/* A class that no training row has still needs a finite loss. */
static double log_share(const struct encoded_target *target, size_t number)
{
    return log(fmax(target->classes[number].share, 1e-15));
}

static double constant_output(const struct encoded_target *target, size_t output)
{
    if (target->labels.count == 0)
        return (target->mean - target->centre) / target->deviation;
    if (target->labels.count == 2)
        return log_share(target, 1) - log_share(target, 0);
    return log_share(target, output);
}

/* `values` has room for the outputs of STRIDE rows, and then for a loss for each class. */
static void score_constant(struct scorer *scorer, const struct encoding *encoding,
                           const struct samples *samples, float *values)
{
    const struct encoded_target *target = &encoding->target;
    float *class_losses = values + encoding_outputs(encoding) * STRIDE;
    for (size_t i = 0; i < encoding_outputs(encoding) * STRIDE; i++)
        values[i] = i % STRIDE ? values[i - 1] : (float)constant_output(target, i / STRIDE);
    for (size_t i = 0; i < target->labels.count; i++)
        class_losses[i] = (float)-log_share(target, i);

    float losses[STRIDE] = {0};
    for (size_t first = 0; first < samples->rows; first += STRIDE) {
        size_t count = size_min(STRIDE, samples->rows - first);
        for (size_t i = 0; target->labels.count && i < count; i++)
            losses[i] = class_losses[(size_t)samples->target[first + i]];
        scorer_add(scorer, samples, first, count, &(struct outputs){values, losses, STRIDE});
    }
}

enum error_code metrics_baseline(const struct features *features, struct metrics *baseline,
                                 struct error *err)
{
    const struct encoding *encoding = features->encoding;
    const struct samples *samples =
        features->validation.rows ? &features->validation : &features->train;
    struct scorer *scorer;
    if (scorer_create(encoding, samples->rows, &scorer, err))
        return err->code;
    float *values =
        calloc(encoding_outputs(encoding) * STRIDE + encoding_classes(encoding), sizeof *values);
    enum error_code code = values ? ERR_NONE : error_no_memory(err);
    if (values) {
        score_constant(scorer, encoding, samples, values);
        *baseline = scorer_metrics(scorer);
    }
    free(values);
    scorer_free(scorer);
    return code;
}
