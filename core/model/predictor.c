#include "core/model/predictor.h"

#include "core/features/encode.h"
#include "core/model/layout.h"

#include <math.h>

/* A wide model takes fewer rows at a time. */
enum { BLOCK_VALUES = 1 << 20, MIN_BLOCK_ROWS = 16 };

double predictor_row_cost(const struct model *model, const struct binding *binding)
{
    struct network_shape shape = *network_shape(model_network(model));
    shape.n_sparse = size_min(shape.n_sparse, binding_entries_per_row(binding));
    return network_shape_weights(&shape) * (double)model_members(model)->count;
}

size_t predictor_block_rows(const struct model *model, size_t rows)
{
    const struct network_shape *shape = network_shape(model_network(model));
    size_t width = shape->n_dense + shape->n_outputs;
    width += shape->n_embedded * embedding_width(&shape->embedding);
    for (size_t i = 0; i < shape->n_hidden; i++)
        width += shape->hidden[i];
    size_t most = size_min(BLOCK_ROWS, size_max(MIN_BLOCK_ROWS, BLOCK_VALUES / width));
    return size_min(most, size_max(rows, 1));
}

enum error_code predictor_create(struct predictor *predictor, const struct model *model,
                                 const struct binding *binding, struct error *err)
{
    *predictor = (struct predictor){
        .model = model,
        .binding = binding,
        .max_rows = predictor_block_rows(model, table_rows(binding->table)),
    };
    if (!samples_allocate_block(&predictor->samples, binding, predictor->max_rows))
        return error_no_memory(err);
    return inference_create(model_network(model), predictor->max_rows, &predictor->inference, err);
}

/* Returns how many rows are kept. */
static size_t mark_dropped(const struct binding *binding, struct row_block block, uint8_t *sides)
{
    struct labels labels;
    size_t kept = 0;
    binding_labels(binding, block, &labels);
    for (size_t i = 0; i < block.count; i++) {
        sides[i] = isnan(labels.target[i]) ? SIDE_DROPPED : SIDE_TRAIN;
        kept += sides[i] == SIDE_TRAIN;
    }
    return kept;
}

enum error_code predictor_run(struct predictor *predictor, struct row_block block,
                              struct team *team, struct error *err)
{
    const struct binding *binding = predictor->binding;
    struct samples *samples = &predictor->samples;
    uint8_t sides[BLOCK_ROWS];
    struct placement placement = {block, samples->target ? sides : NULL, .samples = {samples}};
    samples->rows = samples->target ? mark_dropped(binding, block, sides) : block.count;
    if (!samples->rows)
        return ERR_NONE;
    encode_count(binding, &placement);
    if (!samples_reserve_entries(samples, binding->encoding, &predictor->entry_capacity))
        return error_no_memory(err);
    encode_block(binding, &placement);
    return predictor_run_samples(predictor, samples, team, err);
}

enum error_code predictor_run_samples(struct predictor *predictor, const struct samples *samples,
                                      struct team *team, struct error *err)
{
    return inference_run_members(predictor->inference, model_members(predictor->model), samples, 0,
                                 samples->rows, team, &predictor->outputs, err);
}

void predictor_free(struct predictor *predictor)
{
    inference_free(predictor->inference);
    samples_free(&predictor->samples);
    *predictor = (struct predictor){0};
}
