/* Which record is the header: the one with words over the columns that hold numbers and dates. */
#include "core/base/memory.h"
#include "core/table/csv.h"
#include "core/table/names.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_UNIT_ROWS = 2, LONG_SERIES = 4, FIRST_YEAR = 1900, LAST_YEAR = 2100 };

/* A record's cells in the typed columns. A date over a column of numbers counts as a word. */
struct makeup {
    size_t values, words;
};

struct search {
    const struct sample *sample;
    const struct record *end;
    struct outline *outline;
    size_t used; /* columns up to the last that any row fills */
};

static struct makeup makeup_of(const struct search *search, const struct record *record)
{
    struct makeup makeup = {0};
    for (size_t i = 0; i < size_min(record->width, search->outline->width); i++) {
        const struct sample_cell *cell = &sample_row(search->sample, record)[i];
        enum cell_kind kind = search->outline->typed[i];
        makeup.values += kind && cell->kind == kind;
        makeup.words += kind && cell->kind != kind && cell->kind > CELL_MARKER;
    }
    return makeup;
}

/* The later half of the rows is the furthest from any titles. */
static void find_typed(struct search *search)
{
    const struct sample *sample = search->sample;
    struct outline *outline = search->outline;
    const struct record *first = search->end;
    size_t rows = 0;
    for (const struct record *record = sample->records; record < search->end; record++)
        rows += record->width == outline->width && record->filled >= size_min(2, outline->width);
    for (size_t left = rows > 2 ? divide_up(rows + 1, 2) : 1; left && first > sample->records;) {
        first--;
        left -= first->width == outline->width && first->filled >= size_min(2, outline->width);
    }
    for (size_t i = 0; i < outline->width; i++) {
        size_t kinds[CELL_KINDS] = {0};
        for (const struct record *record = first; record < search->end; record++) {
            if (record->width != outline->width)
                continue;
            kinds[sample_row(sample, record)[i].kind]++;
            search->used = size_max(search->used, record->used);
        }
        enum cell_kind kind = kinds[CELL_DATE] > kinds[CELL_NUMBER] ? CELL_DATE : CELL_NUMBER;
        if (kinds[kind] && kinds[kind] >= kinds[CELL_WORD]) {
            outline->typed[i] = kind;
            outline->n_typed++;
        }
    }
}

/* Cells that could be names. A blank first one heads an index. */
static size_t named(const struct search *search, const struct record *record)
{
    bool index = record->used > 1 && sample_row(search->sample, record)->kind == CELL_BLANK;
    return record->filled + (index && record->filled + 1 == record->used);
}

static bool is_full(const struct search *search, const struct record *record)
{
    return record->filled && 2 * named(search, record) > search->used;
}

static bool fits(const struct search *search, const struct record *record)
{
    size_t width = search->outline->width;
    return record->width == width || (record->used == search->used && record->used <= width);
}

static const struct record *next_filled(const struct search *search, const struct record *record)
{
    while (record < search->end && !record->filled && !record->broken)
        record++;
    return record;
}

/* A line behind a # can name the columns only if it has a cell for each, the # itself aside. */
static bool is_remark(const struct search *search, const struct record *record)
{
    const size_t width = search->outline->width;
    bool apart = search->sample->dialect.delimiter == ' ' &&
                 sample_row(search->sample, record)->field.text.size == 1;
    return record->text.text[0] == '#' && !fits(search, record) && record->used != width + apart;
}

/* The first record that is no title: a row, even a faulty one, or a header. */
static const struct record *after_titles(const struct search *search)
{
    const struct record *first = next_filled(search, search->sample->records);
    for (const struct record *record = first; record < search->end; record++) {
        if (record->broken)
            return record;
        if (!record->filled || is_remark(search, record))
            continue;
        bool prose = sample_is_prose(search->sample, record);
        bool row = !prose && record->width > 1 && makeup_of(search, record).values;
        bool only = next_filled(search, record + 1) == search->end;
        if (row || (is_full(search, record) && (!prose || only || fits(search, record))))
            return record;
    }
    return first;
}

/* The numbers in a record. */
struct series {
    size_t count, years;
    double first, step;
    bool rising, even, whole;
};

static struct series series_of(const struct search *search, const struct record *record)
{
    struct series series = {.rising = true, .even = true, .whole = true};
    double last = 0;
    for (size_t i = 0; i < record->width; i++) {
        const struct sample_cell *cell = &sample_row(search->sample, record)[i];
        if (cell->kind != CELL_NUMBER)
            continue;
        if (series.count == 0)
            series.first = cell->number;
        if (series.count == 1)
            series.step = cell->number - last;
        series.rising &= !series.count || cell->number > last;
        series.even &= !series.count || cell->number - last == series.step;
        series.whole &= cell->number == trunc(cell->number);
        series.years += cell->number >= FIRST_YEAR && cell->number <= LAST_YEAR;
        series.count++;
        last = cell->number;
    }
    return series;
}

