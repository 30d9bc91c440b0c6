/* Runs a model on a table, a block of rows at a time, in memory that does not grow with the rows.
 */
#ifndef DESCENT_MODEL_PREDICTOR_H
#define DESCENT_MODEL_PREDICTOR_H

#include "core/features/binding.h"
#include "core/model/model.h"

/* It borrows the model and the binding. Threads that share those each need a predictor. */
struct predictor {
    const struct model *model;
    const struct binding *binding;
    size_t max_rows; /* of a block */
    struct inference *inference;
    size_t entry_capacity;
    /* Of the last block. With a target in the binding, they leave out the rows that are dropped. */
    struct samples samples;
    struct outputs outputs;
};

/* About how many multiply-adds a row of the binding's table takes. */
double predictor_row_cost(const struct model *model, const struct binding *binding);
/* The `max_rows` of a predictor for a table of this many rows. */
size_t predictor_block_rows(const struct model *model, size_t rows);

/* Free the predictor also after a failure. */
enum error_code predictor_create(struct predictor *predictor, const struct model *model,
                                 const struct binding *binding, struct error *err);
enum error_code predictor_run(struct predictor *predictor, struct row_block block,
                              struct team *team, struct error *err);
/* Sets `outputs` for up to `max_rows` rows that are encoded already. */
enum error_code predictor_run_samples(struct predictor *predictor, const struct samples *samples,
                                      struct team *team, struct error *err);
void predictor_free(struct predictor *predictor);

#endif
