/* Notes and totals under a table. */
#include "core/table/csv.h"

enum { MAX_FOOTER_LINES = 100 };

enum footer_line { LINE_ROW, LINE_BLANK, LINE_NOTE, LINE_NOTE_IF_SET_APART };

bool csv_is_total(const struct sample *sample, const struct record *record)
{
    static const char *const words[] = {"total", "totals", "total:", "grand total", "sum",
                                        "summe", "gesamt", "totaal", "totale",      NULL};
    if (!record->filled)
        return false;
    const struct sample_cell *lead = sample_lead(sample, record);
    for (const struct sample_cell *cell = lead + 1;
         cell < sample_row(sample, record) + record->width; cell++)
        if (cell->kind == CELL_WORD)
            return false;
    return record->width > 1 && span_among(span_trim(lead->field.text), words);
}

/* In a column of text these could be levels. */
static bool is_statistic(const struct csv_layout *csv, const struct sample *sample)
{
    static const char *const words[] = {"mean", "average", "avg", "median", "min",      "max",
                                        "std",  "stdev",   "sd",  "count",  "subtotal", NULL};
    return csv->first_typed && span_among(span_trim(sample->cells[0].field.text), words);
}

static enum footer_line judge(const struct layout *layout, const struct sample *sample)
{
    const struct csv_layout *csv = layout->own;
    const struct record *record = sample->records;
    size_t n_columns = layout->plan.n_columns;
    if (!sample->n_records || record->broken || sample->n_records > 1)
        return LINE_ROW;
    if (!record->filled)
        return n_columns == 1 && span_has(record->text, '"') ? LINE_ROW : LINE_BLANK;
    struct span lead = span_trim(sample_lead(sample, record)->field.text);
    if (span_equal(lead, span_of("\x1a")) || is_statistic(csv, sample) ||
        (csv_is_total(sample, record) && !csv->total_is_level))
        return LINE_NOTE;
    if (sample_lead(sample, record)->kind != CELL_WORD)
        return LINE_ROW;
    bool prose = sample_is_prose(sample, record);
    if (n_columns == 1)
        return csv->any_typed && prose ? LINE_NOTE : LINE_ROW;
    bool fits = record->width == n_columns || record->width == csv->other_width;
    bool alone = record->filled == 1 && record->used == 1;
    size_t values = 0;
    for (size_t i = 0; i < record->width; i++)
        values += cell_is_value(&sample_row(sample, record)[i]);
    bool labelled = span_has(lead, ':') && span_has(lead, ' ') && csv->any_typed;
    /* A model's input keeps a row that has only its key, so that the answers stay in line. */
    bool misplaced = csv->first_typed && (prose || !layout->plan.hints);
    bool stands_out = prose && !csv->first_wordy && n_columns > 2;
    if (fits ? (alone && (misplaced || stands_out)) || (labelled && !values)
             : alone || (prose && (labelled || !values)))
        return LINE_NOTE;
    return alone || !fits ? LINE_NOTE_IF_SET_APART : LINE_ROW;
}

/* The start of the line that ends at `end`, and of earlier ones while a quote stays unmatched. */
static const char *record_before(struct span tail, const char *end, char quote)
{
    const char *at = end;
    bool inside = false;
    at -= at > tail.text && at[-1] == '\n';
    at -= at > tail.text && at[-1] == '\r';
    for (; at > tail.text && (inside || !is_line_end(at[-1])); at--)
        inside ^= at[-1] == quote;
    return at;
}

static void tell(struct layout *layout, struct sample *sample, struct span footer, uint64_t line)
{
    const struct csv_layout *csv = layout->own;
    const char *counted = footer.text;
    sample_take(sample, csv->dialect, (struct cursor){footer.text, span_end(footer), true},
                MAX_FOOTER_LINES);
    for (size_t i = 0; i < sample->n_records; i++) {
        struct span text = sample->records[i].text;
        line += span_count_lines(span_between(counted, text.text));
        counted = text.text;
        if (sample->records[i].filled)
            csv_tell_skipped(&layout->notices, line, text, "under the table");
    }
}

/* The tail's first line is left alone: it may be the first row, or only part of a line. */
const char *csv_find_end(struct layout *layout, struct span tail, uint64_t line)
{
    const struct csv_layout *csv = layout->own;
    struct sample sample = {0};
    const char *end = span_end(tail);
    size_t notes = 0;
    for (const char *at = end; notes < MAX_FOOTER_LINES;) {
        const char *start = record_before(tail, at, csv->dialect.quote);
        if (start == tail.text)
            break;
        sample_take(&sample, csv->dialect, (struct cursor){start, at, true}, 2);
        enum footer_line kind = judge(layout, &sample);
        /* Above a note, an empty row only sets it apart. */
        if (kind == LINE_ROW ||
            (!notes && csv_keeps_empty(layout, (struct cursor){start, at, true})))
            break;
        if (kind != LINE_NOTE_IF_SET_APART)
            end = start;
        notes += kind != LINE_BLANK;
        at = start;
    }
    if (notes)
        tell(layout, &sample, span_between(end, span_end(tail)),
             line + span_count_lines(span_between(tail.text, end)));
    layout->notices.failed |= sample.failed;
    sample_free(&sample);
    return end;
}
