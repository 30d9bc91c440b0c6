/* Delimited text: fields, a sample of the first records, and what is worked out from it. */
#ifndef DESCENT_TABLE_CSV_H
#define DESCENT_TABLE_CSV_H

#include "core/table/format.h"

struct dialect {
    char delimiter; /* ' ' for runs of spaces and tabs */
    char quote;
    bool backslashes; /* \" stands for a quote */
};

enum field_end {
    FIELD_MORE,
    FIELD_LAST,
    FIELD_CUT,      /* the text ends inside it */
    FIELD_UNCLOSED, /* its quote is closed by one that opens another field */
};

struct field {
    struct span text; /* within its quotes */
    bool quoted, escaped;
    bool stray; /* it starts with a quote but was taken as it stands, like "Big" Joe */
};

enum field_end csv_field(const struct dialect *dialect, struct cursor *cursor, struct field *field);
/* The field's text with its escapes undone, which may lie in `room`. */
struct span csv_unescape(const struct dialect *dialect, const struct field *field,
                         struct bytes *room);

struct sample_cell {
    struct field field;
    enum cell_kind kind;
    double number;
};

struct record {
    struct span text; /* without its line end */
    size_t first_cell, width;
    size_t filled, used; /* cells that are not blank; the place after the last of them */
    bool broken;         /* by a quote; it then stands for one line and has no cells */
};

/* Starts as {0}, and may be taken again. */
struct sample {
    struct dialect dialect;
    struct record *records;
    size_t n_records, records_capacity;
    struct sample_cell *cells;
    size_t n_cells, cells_capacity;
    bool failed;
};

enum { SAMPLE_RECORDS = 200 };

/* Takes up to `most` records that are not blank. Blank ones in between are kept as one. */
void sample_take(struct sample *sample, struct dialect dialect, struct cursor text, size_t most);
/* The commonest width above 1 from record `first` on, or else 1. */
size_t sample_width(const struct sample *sample, size_t first);
void sample_free(struct sample *sample);

static inline const struct sample_cell *sample_row(const struct sample *sample,
                                                   const struct record *record)
{
    return sample->cells + record->first_cell;
}

static inline bool cell_is_value(const struct sample_cell *cell)
{
    return cell->kind == CELL_NUMBER || cell->kind == CELL_DATE;
}

/* The record's first cell that is not blank. It must have one. */
const struct sample_cell *sample_lead(const struct sample *sample, const struct record *record);
/* Whether it starts like a title or a note rather than like a name or a level. */
bool sample_is_prose(const struct sample *sample, const struct record *record);

/* Leaves `sample` taken in the likeliest dialect. `delimiter` is 0 unless it is known. */
void csv_find_dialect(struct sample *sample, struct cursor text, char delimiter);

/* Which of the sample's records are what. */
struct outline {
    const struct record *header; /* may be NULL */
    size_t first_row;            /* the sample's n_records if there is none */
    bool assumed;                /* nothing but custom makes it the header */
    enum cell_kind *typed;       /* for each of `width` columns: CELL_NUMBER, CELL_DATE or 0 */
    size_t width, n_typed;
};

/* False if there is no room. The caller frees outline->typed. */
bool csv_find_header(const struct sample *sample, const struct plan *plan, struct outline *outline);

struct csv_layout {
    struct dialect dialect;
    size_t other_width; /* a row may also have this many cells, for a trailing separator */
    struct bytes header;
    bool double_spaced; /* by CR CR LF, as Python's csv module can write on Windows */
    bool first_typed, first_wordy, any_typed, total_is_level;
};

/* Whether the record has only blank cells and is a row all the same. */
bool csv_keeps_empty(const struct layout *layout, struct cursor record);
bool csv_is_total(const struct sample *sample, const struct record *record);
const char *csv_find_end(struct layout *layout, struct span tail, uint64_t line);
enum error_code csv_open(struct layout *layout, const char *file, struct cursor head,
                         struct error *err);
void csv_tell_skipped(struct notices *notices, uint64_t line, struct span text, const char *where);

#endif