/* Such as 0,1,2 from pandas, or years, or wavelengths, over rows that are nothing like them. */
static bool has_numbers_for_names(const struct search *search, const struct record *record)
{
    const struct record *next = next_filled(search, record + 1);
    struct series names = series_of(search, record);
    if (next == search->end || names.count < 2 || !names.rising || !names.whole)
        return false;
    struct series row = series_of(search, next);
    bool long_and_even = names.even && names.count >= LONG_SERIES;
    if (row.count > 2 && row.rising && row.even)
        return false;
    if (makeup_of(search, record).words)
        return true;
    if (names.years == names.count)
        return long_and_even || !row.years;
    if (names.even && names.first == 0 && names.step == 1)
        return long_and_even || !row.whole;
    return long_and_even && !row.whole;
}

/* Whether `later` is a better header than `best`. Both have words over typed columns. */
static bool outranks(const struct search *search, const struct record *later,
                     const struct record *best)
{
    if (fits(search, later) != fits(search, best))
        return fits(search, later) &&
               (sample_is_prose(search->sample, best) || best->width + 1 != later->width ||
                !makeup_of(search, later).values);
    struct makeup a = makeup_of(search, later);
    struct makeup b = makeup_of(search, best);
    if (a.words - a.values != b.words - b.values)
        return a.words - a.values > b.words - b.values;
    if (named(search, later) != named(search, best))
        return named(search, later) > named(search, best);
    if (best->text.text[0] == '#' || !fits(search, best))
        return true;
    bool gap = next_filled(search, best + 1) > best + 1;
    bool title = sample_is_prose(search->sample, best) && !sample_is_prose(search->sample, later);
    return gap ? title || a.words > 1 : title && search->outline->width <= 3;
}

static const struct record *header_over_values(const struct search *search)
{
    const struct record *best = NULL;
    for (const struct record *record = search->sample->records; record < search->end; record++) {
        struct makeup makeup = makeup_of(search, record);
        if (record->broken && best)
            break;
        if (!is_full(search, record) || is_remark(search, record))
            continue;
        if (makeup.values <= makeup.words) {
            if (makeup.words && (!best || outranks(search, record, best)))
                best = record;
            continue;
        }
        if ((!best || !fits(search, best)) && has_numbers_for_names(search, record))
            return record;
        if (fits(search, record) || !sample_is_prose(search->sample, record))
            break;
    }
    bool title = best && !fits(search, best) && sample_is_prose(search->sample, best) &&
                 best->width < search->outline->width - 1;
    return title ? NULL : best;
}

/* Whether the record's cell comes again in its column, other than in a copy of the record. */
static bool cell_recurs(const struct search *search, const struct record *record, size_t column)
{
    struct span text = sample_row(search->sample, record)[column].field.text;
    for (const struct record *other = record + 1; other < search->end; other++)
        if (other->width == record->width &&
            (record->width == 1 || !span_equal(other->text, record->text)) &&
            span_equal(sample_row(search->sample, other)[column].field.text, text))
            return true;
    return false;
}

/* Among words alone, a row gives itself away by having cells that come again in their columns. */
static bool recurs(const struct search *search, const struct record *record)
{
    size_t recurring = 0;
    for (size_t i = 0; i < record->width; i++)
        recurring += sample_row(search->sample, record)[i].kind != CELL_BLANK &&
                     cell_recurs(search, record, i);
    return 2 * recurring >= record->filled + (record->filled == 2);
}

/* The first record in which half of the model's names are found. */
static const struct record *header_with_hints(const struct search *search,
                                              const struct read_hints *hints, bool *failed)
{
    struct dictionary names = {0};
    struct name_finder finder = {.names = &names};
    for (size_t i = 0; i < hints->n_columns; i++)
        dictionary_add(&names, span_of(hints->columns[i].name), 1);
    const struct record *header = NULL;
    for (size_t at = 0; !header && at < search->sample->n_records; at++) {
        const struct record *record = &search->sample->records[at];
        size_t found = 0;
        for (size_t i = 0; i < record->width; i++)
            found += name_finder_match(&finder, sample_row(search->sample, record)[i].field.text) !=
                     DICTIONARY_NONE;
        if (found && 2 * found >= size_min(hints->n_columns, search->used) &&
            (is_full(search, record) || fits(search, record)))
            header = record;
    }
    *failed = !name_finder_finish(&finder) || names.text.failed;
    dictionary_free(&names);
    return header;
}

