/* The answers of predict and evaluate. */
#ifndef DESCENT_API_PREDICTION_H
#define DESCENT_API_PREDICTION_H

#include "api/prediction_options.h"

/* A CSV answer has no place for notices, so this header carries their number. */
#define PREDICTION_NOTICES_HEADER "Descentd-Notices"

/* An answer in the making. Any thread may advance it, one at a time. */
struct prediction;

/*
 * Raises every refusal, so the status can go out before any row is predicted. `table` was read with
 * prediction_hints. All the arguments are borrowed until prediction_free.
 */
enum error_code prediction_create(const char *job, const struct model *model,
                                  const struct table *table,
                                  const struct prediction_options *options,
                                  struct prediction **prediction, struct error *err);
/* `prediction` may be NULL. */
void prediction_free(struct prediction *prediction);

const char *prediction_content_type(const struct prediction *prediction);
size_t prediction_notice_count(const struct prediction *prediction);

/*
 * Appends the next block of the answer, a few hundred kilobytes or a slice of time, never nothing,
 * and sets
 * `*done` with the last. A small table takes one call. `team` may be NULL.
 */
enum error_code prediction_next(struct prediction *prediction, struct team *team, struct bytes *out,
                                bool *done, struct error *err);

/* As evaluator_create. `table` was read with evaluation_hints. */
enum error_code evaluation_start(const struct model *model, const struct table *table,
                                 const struct prediction_options *options,
                                 struct evaluator *evaluator, struct error *err);
/* One slice. The last appends the answer, and sets `done` in `evaluator`. */
enum error_code evaluation_next(struct evaluator *evaluator, struct team *team, struct bytes *out,
                                struct error *err);

#endif
