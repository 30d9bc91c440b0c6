/* Columns that a model could learn nothing from. */
#ifndef DESCENT_FEATURES_USABILITY_H
#define DESCENT_FEATURES_USABILITY_H

#include "core/table/table.h"

enum usability {
    USABLE,
    UNUSABLE_BLANK,
    UNUSABLE_UNKEPT,
    UNUSABLE_CONSTANT,
    /* These are guesses, which naming the column in `features` overrules. */
    UNUSABLE_TEXT,
    UNUSABLE_STRAY,
    UNUSABLE_IDENTIFIER,
    UNUSABLE_COUNTER, /* the least sure: x = 1, 2, 3… may be all that a table has */
};

/* It reads a bounded number of rows. False if there is no room. */
bool column_usability(const struct table *table, size_t position, enum usability *usability);

/* Completes "the column …". */
const char *usability_reason(enum usability usability);

#endif
