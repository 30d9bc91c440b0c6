/* What one cell's text is, and the tally of a column's cells from which its type follows. */
#ifndef DESCENT_TABLE_CELL_H
#define DESCENT_TABLE_CELL_H

#include "core/table/date.h"
#include "core/table/number.h"

enum cell_kind { CELL_BLANK, CELL_MARKER, CELL_NUMBER, CELL_DATE, CELL_WORD, CELL_KINDS };

struct cell {
    enum cell_kind kind;
    struct span text; /* trimmed */
    struct number number;
    struct date date;
    bool counted; /* a date that was written as a number */
};

struct cell_rules {
    char mark;         /* for numbers that could be read both ways */
    bool only_mark;    /* a number with the other mark is a word */
    bool dates_first;  /* saves time where most cells are dates */
    bool surely_dates; /* 20240331 is a date, and so is 45382 */
};

void cell_read(struct span text, const struct cell_rules *rules, struct cell *cell);

/* Markers of a missing value that can also be levels. These are column_style.keeps_markers. */
enum { KEEPS_NA = 1, KEEPS_DASH = 2 };

/* Whether trimmed text stands for a missing value in a category. */
bool cell_is_missing_level(struct span text, unsigned keeps);

enum tally_item {
    TALLY_KINDS,                            /* + enum cell_kind, numbers aside */
    TALLY_SIGNS = TALLY_KINDS + CELL_KINDS, /* + enum mark_sign: numbers that came as text */
    TALLY_FITS = TALLY_SIGNS + SIGN_COUNT,  /* + enum date_order: dates valid under that order */
    TALLY_EITHER_ORDER = TALLY_FITS + DATE_ORDERS, /* valid day first and month first */
    TALLY_ORDER_MATTERS,                           /* those of them that differ */
    TALLY_PADDED,
    TALLY_COUNTED_DATES,

    TALLY_BARE_NUMBERS, /* numbers that the format itself marks as numbers */
    TALLY_BOOLEANS,     /* likewise */
    TALLY_ITEMS,
};

/* Starts as {0}. */
struct tally {
    uint64_t counts[TALLY_ITEMS];
    uint64_t word_hash; /* of the first word */
    bool several_words;
    uint64_t units; /* the bits of all that were met */
};

void tally_add(struct tally *tally, const struct cell *cell, uint64_t times);
void tally_merge(struct tally *total, const struct tally *part);

#endif
