/* The dense inputs that a column of numbers or dates can give. */
#ifndef DESCENT_FEATURES_PARTS_H
#define DESCENT_FEATURES_PARTS_H

#include "core/table/table.h"

enum { WEEKDAYS = 7, FIRST_UNIX_WEEKDAY = 3 /* Thursday, counting from Monday */ };

/* A wave is rounded to multiples of this, so that half a turn is the same 0 as none. */
#define WAVE_STEP 0x1p-24

struct part {
    const char *suffix; /* after the column's name, it names the input */
    /* NULL for the cell itself, which is the only part to be standardised. */
    double (*derive)(double cell, const struct part *part);
    double period; /* of a calendar part, in seconds: the training rows must span about one */
    double phase;  /* in turns of a wave, or in days from Monday */
    bool of_numbers, of_dates;
    bool flags_missing; /* else a missing cell gives NaN */
};

/* Row `index` of the table, or NULL past its end. A column's own value comes first. */
const struct part *part_at(size_t index);

/* Whether it is only ever 0 or 1. */
bool part_is_indicator(const struct part *part);
/* Whether the column could give this input, as far as its summary shows. */
bool part_suits(const struct part *part, const struct column *column);
/* Replaces each cell with its part. */
void part_derive(const struct part *part, double *cells, size_t count);

#endif
