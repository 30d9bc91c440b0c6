/* Scores a model on a table that has the target, in slices. */
#ifndef DESCENT_MODEL_EVALUATOR_H
#define DESCENT_MODEL_EVALUATOR_H

#include "core/model/importance.h"
#include "core/model/metrics.h"

struct evaluation {
    double threshold; /* of two classes */
    bool strict;      /* as in binding_review */
    bool importance;
};

/* It borrows the model and the table, and stays where it was created. */
struct evaluator {
    struct notices notices;                /* of what it passes over */
    struct report report;                  /* once it is done */
    const struct importances *importances; /* likewise, if they were asked for */
    bool done;

    struct binding binding;
    struct predictor predictor;
    struct scorer *scorer;
    struct importance *importance;
    size_t next_row;
};

/* Raises every refusal. Free the evaluator also after a failure. */
enum error_code evaluator_create(struct evaluator *evaluator, const struct model *model,
                                 const struct table *table, struct evaluation evaluation,
                                 struct error *err);
/* Scores a block of rows, and more until clock_seconds passes `deadline`. `team` may be NULL. */
enum error_code evaluator_advance(struct evaluator *evaluator, double deadline, struct team *team,
                                  struct error *err);
/* Also takes one that is {0}. */
void evaluator_free(struct evaluator *evaluator);

#endif
