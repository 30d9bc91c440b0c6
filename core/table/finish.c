/* The builder's last step: levels, each column's summary, notices, and the table itself. */
#include "core/base/text.h"
#include "core/table/builder.h"
#include "core/table/levels.h"
#include "core/table/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_NOTICES = 500 };

static void explain_levels(const struct levels *levels, const struct dictionary *spellings,
                           const char *name, struct notices *notices)
{
    if (levels->merged[0] != DICTIONARY_NONE)
        notices_add(notices, "case_merged", name,
                    "in \"%.100s\", levels that differ only in letter case or a last full stop "
                    "were merged, such as "
                    "\"%.*s\" into \"%.*s\"",
                    name, SPAN_EXCERPT(dictionary_text(spellings, levels->merged[0])),
                    SPAN_EXCERPT(dictionary_text(spellings, levels->merged[1])));
    if (levels->apart[0] != DICTIONARY_NONE)
        notices_add(notices, "case_kept", name,
                    "in \"%.100s\", \"%s\" and \"%s\" are both common, so they are two levels",
                    name, dictionary_text(spellings, levels->apart[0]).text,
                    dictionary_text(spellings, levels->apart[1]).text);
    if (levels->keeps_markers & KEEPS_NA &&
        dictionary_find(spellings, span_of("NA")) != DICTIONARY_NONE)
        notices_add(notices, "marker_kept", name,
                    "\"%.100s\" holds two-letter codes, so NA is one of its levels; leave a cell "
                    "empty to mark it missing",
                    name);
}

static enum error_code store_levels(struct sink *sink, const struct levels *levels,
                                    const struct dictionary *spellings,
                                    struct stored_column *stored, struct error *err)
{
    if (sink_put(sink, levels->level_of, levels->n_spellings * sizeof *levels->level_of,
                 &stored->level_of, err) ||
        sink_put(sink, levels->name_at, levels->n_levels * sizeof *levels->name_at,
                 &stored->name_at, err))
        return err->code;
    return sink_put(sink, spellings->text.data, spellings->text.size, &stored->names, err);
}

static enum error_code finish_category(struct builder *builder, const struct plan *plan,
                                       size_t index, struct table *table, struct error *err)
{
    struct facts *facts = &builder->facts[index];
    struct stored_column *stored = &table->columns[index];
    struct column *column = &stored->column;
    struct levels levels = {0};
    enum error_code code =
        levels_resolve(&levels, &facts->spellings, plan->columns[index].hint)
            ? store_levels(&builder->sink, &levels, &facts->spellings, stored, err)
            : error_no_memory(err);
    if (!code && !plan->hints && table->notices.count < MAX_NOTICES)
        explain_levels(&levels, &facts->spellings, dictionary_text(&plan->names, index).text,
                       &table->notices);
    bool booleans = levels.present && facts->tally.counts[TALLY_BOOLEANS] == levels.present;
    column->form = booleans ? FORM_BOOLEAN : FORM_TEXT;
    column->style.keeps_markers = levels.keeps_markers;
    column->n_levels = column->distinct = levels.n_levels;
    column->missing = builder->rows - levels.present;
    levels_free(&levels);
    dictionary_free(&facts->spellings);
    return code;
}

/* Numbers in JSON's strings, or written like 007 or 10%, go back out as the text that came. */
static enum error_code finish_numbers(struct builder *builder, const struct plan *plan,
                                      size_t index, struct stored_column *stored, struct error *err)
{
    const struct facts *facts = &builder->facts[index];
    const struct dictionary *spellings = &facts->spellings;
    if (spellings->count && !plan->sparse && !facts->tally.counts[TALLY_BARE_NUMBERS])
        stored->column.form = FORM_TEXT;
    if (stored->column.form != FORM_TEXT || spellings->count > plan->most_spelled)
        return ERR_NONE;
    return sink_put(&builder->sink, spellings->text.data, spellings->text.size, &stored->names,
                    err);
}

static void summarize(const struct builder *builder, const struct plan *plan, size_t index,
                      struct column *column)
{
    const struct facts *facts = &builder->facts[index];
    const struct column_plan *planned = &plan->columns[index];
    bool ordered = planned->order_told || (planned->order_shown && !planned->order_unsettled);
    double mean = facts->sum / (double)facts->present / SUM_SCALE;
    *column = (struct column){
        .type = planned->type,
        .form = planned->type == COLUMN_NUMBER ? FORM_NUMBER : FORM_TEXT,
        .style = {.decimal = (char)(planned->mark_shown ? planned->rules.mark : '\0'),
                  .date_order = ordered ? planned->order : DATE_ORDER_NONE},
        .missing = builder->rows - facts->present,
        .unreadable = facts->misfits,
        .unreadable_line = facts->misfit_line,
        .min = facts->present ? facts->min : NAN,
        .max = facts->present ? facts->max : NAN,
        .mean = facts->present ? fmax(facts->min, fmin(facts->max, mean)) : NAN,
        .distinct = builder_distinct(builder, index),
        .whole = planned->type != COLUMN_CATEGORY && !facts->fractions,
        .unsettled = planned->type == COLUMN_DATE && planned->order_unsettled,
        .unnamed = planned->unnamed,
    };
}

