/*
 * Permutation importance: how much the loss rises when each row of a sample takes one column's
 * cell from another row. It depends on the model and the table alone.
 */
#ifndef DESCENT_MODEL_IMPORTANCE_H
#define DESCENT_MODEL_IMPORTANCE_H

#include "core/model/predictor.h"

struct column_importance {
    size_t input; /* the column's first, for encoding_column_name */
    double rise, standard_error;
};

struct importances {
    size_t rows;                       /* in the sample */
    struct column_importance *columns; /* the largest first */
    size_t count;
};

struct importance;

/*
 * `predictor`, which it borrows, will score `rows` rows. Refuses a model with so many columns that
 * even a few rows would take minutes.
 */
enum error_code importance_create(struct predictor *predictor, size_t rows,
                                  struct importance **importance, struct error *err);
/* Takes its sample from the predictor's last block; call it after each. False if no room. */
bool importance_sample(struct importance *importance);
/* Then this works until about `deadline`, and sets `*result`, which it owns, at the end. */
enum error_code importance_advance(struct importance *importance, double deadline,
                                   struct team *team, const struct importances **result,
                                   struct error *err);
/* `importance` may be NULL. */
void importance_free(struct importance *importance);

#endif
