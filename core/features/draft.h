/*
 * What can be decided before any row is split off: the task, the classes and the columns. Resolving
 * a job and fitting it both start from here.
 */
#ifndef DESCENT_FEATURES_DRAFT_H
#define DESCENT_FEATURES_DRAFT_H

#include "core/features/binding.h"

/* Starts as {0}. */
struct draft {
    struct encoding *encoding;          /* not yet fitted: it lists every part that might be kept */
    size_t target, weight, time, group; /* the table's columns, or NO_COLUMN */
    struct key_map listed, ignored;     /* the indices of LIBSVM features that the job names */
    bool only_listed;
};

/* Free the draft also after a failure. */
enum error_code draft_create(struct draft *draft, const struct feature_config *config,
                             const struct table *table, struct notices *notices, struct error *err);
void draft_free(struct draft *draft);

bool draft_uses_feature(const struct draft *draft, uint32_t index);

/* The steps of draft_create. */
enum error_code draft_target(struct draft *draft, const struct feature_config *config,
                             const struct table *table, struct notices *notices, struct error *err);
enum error_code draft_columns(struct draft *draft, const struct feature_config *config,
                              const struct table *table, struct notices *notices,
                              struct error *err);

/* Whether `name` is that of one of the table's LIBSVM features, and which. */
bool names_feature(const struct table *table, const char *name, uint32_t *index);

/* A name with its level_key, to sort by: letter case aside, and with 2 before 10. */
struct sorted_name {
    const char *name;
    char *key;
    size_t position;
};

/* Takes `name` and `position` as they are set, and leaves no key behind. False if no room. */
bool sort_names(struct sorted_name *names, size_t count);

#endif
