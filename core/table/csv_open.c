/* From the start of delimited text to its layout: the dialect, the names and the first row. */
#include "core/base/memory.h"
#include "core/table/csv.h"
#include "core/table/limits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

struct opening {
    struct layout *layout;
    const char *file;
    struct sample sample;
    struct outline outline;
};

static uint64_t line_of(const struct opening *opening, const char *at)
{
    return 1 + span_count_lines(span_between(opening->file, at));
}

void csv_tell_skipped(struct notices *notices, uint64_t line, struct span text, const char *where)
{
    notices_add(notices, "line_skipped", NULL, "line %" PRIu64 ", %s, was skipped: \"%.*s\"", line,
                where, SPAN_EXCERPT(text));
}

/* Excel's "sep=;" line, which may be in quotes. */
static char take_separator_line(struct opening *opening, struct cursor *head)
{
    const char *at = head->at + (head->at < head->end && *head->at == '"');
    if (head->end - at < 5 || strncasecmp(at, "sep=", 4) != 0 || is_line_end(at[4]) ||
        is_letter(at[4]) || is_digit(at[4]) || at[4] == '"' || (signed char)at[4] < 0)
        return '\0';
    struct span line = span_between(head->at, line_end(head->at, head->end));
    csv_tell_skipped(&opening->layout->notices, line_of(opening, at), line,
                     "which names the delimiter");
    head->at = line_after(head->at, head->end);
    return at[4];
}

/* Such as scikit-learn's "178,13,class_0,class_1": how many rows follow, and how many inputs. */
static bool take_shape_line(struct opening *opening, struct cursor *head)
{
    const struct sample *sample = &opening->sample;
    const struct record *first = sample->records;
    if (sample->n_records < 3 || first->width < 2)
        return false;
    const struct sample_cell *cells = sample_row(sample, first);
    const double width = (double)sample_width(sample, 1);
    if (cells[0].kind != CELL_NUMBER || cells[1].kind != CELL_NUMBER ||
        (cells[1].number != width && cells[1].number != width - 1))
        return false;
    bool like_a_row = first->width == first[1].width;
    for (size_t i = 2; i < first->width; i++) {
        if (cells[i].kind != CELL_WORD)
            return false;
        like_a_row = like_a_row && sample_row(sample, first + 1)[i].kind != CELL_NUMBER;
    }
    const char *rest = line_after(span_end(first->text), head->end);
    double lines = (double)span_count_lines(span_trim(span_between(rest, head->end))) + 1;
    if (like_a_row || (head->last ? cells[0].number != lines : cells[0].number < lines))
        return false;
    csv_tell_skipped(&opening->layout->notices, line_of(opening, first->text.text), first->text,
                     "which counts the rows and columns");
    head->at = rest;
    return true;
}

/* R writes no name over its row names, which are distinct and are text or count from 1. */
static bool has_row_names(const struct opening *opening, size_t width)
{
    const struct sample *sample = &opening->sample;
    const struct record *rows = sample->records + opening->outline.first_row;
    size_t count = 0;
    for (size_t i = 0; rows + i < sample->records + sample->n_records; i++) {
        if (rows[i].width != width)
            continue;
        const struct sample_cell *name = sample_row(sample, &rows[i]);
        count++;
        if (!name->field.quoted && name->kind != CELL_WORD && name->number != (double)count)
            return false;
        for (size_t j = 0; j < i; j++)
            if (rows[j].width &&
                span_equal(sample_row(sample, &rows[j])->field.text, name->field.text))
                return false;
    }
    return count > 2;
}

/* How the header's cells line up with the columns. */
struct alignment {
    size_t n_columns;
    size_t dropped, added; /* cells before the first name; columns before the first named one */
};

