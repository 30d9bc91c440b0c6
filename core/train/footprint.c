#include "core/train/footprint.h"

#include "core/train/muon.h"
#include "core/train/plan.h"
#include "core/train/stepper.h"

enum {
    ROW_BYTES = 16,        /* its target, weight and place among the entries */
    ENTRY_BYTES = 8,       /* an index and a value */
    SCORED_ROW_BYTES = 16, /* ranks, and the split while it is made */
    PASS_ROWS = 1024,      /* a chunk there and back, and the blocks that validate and report */
    GROUP_PASS_ROWS = 256, /* a further group's chunk, there and back */
    PAGE_BYTES = 2 << 20,  /* in which large arrays come */
    /* The weights, their gradient, and the kept ones as they are, as handed over and as saved. */
    WEIGHT_COPIES = 5,
};

struct train_outline footprint_of(const struct train_config *config,
                                  const struct network_shape *shape,
                                  const struct feature_outline *outline,
                                  const struct feature_source *source)
{
    const uint64_t rows = outline->rows + (source->validation ? table_rows(source->validation) : 0);
    const uint64_t learners = size_max(config->data.validation_folds, 1);
    const size_t n_weights = (size_t)network_shape_weights(shape);
    const uint64_t exact = n_weights * sizeof(float);
    const uint64_t weights = exact < PAGE_BYTES / 2 ? exact : round_up(exact, PAGE_BYTES);
    uint64_t width = 2 * (shape->n_dense + shape->n_embedded * embedding_width(&shape->embedding)) +
                     shape->n_outputs;
    for (size_t l = 0; l < shape->n_hidden; l++)
        width += shape->hidden[l];

    /* A checkpoint holds the weights, their state and the kept ones once more. */
    const uint64_t states = stepper_states(config);
    const uint64_t copies =
        WEIGHT_COPIES + states + stepper_evaluates_elsewhere(config) + states + 2 +
        (optimizer_muon(&config->optimizer, &(struct muon_settings){0}) ? MUON_COPIES : 0);
    const uint64_t learner = copies * weights + PASS_ROWS * width * sizeof(float);
    /* A large batch is shared out to groups, each with a gradient. Folds have one group each. */
    const size_t batch_rows =
        config->batch_size == BATCH_FULL ? rows : size_min(config->batch_size, rows);
    const uint64_t groups = (plan_most_groups(n_weights, batch_rows) - 1) *
                            (weights + GROUP_PASS_ROWS * width * sizeof(float)) *
                            (learners == 1 || config->refit);
    const uint64_t features = rows * (shape->n_dense * sizeof(float) +
                                      outline->entries_per_row * ENTRY_BYTES + ROW_BYTES);
    return (struct train_outline){.features_bytes = features,
                                  .trainer_bytes = learners * learner + groups +
                                                   rows * SCORED_ROW_BYTES +
                                                   (config->refit ? features + learner : 0),
                                  .model_bytes = learners * weights};
}
