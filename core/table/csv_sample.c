/* The first records of delimited text, split in one dialect and with each cell judged. */
#include "core/base/memory.h"
#include "core/table/csv.h"
#include "core/table/limits.h"

#include <stdlib.h>

enum { ENOUGH_CELLS = 8000, FEWEST_RECORDS = 12, PROSE_WORDS = 3 };

static void add_cell(struct sample *sample, struct record *record, const struct field *field)
{
    static const struct cell_rules rules = {.mark = '.'};
    if (!array_reserve(&sample->cells, &sample->cells_capacity, sample->n_cells + 1,
                       sizeof *sample->cells)) {
        sample->failed = true;
        return;
    }
    struct cell cell;
    cell_read(field->text, &rules, &cell);
    sample->cells[sample->n_cells++] =
        (struct sample_cell){*field, cell.kind, cell.kind == CELL_NUMBER ? cell.number.value : 0};
    record->width++;
    if (cell.kind != CELL_BLANK) {
        record->filled++;
        record->used = record->width;
    }
}

/* False if the text ends inside the record's first line. */
static bool take_record(struct sample *sample, struct cursor *text, struct record *record)
{
    const char *start = text->at;
    enum field_end end;
    *record = (struct record){.first_cell = sample->n_cells};
    do {
        struct field field;
        end = csv_field(&sample->dialect, text, &field);
        if (end <= FIELD_LAST && record->width <= MAX_COLUMNS)
            add_cell(sample, record, &field);
    } while (end == FIELD_MORE);
    if (end != FIELD_LAST) {
        sample->n_cells = record->first_cell;
        *record = (struct record){.broken = true};
        text->at = line_after(start, text->end);
    }
    const char *stop = text->at;
    while (stop > start && is_line_end(stop[-1]))
        stop--;
    record->text = span_between(start, stop);
    return text->last || stop < text->end;
}

void sample_take(struct sample *sample, struct dialect dialect, struct cursor text, size_t most)
{
    sample->dialect = dialect;
    sample->n_records = sample->n_cells = 0;
    bool after_blank = false;
    for (size_t taken = 0; text.at < text.end && taken < most && !sample->failed;) {
        struct record record;
        if (!take_record(sample, &text, &record))
            break;
        bool blank = !record.filled && !record.broken;
        if (blank) {
            sample->n_cells = record.first_cell;
            record.width = 0;
        }
        sample->failed |= !array_reserve(&sample->records, &sample->records_capacity,
                                         sample->n_records + 1, sizeof *sample->records);
        if (!sample->failed && !(blank && after_blank))
            sample->records[sample->n_records++] = record;
        after_blank = blank;
        taken += !blank;
        if (taken >= FEWEST_RECORDS && sample->n_cells >= ENOUGH_CELLS)
            break;
    }
}

size_t sample_width(const struct sample *sample, size_t first)
{
    size_t best = 1;
    size_t best_count = 0;
    for (size_t i = sample->n_records; i-- > first;) {
        size_t width = sample->records[i].width;
        if (width < 2 || width == best || sample->records[i].text.text[0] == '#')
            continue;
        size_t count = 0;
        for (size_t j = first; j < sample->n_records; j++)
            count += sample->records[j].width == width;
        if (count > best_count) {
            best = width;
            best_count = count;
        }
    }
    return best;
}

const struct sample_cell *sample_lead(const struct sample *sample, const struct record *record)
{
    const struct sample_cell *cell = sample_row(sample, record);
    while (cell->kind == CELL_BLANK)
        cell++;
    return cell;
}

bool sample_is_prose(const struct sample *sample, const struct record *record)
{
    const struct sample_cell *lead = sample_lead(sample, record);
    struct span text = span_trim(lead->field.text);
    size_t words = 1;
    for (size_t i = 1; i < text.size; i++)
        words += text.text[i] == ' ' && text.text[i - 1] != ' ';
    return lead->kind == CELL_WORD &&
           (words >= PROSE_WORDS || span_has(text, ':') || strchr("#*(", text.text[0]));
}

void sample_free(struct sample *sample)
{
    free(sample->records);
    free(sample->cells);
    *sample = (struct sample){0};
}
