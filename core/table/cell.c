#include "core/table/cell.h"

#include "core/base/memory.h"
#include "core/table/dictionary.h"
#include "core/table/table.h"

#include <math.h>

static const char *const always_missing[] = {
    "N/A",     "NaN",     "null",  "?",      "\\N",    "#N/A",   "#NA", "#N/A N/A", "#DIV/0!",
    "#VALUE!", "#NULL!",  "#REF!", "#NAME?", "#NUM!",  "<NA>",   "NaT", "n.a.",     "-NaN",
    "#NV",     "#SPILL!", "#N/D",  "(null)", "#WERT!", "<null>", NULL};
static const char *const na[] = {"NA", NULL};
static const char *const dashes[] = {"-", "--", "\u2013", "\u2014", NULL};
/* Among words these can mean something. */
static const char *const missing_among_values[] = {
    "inf",       "-inf",   "+inf",    "infinity", "-infinity", "+infinity", "\u221e",
    "-\u221e",   "none",   "nil",     ".",        "..",        "...",       "missing",
    "undefined", "1.#INF", "-1.#INF", "$-",       "$ -",       NULL};

/* Spares the lists for most keys and names, of which a column can have millions. */
static bool may_be_marker(struct span text)
{
    return text.size <= strlen("undefined") && !is_digit(text.text[text.size - 1]);
}

bool cell_is_missing_level(struct span text, unsigned keeps)
{
    if (!text.size || !may_be_marker(text))
        return !text.size;
    return span_among(text, always_missing) || (!(keeps & KEEPS_NA) && span_among(text, na)) ||
           (!(keeps & KEEPS_DASH) && span_among(text, dashes));
}

const char *missing_level_marker(struct column_style style, size_t index)
{
    static const char *const *const lists[] = {always_missing, na, dashes};
    for (size_t list = 0; list < COUNT(lists); list++)
        for (const char *const *word = lists[list]; *word; word++)
            if (cell_is_missing_level(span_of(*word), style.keeps_markers) && index-- == 0)
                return *word;
    return NULL;
}

static bool may_hold_digits(struct span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (is_digit(text.text[i]) || (signed char)text.text[i] < 0)
            return true;
    return false;
}

static enum cell_kind kind_of(const struct cell_rules *rules, struct cell *cell)
{
    if (!cell->text.size)
        return CELL_BLANK;
    if (may_hold_digits(cell->text)) {
        if (rules->dates_first && date_read(cell->text, rules->surely_dates, &cell->date))
            return CELL_DATE;
        if (number_read(cell->text, rules->mark, &cell->number)) {
            cell->counted = rules->surely_dates && !cell->number.unit &&
                            date_from_count(cell->number.value, &cell->date);
            if (cell->counted)
                return CELL_DATE;
            enum mark_sign other = rules->mark == '.' ? SIGN_COMMA : SIGN_DOT;
            return rules->only_mark && cell->number.sign == other ? CELL_WORD : CELL_NUMBER;
        }
        if (!rules->dates_first && date_read(cell->text, false, &cell->date))
            return CELL_DATE;
    }
    if (may_be_marker(cell->text) &&
        (cell_is_missing_level(cell->text, 0) || span_among(cell->text, missing_among_values)))
        return CELL_MARKER;
    return CELL_WORD;
}

void cell_read(struct span text, const struct cell_rules *rules, struct cell *cell)
{
    cell->text = span_trim(text);
    cell->counted = false;
    cell->kind = kind_of(rules, cell);
}

static void note_word(struct tally *tally, uint64_t hash)
{
    if (!tally->counts[TALLY_KINDS + CELL_WORD])
        tally->word_hash = hash;
    tally->several_words |= hash != tally->word_hash;
}

void tally_add(struct tally *tally, const struct cell *cell, uint64_t times)
{
    uint64_t *counts = tally->counts;
    if (cell->kind == CELL_NUMBER) {
        counts[TALLY_SIGNS + cell->number.sign] += times;
        tally->units |= cell->number.unit;
        if (cell->number.sign == SIGN_NONE && number_is_padded(cell->text))
            counts[TALLY_PADDED] += times;
        return;
    }
    if (cell->kind == CELL_WORD && !tally->several_words)
        note_word(tally, dictionary_hash(cell->text));
    counts[TALLY_KINDS + cell->kind] += times;
    if (cell->kind != CELL_DATE)
        return;
    counts[TALLY_COUNTED_DATES] += cell->counted ? times : 0;
    const double *seconds = cell->date.seconds;
    for (size_t order = 0; order < DATE_ORDERS; order++)
        counts[TALLY_FITS + order] += isnan(seconds[order]) ? 0 : times;
    if (!isnan(seconds[DATE_ORDER_DMY]) && !isnan(seconds[DATE_ORDER_MDY])) {
        counts[TALLY_EITHER_ORDER] += times;
        if (seconds[DATE_ORDER_DMY] != seconds[DATE_ORDER_MDY])
            counts[TALLY_ORDER_MATTERS] += times;
    }
}

void tally_merge(struct tally *total, const struct tally *part)
{
    if (part->counts[TALLY_KINDS + CELL_WORD])
        note_word(total, part->word_hash);
    total->units |= part->units;
    total->several_words |= part->several_words;
    for (size_t i = 0; i < TALLY_ITEMS; i++)
        total->counts[i] += part->counts[i];
}
