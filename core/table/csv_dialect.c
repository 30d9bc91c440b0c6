/* The delimiter and the quote: those that give rows of one width with the tidiest cells. */
#include "core/base/memory.h"
#include "core/table/csv.h"

enum { GLANCE_BYTES = 64 << 10 };

/* Shares of the records that must have the commonest width. */
static const double least_share = 0.3, least_share_of_spaces = 0.6;

struct fit {
    struct dialect dialect;
    size_t width, flaws, quoted, narrow, tall;
    double share, values, score;
};

/* A cell that holds another dialect's delimiter was probably split in the wrong one. */
static bool is_tidy(const struct sample_cell *cell)
{
    if (cell->kind != CELL_WORD || cell->field.quoted)
        return true;
    struct span text = span_trim(cell->field.text);
    for (size_t i = 0; i < text.size; i++)
        if (strchr(",;\t|\"", text.text[i]))
            return false;
    return true;
}

static struct fit measure(struct sample *sample, struct dialect dialect, struct cursor text)
{
    sample_take(sample, dialect, text, SAMPLE_RECORDS);
    struct fit fit = {dialect, .width = sample_width(sample, 0)};
    size_t records = 0;
    size_t fitting = 0;
    size_t tidy = 0;
    size_t values = 0;
    bool tidy_start = false;
    for (size_t at = 0; at < sample->n_records; at++) {
        const struct record *record = &sample->records[at];
        bool counts = record->width == fit.width;
        fit.flaws += record->broken;
        fit.tall += span_count_lines(record->text) > 0;
        fit.narrow += record->filled && record->width < fit.width;
        records += counts || ((record->filled || record->broken) && record->text.text[0] != '#');
        for (size_t i = 0; i < record->width; i++) {
            const struct sample_cell *cell = &sample_row(sample, record)[i];
            tidy += counts && is_tidy(cell);
            values += counts && cell_is_value(cell);
            fit.flaws += cell->field.stray;
            fit.quoted += cell->field.quoted;
        }
        if (counts && !fitting++)
            tidy_start = tidy == fit.width;
    }
    if (!fitting)
        return fit;
    double cells = (double)(fitting * fit.width);
    fit.share = (double)fitting / (double)records;
    fit.values = (double)values / cells;
    fit.score = fit.share * (1 + (double)tidy / cells) / 2 + (tidy_start + fit.values) / 4;
    return fit;
}

/* Tries single quotes and backslashes where double quotes alone leave something unexplained. */
static struct fit measure_quotes(struct sample *sample, char delimiter, struct cursor text,
                                 struct span glance)
{
    struct fit best = measure(sample, (struct dialect){delimiter, '"', false}, text);
    if (!best.quoted && span_has(glance, '\'')) {
        struct fit single = measure(sample, (struct dialect){delimiter, '\'', false}, text);
        /* Two apostrophes, as in 'Tis and Smiths', must not swallow the good rows between them. */
        bool swallows = single.tall && best.share == 1;
        if (single.quoted && single.share >= best.share && !swallows &&
            (!single.flaws || span_has(glance, '\\')))
            best = single;
    }
    if (best.flaws && span_has(glance, '\\')) {
        struct fit escaped =
            measure(sample, (struct dialect){delimiter, best.dialect.quote, true}, text);
        if (escaped.flaws < best.flaws)
            best = escaped;
    }
    if (best.flaws && best.dialect.quote == '\'')
        best = measure(sample, (struct dialect){delimiter, '"', false}, text);
    return best;
}

/* One name over lines that are each one value, such as 1,5 or 31 Mar 2024. */
static bool is_one_column(struct sample *sample, const struct fit *split, struct cursor text)
{
    sample_take(sample, split->dialect, text, 1);
    if (!sample->n_records || sample->records[sample->n_records - 1].width != 1)
        return false;
    struct fit whole = measure(sample, (struct dialect){';', '"', false}, text);
    size_t words = 0;
    for (size_t i = 0; i < sample->n_cells; i++)
        words += sample->cells[i].kind == CELL_WORD;
    return whole.width == 1 && words == 1 && sample->cells[0].kind == CELL_WORD;
}

static bool same_dialect(struct dialect a, struct dialect b)
{
    return a.delimiter == b.delimiter && a.quote == b.quote && a.backslashes == b.backslashes;
}

/* Spaces are common inside cells, so they win only where the best delimiter has clearly failed. */
static struct fit consider_spaces(struct sample *sample, struct fit best, struct cursor text,
                                  struct span glance)
{
    char rival = best.dialect.delimiter;
    if (best.share == 1 && best.values > 0)
        return best;
    struct fit fit = measure_quotes(sample, ' ', text, glance);
    if (fit.width < 2 || fit.share < least_share_of_spaces || fit.values == 0 ||
        fit.score <= best.score)
        return best;
    bool aligned_with_tabs =
        rival == '\t' && fit.share == 1 &&
        (fit.width == best.width ? !best.narrow : best.values == 0 && fit.values > 0.5);
    bool failed = best.share < 0.5 || (rival == ',' && best.share < fit.share);
    return aligned_with_tabs || failed ? fit : best;
}

static struct dialect choose(struct sample *sample, struct cursor text, struct span glance)
{
    struct fit best = {0};
    /* The comma is last because it loses ties: it is the likeliest to turn up inside cells. */
    for (const char *delimiter = "\t;|,"; *delimiter; delimiter++) {
        if (!span_has(glance, *delimiter))
            continue;
        struct fit fit = measure_quotes(sample, *delimiter, text, glance);
        if (fit.width > 1 && fit.share >= least_share && fit.score > best.score)
            best = fit;
    }
    if (span_has(glance, ' ') || best.dialect.delimiter == '\t')
        best = consider_spaces(sample, best, text, glance);
    if (!best.width)
        return measure_quotes(sample, ',', text, glance).dialect;
    if (best.share < 1 && strchr(", ", best.dialect.delimiter)) {
        bool one_column = is_one_column(sample, &best, text);
        sample->dialect.delimiter = '\0';
        if (one_column)
            return (struct dialect){span_has(glance, ',') ? ';' : ',', '"', false};
    }
    return best.dialect;
}

void csv_find_dialect(struct sample *sample, struct cursor text, char delimiter)
{
    struct span glance = {text.at, size_min((size_t)(text.end - text.at), GLANCE_BYTES)};
    struct dialect dialect = delimiter ? measure_quotes(sample, delimiter, text, glance).dialect
                                       : choose(sample, text, glance);
    if (!same_dialect(dialect, sample->dialect))
        sample_take(sample, dialect, text, SAMPLE_RECORDS);
}
