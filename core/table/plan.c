#include "core/table/plan.h"

#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/table/limits.h"
#include "core/table/names.h"

#include <stdlib.h>

enum { SPELLED_NUMBERS = 10000, ALL_SPELLED_NUMBERS = 1000000 };

enum error_code plan_too_many_columns(struct error *err)
{
    return error_set(err, ERR_TOO_LARGE, NULL,
                     "the table has more than the limit of %d columns; if most cells are zero, "
                     "save it as LIBSVM",
                     MAX_COLUMNS);
}

bool plan_expects_no_names(const struct plan *plan)
{
    const struct read_hints *hints = plan->hints;
    for (size_t i = 0; hints && i < hints->n_columns; i++)
        if (!span_starts(span_of(hints->columns[i].name), "column_"))
            return false;
    return hints && hints->n_columns;
}

void plan_tell_type(struct column_plan *column, enum column_type type)
{
    column->type = type;
    column->told = column->settled = true;
    column->rules.dates_first = column->rules.surely_dates = type == COLUMN_DATE;
}

static void apply_hint(struct column_plan *column, const struct column_hint *hint)
{
    column->hint = hint;
    column->skipped = false;
    plan_tell_type(column, hint->type);
    if (hint->style.decimal && !column->rules.only_mark)
        column->rules.mark = hint->style.decimal;
    if (hint->style.date_order && hint->style.date_order < DATE_ORDERS && !column->order_told) {
        column->order = hint->style.date_order;
        column->order_told = true;
    }
}

/* Whether some column must be renamed to match its hint. */
static bool apply_hints(struct plan *plan, struct name_finder *finder)
{
    const struct read_hints *hints = plan->hints;
    bool renames = false;
    for (size_t i = 0; i < hints->n_columns; i++) {
        struct span name = span_of(hints->columns[i].name);
        uint32_t found = name_finder_match(finder, name);
        if (found == DICTIONARY_NONE)
            continue;
        bool exact = span_equal(name, dictionary_text(&plan->names, found));
        if (exact || !plan->columns[found].hint)
            apply_hint(&plan->columns[found], &hints->columns[i]);
        renames |= !exact;
    }
    return renames;
}

static bool take_hinted_names(struct plan *plan)
{
    struct dictionary names = {0};
    for (size_t i = 0; i < plan->n_columns; i++) {
        const struct column_hint *hint = plan->columns[i].hint;
        dictionary_add(&names, hint ? span_of(hint->name) : dictionary_text(&plan->names, i), 1);
    }
    dictionary_free(&plan->names);
    plan->names = names;
    return names.count == plan->n_columns;
}

static enum error_code apply_types(struct plan *plan, struct name_finder *finder, struct error *err)
{
    enum error_code code = ERR_NONE;
    for (size_t i = 0; i < plan->options->n_types; i++) {
        const struct type_choice *choice = &plan->options->types[i];
        char field[sizeof err->field];
        size_t found;
        text_format(field, sizeof field, "types.%s", choice->column);
        if (name_finder_find(finder, choice->column, field, &found, err))
            code = err->code;
        else
            plan_tell_type(&plan->columns[found], choice->type);
    }
    return code;
}

static enum error_code apply_keep(struct plan *plan, struct name_finder *finder, struct error *err)
{
    const struct read_hints *hints = plan->hints;
    if (!(plan->kept_places = calloc(hints->n_keep, sizeof *plan->kept_places)))
        return error_no_memory(err);
    for (size_t i = 0; i < hints->n_keep; i++) {
        size_t found;
        if (name_finder_find(finder, hints->keep[i], "include", &found, err))
            return err->code;
        if (plan->columns[found].kept == NOT_KEPT)
            plan->columns[found].kept = (uint32_t)plan->n_kept++;
        plan->kept_places[i] = plan->columns[found].kept;
    }
    return ERR_NONE;
}

static enum error_code apply_request(struct plan *plan, struct error *err)
{
    struct name_finder finder = {.names = &plan->names};
    enum error_code code = apply_types(plan, &finder, err);
    bool renames = plan->hints && apply_hints(plan, &finder);
    if (plan->hints && plan->hints->n_keep && apply_keep(plan, &finder, err))
        code = err->code;
    if (!name_finder_finish(&finder) || (renames && !take_hinted_names(plan)))
        return error_no_memory(err);
    return code;
}

enum error_code plan_set_columns(struct plan *plan, const struct span *names, size_t count,
                                 struct notices *notices, struct error *err)
{
    const struct read_options *options = plan->options;
    plan_free(plan);
    if (count > MAX_COLUMNS)
        return plan_too_many_columns(err);
    if (!(plan->columns = calloc(count + 1, sizeof *plan->columns)))
        return error_no_memory(err);
    if (names_assign(&plan->names, names, count, notices, err))
        return err->code;
    plan->n_columns = count;
    plan->most_spelled = size_min(SPELLED_NUMBERS, ALL_SPELLED_NUMBERS / (count + 1));
    plan->mark = (char)(options->decimal ? options->decimal : '.');
    for (size_t i = 0; i < count; i++)
        plan->columns[i] = (struct column_plan){
            .skipped = plan->hints != NULL,
            .unnamed = !names || !span_trim(names[i]).size,
            .rules = {.mark = plan->mark, .only_mark = options->decimal != 0},
            .order = options->date_order ? options->date_order : DATE_ORDER_DMY,
            .order_told = options->date_order != DATE_ORDER_NONE,
            .kept = NOT_KEPT,
        };
    return apply_request(plan, err);
}

void plan_free(struct plan *plan)
{
    dictionary_free(&plan->names);
    free(plan->columns);
    free(plan->kept_places);
    plan->columns = NULL;
    plan->kept_places = NULL;
    plan->n_columns = plan->n_kept = 0;
}
