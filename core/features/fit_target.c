/* The target's scale, the classes' shares and the weights, from the training rows. */
#include "core/features/stages.h"

#include <math.h>
#include <stdlib.h>

struct class_tally {
    double rows, weight;
};

struct tally {
    double target_unit, weight_unit;
    struct moments targets;
    double weight;
    struct class_tally classes[];
};

static double column_unit(const struct table *table, size_t position)
{
    if (position == NO_COLUMN)
        return 1;
    const struct column *column = table_column(table, position);
    return moments_unit(column->min, column->max);
}

static bool begin(struct fitter *fitter)
{
    size_t classes = encoding_classes(fitter->draft.encoding);
    struct tally *tally = calloc(1, sizeof *tally + classes * sizeof *tally->classes);
    if (!tally)
        return false;
    tally->target_unit = classes ? 1 : column_unit(fitter->source.table, fitter->draft.target);
    tally->weight_unit = column_unit(fitter->source.table, fitter->draft.weight);
    fitter->scratch = tally;
    fitter->units = fitter->sheets[MAIN_SHEET].blocks;
    return true;
}

static bool run(struct fitter *fitter, size_t unit)
{
    const struct sheet *sheet = &fitter->sheets[MAIN_SHEET];
    const bool classes = encoding_classes(fitter->draft.encoding) > 0;
    struct tally *tally = fitter->scratch;
    struct row_block block = block_at(unit, sheet->rows);
    struct labels labels;
    binding_labels(&sheet->binding, block, &labels);
    for (size_t i = 0; i < block.count; i++) {
        if (sheet->sides[block.first + i] != SIDE_TRAIN)
            continue;
        double weight = labels.weight[i] * tally->weight_unit;
        tally->weight += weight;
        moments_add(&tally->targets, labels.target[i] * tally->target_unit);
        if (classes) {
            tally->classes[(size_t)labels.target[i]].rows++;
            tally->classes[(size_t)labels.target[i]].weight += weight;
        }
    }
    return true;
}

static void fit_classes(struct encoded_target *target, const struct tally *tally,
                        struct notices *notices)
{
    size_t absent = 0;
    size_t example = 0;
    for (size_t i = 0; i < target->labels.count; i++)
        if (tally->classes[i].rows == 0 && absent++ == 0)
            example = i;
    /* Balanced, every class carries the same weight, and the mean stays 1. */
    double each = tally->weight / (double)(target->labels.count - absent);
    for (size_t i = 0; i < target->labels.count; i++) {
        const struct class_tally *of_class = &tally->classes[i];
        target->classes[i].share = of_class->rows / tally->targets.count;
        target->classes[i].weight =
            target->balanced && of_class->weight > 0 ? each / of_class->weight : 1;
    }
    if (absent)
        notices_add(notices, "class_not_trained", target->name,
                    "no training row has the class \"%.64s\"%s, so the model cannot learn it",
                    vocabulary_name(&target->labels, example), absent > 1 ? ", among others" : "");
}

static enum error_code finish(struct fitter *fitter, struct error *err)
{
    (void)err;
    struct encoding *encoding = fitter->draft.encoding;
    struct encoded_target *target = &encoding->target;
    const struct tally *tally = fitter->scratch;
    encoding->mean_weight = tally->weight / tally->targets.count / tally->weight_unit;
    if (target->labels.count) {
        fit_classes(target, tally, &fitter->features->notices);
        return ERR_NONE;
    }
    target->mean = moments_mean(&tally->targets) / tally->target_unit;
    if (encoding->scale != SCALE_NONE) {
        double deviation = moments_deviation(&tally->targets) / tally->target_unit;
        target->centre = target->mean;
        target->deviation = isnormal(deviation) ? deviation : 1;
    }
    return ERR_NONE;
}

const struct stage target_stage = {begin, run, finish, free, .parallel = false};