static void place_columns(const struct plan *plan, struct table *table)
{
    for (size_t i = 0; i < plan->n_columns; i++) {
        table->columns[i].place = plan->columns[i].skipped ? NOT_STORED : table->row_bytes;
        if (!plan->columns[i].skipped && plan->columns[i].type != COLUMN_CATEGORY)
            table->row_bytes += sizeof(double);
    }
    for (size_t i = 0; i < plan->n_columns; i++) {
        if (plan_stores(&plan->columns[i], COLUMN_CATEGORY)) {
            table->columns[i].place = table->row_bytes;
            table->row_bytes += sizeof(uint32_t);
        }
    }
}

static void explain_odd_lines(const struct builder *builder, struct notices *notices)
{
    static const struct {
        const char *code, *what;
    } kinds[ODD_LINES] = {
        [ODD_EMPTY] = {"empty_rows", "an empty row and was skipped"},
        [ODD_COMMENT] = {"line_skipped", "a comment and was skipped"},
        [ODD_HEADER] = {"line_skipped", "a repeat of the header and was skipped"},
        [ODD_EMPTY_KEPT] = {"empty_rows_kept", "an empty row, whose cells all count as missing"},
    };
    for (size_t i = 0; i < ODD_LINES; i++)
        if (builder->odd_lines[i].count)
            notices_add(notices, kinds[i].code, NULL, "line %" PRIu64 " is %s (%" PRIu64 " in all)",
                        builder->odd_lines[i].line, kinds[i].what, builder->odd_lines[i].count);
}

/* Margins and trailing separators leave columns with no name and nothing in them. */
static bool is_padding(const struct builder *builder, const struct table *table, size_t index)
{
    const struct column *column = &table->columns[index].column;
    bool last = index + 1 == builder->n_columns && table->read_as.format == TABLE_CSV;
    return (table->read_as.header || last) && !table->hinted && column->unnamed &&
           column->type == COLUMN_NUMBER && column->missing == table->rows &&
           !builder->facts[index].tally.counts[TALLY_KINDS + CELL_MARKER] && !column->unreadable;
}

static bool take_columns(const struct builder *builder, struct plan *plan, struct table *table)
{
    size_t padding = 0;
    for (size_t i = 0; i < plan->n_columns; i++)
        padding += is_padding(builder, table, i);
    if (!padding || padding == plan->n_columns) {
        table->names = plan->names;
        table->n_columns = plan->n_columns;
        plan->names = (struct dictionary){0};
        return true;
    }
    for (size_t i = 0; i < plan->n_columns; i++) {
        if (!is_padding(builder, table, i)) {
            dictionary_add(&table->names, dictionary_text(&plan->names, i), 1);
            table->columns[table->n_columns++] = table->columns[i];
        }
    }
    return !table->names.text.failed;
}

static enum error_code finish_columns(struct builder *builder, struct plan *plan,
                                      struct table *table, struct error *err)
{
    struct notices *notices = &table->notices;
    explain_odd_lines(builder, notices);
    place_columns(plan, table);
    for (size_t i = 0; i < plan->n_columns; i++) {
        const char *name = dictionary_text(&plan->names, i).text;
        summarize(builder, plan, i, &table->columns[i].column);
        if (notices->count < MAX_NOTICES)
            verdict_explain(plan, i, &builder->facts[i], notices);
        if (plan_stores(&plan->columns[i], COLUMN_CATEGORY) &&
            finish_category(builder, plan, i, table, err))
            return err->code;
        if (plan_stores(&plan->columns[i], COLUMN_NUMBER) &&
            finish_numbers(builder, plan, i, &table->columns[i], err))
            return err->code;
        if (notices->count < MAX_NOTICES && table->read_as.header && !plan->hints &&
            plan->columns[i].unnamed && !is_padding(builder, table, i))
            notices_add(notices, "column_unnamed", name,
                        "column %zu has no name in the header, so it is called %s", i + 1, name);
    }
    if (notices->count >= MAX_NOTICES)
        notices_add(notices, "more_notices", NULL, "notices after the first %d are left out",
                    MAX_NOTICES);
    return !notices->failed && take_columns(builder, plan, table) ? ERR_NONE : error_no_memory(err);
}

static void set_read_as(struct table *table, const struct plan *plan, const struct read_as *read_as)
{
    table->read_as = *read_as;
    table->read_as.delimiter[0] = plan->delimiter;
    table->read_as.decimal[0] = plan->mark;
    if (read_as->compression)
        text_format(table->compression, sizeof table->compression, "%s", read_as->compression);
    memcpy(table->encoding, plan->options->encoding, sizeof table->encoding);
}

enum error_code builder_finish(struct builder *builder, struct plan *plan,
                               const struct read_as *read_as, struct notices *notices,
                               struct table **table, struct error *err)
{
    struct table *built = table_create();
    if (!built || !(built->columns = calloc(plan->n_columns + 1, sizeof *built->columns))) {
        table_release(built);
        return error_no_memory(err);
    }
    built->rows = builder->rows;
    built->blocks = builder->blocks;
    built->n_blocks = builder->n_blocks;
    builder->blocks = NULL;
    built->notices = *notices;
    *notices = (struct notices){0};
    built->kept_places = plan->kept_places;
    plan->kept_places = NULL;
    built->n_kept = plan->n_kept;
    built->n_keep = plan->hints ? plan->hints->n_keep : 0;
    built->hinted = plan->hints != NULL;
    built->sparse = plan->sparse;
    built->sparse_width = builder->sparse_width;
    built->sparse_entries = builder->entries;
    set_read_as(built, plan, read_as);
    if (finish_columns(builder, plan, built, err) || sink_finish(&builder->sink, built, err)) {
        table_release(built);
        return err->code;
    }
    table_link(built);
    *table = built;
    return ERR_NONE;
}
