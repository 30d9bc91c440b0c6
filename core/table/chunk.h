/* The rows that one thread reads from one stretch of a file. Every format puts its cells here. */
#ifndef DESCENT_TABLE_CHUNK_H
#define DESCENT_TABLE_CHUNK_H

#include "core/table/facts.h"
#include "core/table/plan.h"

/* Spans given to chunk_put_plain may be read this far past their end. */
enum { TEXT_SLACK = 8 };

enum { LONGEST_RUN = 64 };

/* Lines that are no ordinary rows. All but the last kind are skipped. */
enum odd_line { ODD_EMPTY, ODD_COMMENT, ODD_HEADER, ODD_EMPTY_KEPT, ODD_LINES };

/* All ones is both a NaN and LEVEL_MISSING. */
union slot {
    double number;
    uint32_t spelling;
};

/* Starts as {0}. */
struct chunk {
    const struct plan *plan;
    struct facts *facts;
    size_t n_facts;
    uint8_t *runs; /* how many columns from each on take plain numbers with one mark */
    size_t rows;
    union slot *row;
    struct bytes slots;              /* row after row */
    struct bytes kept_at, kept_text; /* uint32_t offsets, row after row */
    struct bytes entry_ends, indices, values;
    uint64_t sparse_width;
    struct bytes block; /* once sealed: as storage.h lays it out */

    const char *record; /* where the record being read starts */
    struct {
        uint64_t count;
        const char *first;
    } odd_lines[ODD_LINES];
    struct dictionary new_keys; /* JSON keys that have no column yet */
    bool keys_clash;            /* two keys of one object share a column */
    struct bytes scratch[3];    /* for the format's own use */

    const char *fault; /* set with `error` */
    struct error error;
};

/* Empties the chunk. False if there is no room. */
bool chunk_start(struct chunk *chunk, const struct plan *plan);
void chunk_free(struct chunk *chunk);

/* Adds a row of missing cells. False, with the chunk's error set, if there is no room. */
bool chunk_add_row(struct chunk *chunk);
/* Whether it holds as many cells as a chunk should. */
bool chunk_is_full(const struct chunk *chunk);
void chunk_note_line(struct chunk *chunk, enum odd_line kind, const char *start);

/* Sets the chunk's error, unless it has one. */
void chunk_fail(struct chunk *chunk, const char *fault, enum error_code code, const char *format,
                ...) __attribute__((format(printf, 4, 5)));

void chunk_put_text(struct chunk *chunk, size_t column, struct span text);
/* A finite number that the format itself marks as one. Without text, pass {0}. */
void chunk_put_number(struct chunk *chunk, size_t column, double value, struct span text);
void chunk_put_boolean(struct chunk *chunk, size_t column, struct span text);

/* Remembers how a number was written, in case it is a label. */
void chunk_note_spelling(struct chunk *chunk, size_t column, struct span text);

/* Whether chunk_put_plain may stand in for chunk_put_text. */
static inline bool chunk_takes_plain(const struct column_plan *column)
{
    return plan_stores(column, COLUMN_NUMBER) && column->kept == NOT_KEPT;
}

static inline size_t chunk_find_mark(struct span digits, char mark)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t word;
    memcpy(&word, digits.text, sizeof word);
    word ^= ones * (unsigned char)mark;
    uint64_t zeros = (word - ones) & ~word & ones << 7;
    if (zeros)
        return (size_t)__builtin_ctzll(zeros) / 8;
    const char *found = digits.size > 8 ? memchr(digits.text, mark, digits.size) : NULL;
    return found ? (size_t)(found - digits.text) : digits.size;
}

/* Text that decimal_read took whole, with the column's mark, as the finite `value`. */
static inline void chunk_put_plain(struct chunk *chunk, size_t column, char mark, double value,
                                   struct span text)
{
    uint64_t *counts = chunk->facts[column].tally.counts;
    size_t minus = text.text[0] == '-';
    struct span digits = {text.text + minus, text.size - minus};
    size_t place = chunk_find_mark(digits, mark);
    chunk->row[column].number = value;
    if (place >= digits.size) {
        counts[TALLY_SIGNS + SIGN_NONE]++;
        if (number_is_code(text)) {
            counts[TALLY_PADDED] += number_is_padded(text);
            chunk_note_spelling(chunk, column, text);
        }
    } else if (number_may_be_grouped(digits, place)) {
        counts[TALLY_SIGNS + SIGN_DOT_OR_GROUP + (mark == ',')]++;
    } else {
        counts[TALLY_SIGNS + SIGN_DOT + (mark == ',')]++;
    }
}

/* Entries of the last row, which chunk_end_entries puts in order. */
void chunk_put_entry(struct chunk *chunk, uint32_t index, double value);
void chunk_end_entries(struct chunk *chunk);

/* Lays the rows out as a block and sums them up. False if there was no room, now or before. */
bool chunk_seal(struct chunk *chunk);

#endif
