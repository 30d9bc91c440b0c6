/* Which columns become inputs, and in what order. */
#include "core/features/draft.h"

#include "core/base/text.h"
#include "core/features/parts.h"
#include "core/features/usability.h"

#include <stdlib.h>

enum { MAX_COLUMN_NOTICES = 100 };

enum mention { UNMENTIONED, LISTED, IGNORED };

struct choice {
    enum mention mention;
    enum usability usability;
};

struct selection {
    struct draft *draft;
    const struct table *table;
    struct choice *choices;     /* by position in the table */
    struct sorted_name *sorted; /* the candidates */
    size_t n_sorted, n_usable;
};

static enum error_code refuse_listed(const char *name, const char *fault, struct error *err)
{
    error_set(err, ERR_INVALID, "features", "features: \"%.64s\" %s; take it off the list", name,
              fault);
    return error_locate(err, 0, name);
}

static enum error_code mention(struct selection *selection, const char *name, enum mention as,
                               struct error *err)
{
    struct draft *draft = selection->draft;
    uint32_t index;
    if (names_feature(selection->table, name, &index)) {
        if (as == LISTED && key_map_get(&draft->ignored, index) != NOT_FOUND)
            return refuse_listed(name, "is also under ignore", err);
        struct key_map *indices = as == LISTED ? &draft->listed : &draft->ignored;
        return key_map_number(indices, index) == NOT_FOUND ? error_no_memory(err) : ERR_NONE;
    }
    size_t position;
    if (table_find_column(selection->table, name, as == LISTED ? "features" : "ignore", &position,
                          err))
        return err->code;
    if (as == LISTED && selection->choices[position].mention == IGNORED)
        return refuse_listed(name, "is also under ignore", err);
    if (as == LISTED && position == draft->target)
        return refuse_listed(name, "is the target", err);
    if (as == LISTED && position == draft->group)
        return refuse_listed(name, "is the validation group, which is no input", err);
    selection->choices[position].mention = as;
    return ERR_NONE;
}

static bool judge_candidates(struct selection *selection)
{
    const struct draft *draft = selection->draft;
    for (size_t i = 0; i < table_columns(selection->table); i++) {
        struct choice *choice = &selection->choices[i];
        bool has_role = i == draft->target || i == draft->weight || i == draft->group;
        if (choice->mention != LISTED &&
            (draft->only_listed || choice->mention == IGNORED || has_role))
            continue;
        if (!column_usability(selection->table, i, &choice->usability))
            return false;
        if (choice->mention == LISTED && choice->usability >= UNUSABLE_TEXT)
            choice->usability = USABLE;
        selection->n_usable += choice->usability == USABLE;
        selection->sorted[selection->n_sorted++] =
            (struct sorted_name){.name = table_column(selection->table, i)->name, .position = i};
    }
    return sort_names(selection->sorted, selection->n_sorted);
}

static enum usability *usability_at(const struct selection *selection, size_t sorted)
{
    return &selection->choices[selection->sorted[sorted].position].usability;
}

static void admit_counters(struct selection *selection)
{
    for (size_t i = 0; i < selection->n_sorted; i++) {
        if (*usability_at(selection, i) == UNUSABLE_COUNTER) {
            *usability_at(selection, i) = USABLE;
            selection->n_usable++;
        }
    }
}

static enum error_code refuse_no_inputs(const struct selection *selection, struct error *err)
{
    char cause[256] = "there is none besides the target and those that the job leaves out";
    if (selection->n_sorted)
        text_format(cause, sizeof cause, "\"%.64s\" %s%s", selection->sorted[0].name,
                    usability_reason(*usability_at(selection, 0)),
                    selection->n_sorted > 1 ? ", and the others are no better" : "");
    return error_set(err, ERR_INVALID, "features", "no usable input column: %s", cause);
}

static void notice_unusable(const struct selection *selection, struct notices *notices)
{
    size_t count = 0;
    for (size_t i = 0; i < selection->n_sorted; i++) {
        enum usability usability = *usability_at(selection, i);
        const char *name = selection->sorted[i].name;
        if (usability != USABLE && count++ < MAX_COLUMN_NOTICES)
            notices_add(notices, "column_ignored", name, "column \"%.64s\" is left out: it %s%s",
                        name, usability_reason(usability),
                        usability >= UNUSABLE_TEXT ? "; name it in features to use it" : "");
    }
    if (count > MAX_COLUMN_NOTICES)
        notices_add(notices, "column_ignored", NULL,
                    "%zu more columns are left out for such reasons; the model lists those it uses",
                    count - MAX_COLUMN_NOTICES);
}

static bool add_column(struct encoding *encoding, const struct column *column, size_t *capacity)
{
    uint32_t number = (uint32_t)encoding->names.count;
    encoding->columns[number] =
        (struct encoded_column){.type = column->type, .style = column->style};
    for (uint32_t part = 0; part_at(part); part++) {
        if (!part_suits(part_at(part), column))
            continue;
        if (!array_reserve(&encoding->parts, capacity, encoding->n_parts + 1,
                           sizeof *encoding->parts))
            return false;
        encoding->parts[encoding->n_parts++] = (struct part_input){.column = number, .part = part};
    }
    return vocabulary_add(&encoding->names, column->name);
}

static enum error_code add_columns(const struct selection *selection, struct error *err)
{
    struct encoding *encoding = selection->draft->encoding;
    encoding->columns = calloc(selection->n_usable + 1, sizeof *encoding->columns);
    if (!encoding->columns)
        return error_no_memory(err);
    size_t capacity = 0;
    for (size_t i = 0; i < selection->n_sorted; i++) {
        if (*usability_at(selection, i) != USABLE)
            continue;
        const struct column *column = table_column(selection->table, selection->sorted[i].position);
        if (require_settled(column, "date_order", err))
            return err->code;
        if (!add_column(encoding, column, &capacity))
            return error_no_memory(err);
    }
    return ERR_NONE;
}

static enum error_code select_columns(struct selection *selection,
                                      const struct feature_config *config, struct notices *notices,
                                      struct error *err)
{
    for (size_t i = 0; i < config->ignore.count; i++)
        if (mention(selection, config->ignore.items[i], IGNORED, err))
            return err->code;
    for (size_t i = 0; i < config->features.count; i++)
        if (mention(selection, config->features.items[i], LISTED, err))
            return err->code;
    selection->draft->only_listed = config->features.count > 0;
    if (!judge_candidates(selection))
        return error_no_memory(err);
    if (!selection->n_usable)
        admit_counters(selection);
    if (!selection->n_usable && !table_sparse_entries(selection->table))
        return refuse_no_inputs(selection, err);
    notice_unusable(selection, notices);
    return add_columns(selection, err);
}

enum error_code draft_columns(struct draft *draft, const struct feature_config *config,
                              const struct table *table, struct notices *notices, struct error *err)
{
    struct selection selection = {
        .draft = draft,
        .table = table,
        .choices = calloc(table_columns(table), sizeof *selection.choices),
        .sorted = calloc(table_columns(table), sizeof *selection.sorted),
    };
    enum error_code code = selection.choices && selection.sorted
                               ? select_columns(&selection, config, notices, err)
                               : error_no_memory(err);
    free(selection.choices);
    free(selection.sorted);
    return code;
}
