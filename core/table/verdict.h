/* From what was seen in each column to its type, its decimal mark and its date order. */
#ifndef DESCENT_TABLE_VERDICT_H
#define DESCENT_TABLE_VERDICT_H

#include "core/table/facts.h"
#include "core/table/plan.h"

/*
 * Brings the plan in line with the facts, and tells whether cells that were read by the old plan
 * would now read otherwise. Facts of the `whole` file settle the types.
 */
bool verdict_revise(struct plan *plan, struct facts *facts, bool whole);

/* Stops keeping the overgrown columns. True if there were any, and the file must be read again. */
bool verdict_prune(struct plan *plan, const struct facts *facts);

/* Tells of each choice for this column that could surprise. */
void verdict_explain(const struct plan *plan, size_t column, const struct facts *facts,
                     struct notices *notices);

#endif
