/* What has been learned of a column, from one chunk or from all the chunks so far. */
#ifndef DESCENT_TABLE_FACTS_H
#define DESCENT_TABLE_FACTS_H

#include "core/table/cell.h"
#include "core/table/dictionary.h"

/* Sums are scaled down by this, so that they cannot overflow. */
#define SUM_SCALE 0x1p-64

/* Starts as {0}. */
struct facts {
    struct tally tally;
    uint64_t present; /* cells that hold a value */
    uint64_t texts;   /* those that hold a spelling, in the total */
    double min, max, sum;
    bool fractions;
    bool overgrown;   /* with names or keys, which no model would use */
    uint64_t misfits; /* cells that the planned type cannot hold */
    char first_misfit[40];
    const char *misfit_record;   /* in a chunk */
    uint64_t misfit_line;        /* in the total */
    struct dictionary spellings; /* of a category; of numbers, those that chunk_note_spelling got */
};

#endif
