#include "core/model/predictor.h"

#include "core/features/census.h"
#include "core/features/encode.h"

#include <math.h>

/* A wide model takes fewer rows at a time. */
enum { BLOCK_VALUES = 1 << 20, MIN_BLOCK_ROWS = 16 };

size_t predictor_block_rows(const struct model *model, size_t rows)
{
    const struct network_shape *shape = network_shape(model_network(model));
    size_t width = shape->n_dense + shape->n_outputs;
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
    if (!samples_allocate(&predictor->samples, binding, predictor->max_rows))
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
    struct placement placement = {block, samples->target ? sides : NULL, {samples}, {0}};
    samples->rows = samples->target ? mark_dropped(binding, block, sides) : block.count;
    if (!samples->rows)
        return ERR_NONE;
    encode_count(binding, &placement);
    if (!samples_reserve_entries(samples, binding->encoding, &predictor->entry_capacity))
        return error_no_memory(err);
    encode_block(binding, &placement);
    return inference_run(predictor->inference, model_network(predictor->model), samples, 0,
                         samples->rows, team, &predictor->outputs, err);
}

void predictor_free(struct predictor *predictor)
{
    inference_free(predictor->inference);
    samples_free(&predictor->samples);
    *predictor = (struct predictor){0};
}

static enum error_code score_rows(const struct model *model, const struct binding *binding,
                                  struct scorer *scorer, struct team *team, struct error *err)
{
    const size_t rows = table_rows(binding->table);
    struct predictor predictor;
    enum error_code code = predictor_create(&predictor, model, binding, err);
    for (size_t first = 0; !code && first < rows; first += predictor.max_rows) {
        struct row_block block = {first, size_min(predictor.max_rows, rows - first)};
        code = predictor_run(&predictor, block, team, err);
        if (!code && predictor.samples.rows)
            scorer_add(scorer, &predictor.samples, 0, predictor.samples.rows, &predictor.outputs);
    }
    predictor_free(&predictor);
    return code;
}

static enum error_code evaluate_bound(const struct model *model, const struct binding *binding,
                                      struct evaluation evaluation, struct team *team,
                                      struct report *report, struct notices *notices,
                                      struct error *err)
{
    struct census census;
    struct scorer *scorer;
    if (binding_review(binding, evaluation.strict, notices, err) ||
        census_take(&census, binding, NULL, err))
        return err->code;
    notice_dropped(binding, census.kept, notices);
    if (notices->failed)
        return error_no_memory(err);
    if (scorer_create(binding->encoding, census.kept, &scorer, err))
        return err->code;
    scorer_set_threshold(scorer, evaluation.threshold);
    enum error_code code = score_rows(model, binding, scorer, team, err);
    if (!code)
        code = scorer_report(scorer, report, err);
    scorer_free(scorer);
    return code;
}

enum error_code model_evaluate(const struct model *model, const struct table *table,
                               struct evaluation evaluation, struct team *team,
                               struct report *report, struct notices *notices, struct error *err)
{
    struct binding binding;
    enum error_code code =
        binding_create(&binding, model_encoding(model), table, BIND_WITH_TARGET, NULL, err);
    if (!code)
        code = evaluate_bound(model, &binding, evaluation, team, report, notices, err);
    binding_free(&binding);
    return code;
}
