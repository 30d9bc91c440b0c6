/* What a model cannot make use of in a table that it was not fitted on. */
#include "core/features/binding.h"

#include "core/base/text.h"

#include <inttypes.h>
#include <math.h>

struct review {
    const struct binding *binding;
    bool strict;
    struct notices *notices;
    struct error *err;
};

struct finding {
    const char *code, *column, *outcome;
    uint64_t line;
    char fact[256];
};

static const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

static enum error_code report(const struct review *review, const struct finding *finding)
{
    if (review->strict) {
        error_set(review->err, ERR_INVALID, NULL, "%s; without strict=true, %s", finding->fact,
                  finding->outcome);
        return error_locate(review->err, finding->line, finding->column);
    }
    notices_add(review->notices, finding->code, finding->column, "%s; %s", finding->fact,
                finding->outcome);
    return review->notices->failed ? error_no_memory(review->err) : ERR_NONE;
}

static enum error_code review_unreadable(const struct review *review, const struct column *column,
                                         const char *outcome)
{
    if (!column->unreadable)
        return ERR_NONE;
    struct finding finding = {"unreadable_cells", column->name, outcome, column->unreadable_line,
                              ""};
    text_format(
        finding.fact, sizeof finding.fact,
        "column \"%.64s\" has %zu cell%s that cannot be read as a %s, first on line %" PRIu64,
        column->name, column->unreadable, plural(column->unreadable),
        column_type_name(column->type), column->unreadable_line);
    return report(review, &finding);
}

static enum error_code review_levels(const struct review *review, const struct bound_column *bound,
                                     const struct column *column)
{
    size_t unseen = 0;
    uint32_t example = 0;
    for (uint32_t level = 0; bound->numbers && level < column->n_levels; level++)
        if (bound->numbers[level] == NOT_FOUND && unseen++ == 0)
            example = level;
    if (!unseen)
        return ERR_NONE;
    struct finding finding = {"unseen_category", column->name, "such cells get a neutral value", 0,
                              ""};
    text_format(finding.fact, sizeof finding.fact,
                "column \"%.64s\" has %zu value%s that training never saw, such as \"%.64s\"",
                column->name, unseen, plural(unseen),
                table_level_name(review->binding->table, bound->column, example));
    return report(review, &finding);
}

static enum error_code review_input(const struct review *review, const struct bound_column *bound)
{
    const struct column *column = table_column(review->binding->table, bound->column);
    if (column->unreadable)
        return review_unreadable(review, column, "such cells count as missing");
    if (!bound->blank)
        return review_levels(review, bound, column);
    struct finding finding = {"blank_column", column->name, "its cells count as missing", 0, ""};
    text_format(finding.fact, sizeof finding.fact, "column \"%.64s\" is blank in every row",
                column->name);
    return report(review, &finding);
}

/* Rows with a target that is none of the classes. */
static size_t count_unseen_labels(const struct binding *binding)
{
    struct binding unweighted = *binding;
    unweighted.weight = NO_COLUMN;
    size_t rows = table_rows(binding->table);
    size_t unusable = 0;
    for (size_t b = 0; b * BLOCK_ROWS < rows; b++) {
        struct labels labels;
        struct row_block block = block_at(b, rows);
        binding_labels(&unweighted, block, &labels);
        for (size_t i = 0; i < block.count; i++)
            unusable += isnan(labels.target[i]) != 0;
    }
    return unusable - table_column(binding->table, binding->target.column)->missing;
}

static enum error_code review_target(const struct review *review)
{
    const struct binding *binding = review->binding;
    const struct column *column = table_column(binding->table, binding->target.column);
    if (review_unreadable(review, column, "such rows are left out"))
        return review->err->code;
    size_t unseen = encoding_classes(binding->encoding) ? count_unseen_labels(binding) : 0;
    if (!unseen)
        return ERR_NONE;
    struct finding finding = {"unseen_class", column->name, "such rows are left out", 0, ""};
    text_format(finding.fact, sizeof finding.fact,
                "in %zu row%s, \"%.64s\" is a class that training never saw", unseen,
                plural(unseen), column->name);
    return report(review, &finding);
}

enum error_code binding_review(const struct binding *binding, bool strict, struct notices *notices,
                               struct error *err)
{
    struct review review = {binding, strict, notices, err};
    const struct notices *of_table = table_notices(binding->table);
    for (size_t i = 0; i < of_table->count; i++)
        notices_add(notices, of_table->items[i].code, of_table->items[i].column, "%s",
                    of_table->items[i].message);
    if (notices->failed)
        return error_no_memory(err);
    for (size_t i = 0; table_rows(binding->table) && i < binding->encoding->names.count; i++)
        if (review_input(&review, &binding->columns[i]))
            return err->code;
    return binding->target.column == NO_COLUMN ? ERR_NONE : review_target(&review);
}
