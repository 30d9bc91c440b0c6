/* Which of a category's spellings are one level, and which stand for a missing value. */
#ifndef DESCENT_TABLE_LEVELS_H
#define DESCENT_TABLE_LEVELS_H

#include "core/table/dictionary.h"
#include "core/table/read.h"

struct levels {
    uint32_t *level_of; /* for each spelling */
    uint64_t *name_at;  /* for each level, an offset into the spellings' text */
    size_t n_spellings, n_levels;
    uint64_t present; /* cells that have a level */
    uint8_t keeps_markers;
    /* An example each of spellings that differ in letter case, or DICTIONARY_NONE first. */
    uint32_t merged[2], apart[2];
};

/* May add composed spellings. `hint` may be NULL. False if there is no room. Free it either way. */
bool levels_resolve(struct levels *levels, struct dictionary *spellings,
                    const struct column_hint *hint);
void levels_free(struct levels *levels);

#endif
