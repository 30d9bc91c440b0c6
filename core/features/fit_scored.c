/* The targets of the rows that will score a model, summed up for its baseline. */
#include "core/features/stages.h"

#include <math.h>
#include <stdlib.h>

enum { CHUNK_ROWS = 1 << 16 };

static const struct samples *scored_rows(const struct features *features)
{
    return features->validation.rows ? &features->validation : &features->train;
}

static bool begin(struct fitter *fitter)
{
    struct features *features = fitter->features;
    struct scored_targets *scored = &features->scored;
    scored->rows =
        features->n_folds ? features->fold_start[features->n_folds] : scored_rows(features)->rows;
    scored->class_rows = calloc(encoding_classes(fitter->draft.encoding) + 1, sizeof(size_t));
    fitter->units = divide_up(scored->rows, CHUNK_ROWS);
    return scored->class_rows != NULL;
}

static bool run(struct fitter *fitter, size_t unit)
{
    const struct encoded_target *target = &fitter->draft.encoding->target;
    const float *targets = scored_rows(fitter->features)->target;
    const double mean = (target->mean - target->centre) / target->deviation;
    struct scored_targets scored = fitter->features->scored;
    for (size_t i = unit * CHUNK_ROWS; i < size_min((unit + 1) * CHUNK_ROWS, scored.rows); i++) {
        if (target->labels.count) {
            scored.class_rows[(size_t)targets[i]]++;
        } else {
            scored.distance += fabs(targets[i] - mean);
            moments_add(&scored.errors, targets[i] - mean);
        }
    }
    fitter->features->scored = scored;
    return true;
}

const struct stage scored_stage = {begin, run, NULL, NULL, .parallel = false};
