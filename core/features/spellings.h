/* A category as a plain look-up table, for programs that can neither trim nor fold a text. */
#ifndef DESCENT_FEATURES_SPELLINGS_H
#define DESCENT_FEATURES_SPELLINGS_H

#include "core/features/encoding.h"

/* Records a text of the training table that stood for `level`, or for LEVEL_MISSING. */
bool spellings_note(struct encoded_column *column, const char *text, uint32_t level);

struct spellings {
    struct vocabulary texts;
    uint32_t *slots; /* for each text; NOT_FOUND if it sets none */
    size_t capacity;
};

/*
 * The levels' names, their other spellings in the training table, and the usual marks of a missing
 * cell. False if there is no room. Free it either way.
 */
bool spellings_list(const struct encoded_column *column, struct spellings *spellings);
void spellings_free(struct spellings *spellings);

#endif