static struct alignment align(const struct opening *opening, struct csv_layout *csv)
{
    const struct sample *sample = &opening->sample;
    const struct record *header = opening->outline.header;
    size_t first_row = opening->outline.first_row;
    size_t width = opening->outline.width > 1 ? sample_width(sample, first_row) : 1;
    for (size_t i = first_row;
         !header && opening->layout->plan.options->pad && i < sample->n_records; i++)
        if (sample->records[i].text.text[0] != '#')
            width = size_max(width, sample->records[i].width);
    if (!header)
        return (struct alignment){.n_columns = width};
    size_t used = 0;
    for (size_t i = first_row; i < sample->n_records; i++)
        if (sample->records[i].width == width)
            used = size_max(used, sample->records[i].used);
    if (sample->dialect.delimiter == ' ' && header->width == width + 1 &&
        span_equal(sample_row(sample, header)->field.text, span_of("#")))
        return (struct alignment){.n_columns = width, .dropped = 1};
    if (used && used <= header->used && header->used <= width)
        csv->other_width = header->width == width ? header->used : width;
    else if (header->width + 1 == width && has_row_names(opening, width))
        return (struct alignment){.n_columns = width, .added = 1};
    else if (used <= header->width && header->width < width)
        csv->other_width = width;
    return (struct alignment){.n_columns = header->width};
}

static enum error_code set_columns(struct opening *opening, struct error *err)
{
    struct layout *layout = opening->layout;
    const struct record *header = opening->outline.header;
    struct alignment alignment = align(opening, layout->own);
    struct span *names = calloc(alignment.n_columns, sizeof *names);
    struct bytes *rooms = calloc(alignment.n_columns, sizeof *rooms);
    bool failed = !names || !rooms;
    for (size_t i = 0; !failed && i < alignment.n_columns; i++) {
        names[i] = span_of("");
        if (header && i >= alignment.added) {
            size_t cell = i - alignment.added + alignment.dropped;
            names[i] = csv_unescape(&opening->sample.dialect,
                                    &sample_row(&opening->sample, header)[cell].field, &rooms[i]);
        }
        failed = rooms[i].failed;
    }
    enum error_code code =
        failed ? error_no_memory(err)
               : plan_set_columns(&layout->plan, names, alignment.n_columns, &layout->notices, err);
    for (size_t i = 0; rooms && i < alignment.n_columns; i++)
        bytes_free(&rooms[i]);
    free(rooms);
    free(names);
    return code;
}

static void explain(const struct opening *opening)
{
    struct layout *layout = opening->layout;
    const struct outline *outline = &opening->outline;
    const char *counted = opening->file;
    uint64_t line = 1;
    for (size_t i = 0; i < outline->first_row; i++) {
        const struct record *record = &opening->sample.records[i];
        line += span_count_lines(span_between(counted, record->text.text));
        counted = record->text.text;
        if (record != outline->header && (record->filled || record->broken))
            csv_tell_skipped(&layout->notices, line, record->text,
                             outline->header && record > outline->header ? "under the header"
                                                                         : "above the table");
    }
    if (layout->plan.options->header != HEADER_AUTO)
        return;
    if (!outline->header)
        notices_add(&layout->notices, "no_header", NULL,
                    "the first row looks like data, so the columns are called column_1, column_2 "
                    "and so on; if it holds their names, set header=true");
    else if (outline->assumed)
        notices_add(&layout->notices, "header_assumed", NULL,
                    "%s, and the first row was taken for their names; if it is data, set "
                    "header=false",
                    outline->n_typed ? "some columns start with a word and others with a value"
                                     : "all columns hold text");
}

static void remember(const struct opening *opening, struct csv_layout *csv)
{
    const struct outline *outline = &opening->outline;
    const struct sample *sample = &opening->sample;
    csv->dialect = sample->dialect;
    csv->first_typed = outline->typed[0] != 0;
    csv->any_typed = outline->n_typed > 0;
    size_t totals = 0;
    for (size_t i = outline->first_row; i < sample->n_records; i++) {
        const struct record *row = &sample->records[i];
        totals += csv_is_total(sample, row);
        csv->first_wordy |= row->filled > 1 && row->width == outline->width &&
                            sample_lead(sample, row) == sample_row(sample, row) &&
                            sample_is_prose(sample, row);
    }
    csv->total_is_level = totals > 1;
    /* Files that were joined end to end repeat it. Where it could be a row, it is one. */
    const struct record *header = outline->header;
    if (header && outline->n_typed && !cell_is_value(sample_lead(sample, header)) &&
        line_end(header->text.text, span_end(header->text)) == span_end(header->text))
        bytes_put(&csv->header, header->text.text, header->text.size);
}