/* Such as "Ann,unknown,unknown": a name or a level, and one word in place of each value. */
static bool lacks_its_values(const struct search *search, const struct record *record)
{
    const struct sample_cell *cells = sample_row(search->sample, record);
    const struct sample_cell *word = NULL;
    bool has_level = false;
    for (size_t i = 0; i < size_min(record->width, search->outline->width); i++) {
        if (cells[i].kind != CELL_WORD)
            continue;
        if (!search->outline->typed[i])
            has_level = true;
        else if (word && !span_equal(word->field.text, cells[i].field.text))
            return false;
        else
            word = &cells[i];
    }
    return has_level && word && !strchr("([", span_trim(word->field.text).text[0]);
}

/* Such as "kg", "(%)" or "-" under each column of values, with nothing under the others. */
static bool holds_units(const struct search *search, const struct record *record)
{
    struct makeup makeup = makeup_of(search, record);
    size_t units = 0;
    if (makeup.values || !fits(search, record) || lacks_its_values(search, record))
        return false;
    for (size_t i = 0; i < size_min(record->width, search->outline->width); i++) {
        const struct sample_cell *cell = &sample_row(search->sample, record)[i];
        struct span text = span_trim(cell->field.text);
        bool dash = span_equal(text, span_of("-"));
        if ((cell->kind == CELL_WORD || dash) && cell_recurs(search, record, i))
            return false;
        units += (search->outline->typed[i] && cell->kind == CELL_WORD) ||
                 (text.size && strchr("([", text.text[0])) || dash;
    }
    return (units == record->filled && record->width > 1 && search->outline->n_typed) ||
           (makeup.words >= 2 && 2 * makeup.words > search->outline->n_typed);
}

/* The line that Markdown and SQL shells draw under the names. Fewer dashes mark a missing cell. */
static bool is_rule(const struct search *search, const struct record *record)
{
    char delimiter = search->sample->dialect.delimiter;
    size_t run = 0;
    size_t longest = 0;
    for (size_t i = 0; i < record->text.size; i++) {
        char c = record->text.text[i];
        if (c != delimiter && !strchr("-=:+| \t", c))
            return false;
        run = strchr("-=:", c) ? run + 1 : 0;
        longest = size_max(longest, run);
    }
    return longest >= (delimiter == '|' ? 2 : 3);
}

/* Passes a rule, rows of units, or a second row of names, under the header. */
static const struct record *after_units(const struct search *search, const struct record *record)
{
    for (size_t i = 0; i < MAX_UNIT_ROWS; i++) {
        record = next_filled(search, record);
        if (record == search->end || next_filled(search, record + 1) == search->end ||
            !(is_rule(search, record) || holds_units(search, record)))
            break;
        record++;
    }
    return record;
}

static const struct record *find_header(struct search *search, const struct plan *plan,
                                        const struct record *first, bool *failed)
{
    const struct read_hints *hints = plan->hints;
    const struct read_options *options = plan->options;
    const struct record *header = hints ? header_with_hints(search, hints, failed) : NULL;
    if (!header && search->outline->n_typed && (header = header_over_values(search))) {
        struct makeup makeup = makeup_of(search, header);
        search->outline->assumed =
            makeup.values && 2 * makeup.values >= makeup.words && makeup.values <= makeup.words;
    }
    if (header)
        return options->has_skip ? first : header;
    if (options->header == HEADER_PRESENT)
        return first;
    if (search->outline->n_typed || plan_expects_no_names(plan) || first->broken ||
        recurs(search, first))
        return NULL;
    search->outline->assumed = true;
    return first;
}

bool csv_find_header(const struct sample *sample, const struct plan *plan, struct outline *outline)
{
    *outline = (struct outline){.width = sample_width(sample, 0), .first_row = sample->n_records};
    struct search search = {sample, sample->records + sample->n_records, outline, 0};
    size_t fitting = 0;
    size_t single = 0;
    for (size_t i = 0; i < sample->n_records; i++) {
        fitting += sample->records[i].width == outline->width;
        single += sample->records[i].width == 1 && sample->records[i].text.text[0] != '#';
    }
    /* One column, in which a few cells hold the delimiter. */
    if (3 * single > 7 * fitting)
        outline->width = 1;
    if (!(outline->typed = calloc(outline->width, sizeof *outline->typed)))
        return false;
    find_typed(&search);
    const struct record *first =
        plan->options->has_skip ? next_filled(&search, sample->records) : after_titles(&search);
    bool failed = false;
    if (first < search.end && plan->options->header != HEADER_ABSENT)
        outline->header = find_header(&search, plan, first, &failed);
    if (outline->header)
        first = plan->options->has_skip ? outline->header + 1
                                        : after_units(&search, outline->header + 1);
    outline->first_row = (size_t)(next_filled(&search, first) - sample->records);
    return !failed;
}
