#include "core/model/evaluator.h"

#include "core/base/clock.h"
#include "core/features/census.h"

enum error_code evaluator_create(struct evaluator *evaluator, const struct model *model,
                                 const struct table *table, struct evaluation evaluation,
                                 struct error *err)
{
    *evaluator = (struct evaluator){0};
    struct binding *binding = &evaluator->binding;
    struct census census;
    if (binding_create(binding, model_encoding(model), table, BIND_WITH_TARGET, NULL, err) ||
        binding_review(binding, evaluation.strict, &evaluator->notices, err) ||
        census_take(&census, binding, NULL, err))
        return err->code;
    notice_dropped(binding, census.kept, &evaluator->notices);
    if (evaluator->notices.failed)
        return error_no_memory(err);
    if (scorer_create(binding->encoding, census.kept, &evaluator->scorer, err))
        return err->code;
    scorer_set_threshold(evaluator->scorer, evaluation.threshold);
    if (predictor_create(&evaluator->predictor, model, binding, err))
        return err->code;
    if (!evaluation.importance)
        return ERR_NONE;
    return importance_create(&evaluator->predictor, census.kept, &evaluator->importance, err);
}

enum error_code evaluator_advance(struct evaluator *evaluator, double deadline, struct team *team,
                                  struct error *err)
{
    struct predictor *predictor = &evaluator->predictor;
    const size_t rows = table_rows(evaluator->binding.table);
    while (evaluator->next_row < rows) {
        size_t first = evaluator->next_row;
        struct row_block block = {first, size_min(predictor->max_rows, rows - first)};
        if (predictor_run(predictor, block, team, err))
            return err->code;
        if (predictor->samples.rows)
            scorer_add(evaluator->scorer, &predictor->samples, 0, predictor->samples.rows,
                       &predictor->outputs);
        if (evaluator->importance && !importance_sample(evaluator->importance))
            return error_no_memory(err);
        evaluator->next_row += block.count;
        if (evaluator->next_row < rows && clock_seconds() >= deadline)
            return ERR_NONE;
    }
    if (evaluator->importance) {
        if (importance_advance(evaluator->importance, deadline, team, &evaluator->importances, err))
            return err->code;
        if (!evaluator->importances)
            return ERR_NONE;
    }
    evaluator->done = true;
    return scorer_report(evaluator->scorer, &evaluator->report, err);
}

void evaluator_free(struct evaluator *evaluator)
{
    importance_free(evaluator->importance);
    scorer_free(evaluator->scorer);
    predictor_free(&evaluator->predictor);
    binding_free(&evaluator->binding);
    report_free(&evaluator->report);
    notices_free(&evaluator->notices);
    *evaluator = (struct evaluator){0};
}