/* Where the rows start, or NULL if there are none. */
static const char *find_start(const struct opening *opening)
{
    const struct record *records = opening->sample.records;
    size_t first = opening->outline.first_row;
    /* The sample has one record for a run of empty ones. After a title, they only set it apart. */
    if (plan_keeps_empty_rows(&opening->layout->plan) && first && !records[first - 1].filled &&
        !records[first - 1].broken &&
        (opening->outline.header || (first == 1 && first < opening->sample.n_records)))
        first--;
    return first < opening->sample.n_records ? records[first].text.text : NULL;
}

static enum error_code lay_out(struct opening *opening, struct cursor head, struct error *err)
{
    struct layout *layout = opening->layout;
    struct csv_layout *csv = layout->own;
    const struct sample *sample = &opening->sample;
    const struct outline *outline = &opening->outline;
    if (!sample->n_records && !head.last)
        return error_set(err, ERR_TOO_LARGE, NULL,
                         "the first line is longer than the limit of %d bytes", MAX_RECORD_BYTES);
    if (sample->failed ||
        (sample->n_records && !csv_find_header(sample, &layout->plan, &opening->outline)))
        return error_no_memory(err);
    layout->read_as.header = outline->header != NULL;
    if (outline->width > MAX_COLUMNS)
        return plan_too_many_columns(err);
    const char *start = find_start(opening);
    if (!start)
        return layout_no_rows(layout, err);
    const struct record *top =
        outline->header ? outline->header : &sample->records[outline->first_row];
    if (top->broken) {
        uint64_t line = line_of(opening, top->text.text);
        error_set(err, ERR_BAD_TABLE, NULL, "line %" PRIu64 ": %s", line, csv_format.cut_reason);
        return error_locate(err, line, NULL);
    }
    layout->start = (size_t)(start - opening->file);
    layout->read_as.skip = line_of(opening, top->text.text) - 1;
    csv->double_spaced = span_starts(span_between(span_end(top->text), head.end), "\r\r\n");
    layout->plan.delimiter = sample->dialect.delimiter;
    explain(opening);
    remember(opening, csv);
    return csv->header.failed ? error_no_memory(err) : set_columns(opening, err);
}

enum error_code csv_open(struct layout *layout, const char *file, struct cursor head,
                         struct error *err)
{
    const struct read_options *options = layout->plan.options;
    struct opening opening = {.layout = layout, .file = file};
    if (head.last && line_end(head.at, head.end) == head.end && options->header != HEADER_ABSENT &&
        !plan_expects_no_names(&layout->plan))
        return error_set(err, ERR_BAD_TABLE, NULL,
                         "the table has no line break, and so no rows; curl's -d strips line "
                         "breaks, so use --data-binary");
    for (uint64_t i = 0; i < options->skip && head.at < head.end; i++)
        head.at = line_after(head.at, head.end);
    if (options->skip && head.at == head.end)
        return error_set(err, ERR_BAD_TABLE, "skip",
                         "skip=%" PRIu64 " passes the end of the file, or of its first %d bytes",
                         options->skip, MAX_RECORD_BYTES);
    char delimiter = take_separator_line(&opening, &head);
    csv_find_dialect(&opening.sample, head, options->delimiter ? options->delimiter : delimiter);
    if (!options->has_skip && options->header != HEADER_PRESENT && take_shape_line(&opening, &head))
        sample_take(&opening.sample, opening.sample.dialect, head, SAMPLE_RECORDS);
    enum error_code code = lay_out(&opening, head, err);
    free(opening.outline.typed);
    sample_free(&opening.sample);
    return code;
}
