/* The recipe: defaults for a job that names little more than its target. */
#ifndef DESCENT_TRAIN_RECIPE_H
#define DESCENT_TRAIN_RECIPE_H

#include "core/train/config.h"

/* What holds for every table, with the rest left `open`. */
struct train_config recipe_config(void);

/* These settle what is open: first for the features, then, once they are outlined, the rest.
 */
void recipe_choose_data(struct train_config *config, const struct table *table);
void recipe_choose(struct train_config *config, const struct feature_outline *outline);

#endif
