#include "core/table/verdict.h"

#include "core/base/memory.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

enum {
    STRAY_SHARE = 10,  /* up to one cell in this many may be a slip */
    MIXED_SHARE = 5,   /* a category with one number in this many is worth a notice */
    ORDER_LEAD = 20,   /* an order settles a column with this many times the other's evidence */
    FEWEST_VALUES = 3, /* that outweigh one word */
    JUDGED_SPELLINGS = 1000,
};

static uint64_t signs(const struct tally *tally, enum mark_sign sign)
{
    return tally->counts[TALLY_SIGNS + sign];
}

static uint64_t doubtful_numbers(const struct tally *tally)
{
    return signs(tally, SIGN_DOT_OR_GROUP) + signs(tally, SIGN_COMMA_OR_GROUP);
}

static uint64_t numbers(const struct tally *tally)
{
    return tally->counts[TALLY_BARE_NUMBERS] + signs(tally, SIGN_NONE) + signs(tally, SIGN_DOT) +
           signs(tally, SIGN_COMMA) + doubtful_numbers(tally);
}

static uint64_t dates(const struct tally *tally)
{
    return tally->counts[TALLY_KINDS + CELL_DATE];
}

static uint64_t filled(const struct tally *tally)
{
    return numbers(tally) + dates(tally) + tally->counts[TALLY_KINDS + CELL_WORD];
}

static bool prevails(uint64_t values, const struct tally *tally)
{
    uint64_t others = filled(tally) - values;
    return others * STRAY_SHARE <= filled(tally) || (others == 1 && values >= FEWEST_VALUES);
}

static bool are_codes(const struct tally *tally)
{
    return tally->counts[TALLY_PADDED] &&
           numbers(tally) == signs(tally, SIGN_NONE) + tally->counts[TALLY_BARE_NUMBERS];
}

/* Grams and kilograms are not one scale. */
static bool has_mixed_units(const struct tally *tally)
{
    return tally->units & (tally->units - 1);
}

/* Measurements and one word, such as "unknown", that stands wherever there is none. */
static bool has_own_marker(const struct facts *facts)
{
    const struct tally *tally = &facts->tally;
    bool fractions = facts->fractions ||
                     numbers(tally) > signs(tally, SIGN_NONE) + tally->counts[TALLY_BARE_NUMBERS];
    return fractions && !tally->several_words && !dates(tally) &&
           2 * numbers(tally) > filled(tally);
}

static enum column_type type_of(const struct facts *facts)
{
    const struct tally *tally = &facts->tally;
    if (prevails(numbers(tally), tally) || has_own_marker(facts))
        return are_codes(tally) || has_mixed_units(tally) ? COLUMN_CATEGORY : COLUMN_NUMBER;
    return prevails(dates(tally), tally) ? COLUMN_DATE : COLUMN_CATEGORY;
}

/* A category's cells are judged here, once for each spelling from `first` on. */
static void tally_spellings(struct facts *facts, size_t first, const struct cell_rules *rules)
{
    for (size_t i = first; i < facts->spellings.count; i++) {
        struct cell cell;
        cell_read(dictionary_text(&facts->spellings, i), rules, &cell);
        tally_add(&facts->tally, &cell, facts->spellings.entries[i].uses);
    }
}

static char mark_shown(const struct tally *tally)
{
    uint64_t dots = signs(tally, SIGN_DOT);
    uint64_t commas = signs(tally, SIGN_COMMA);
    return (char)(commas > dots ? ',' : dots ? '.' : '\0');
}

static char hinted_mark(const struct column_plan *column)
{
    return (char)(column->hint ? column->hint->style.decimal : '\0');
}

/* The mark that most columns show. Those that only bear out their hints say nothing new. */
static char mark_of_file(const struct plan *plan, const struct facts *facts)
{
    size_t dots = 0;
    size_t commas = 0;
    for (size_t i = 0; i < plan->n_columns; i++) {
        char mark = mark_shown(&facts[i].tally);
        if (plan_stores(&plan->columns[i], COLUMN_NUMBER) &&
            mark != hinted_mark(&plan->columns[i])) {
            dots += mark == '.';
            commas += mark == ',';
        }
    }
    return (char)(commas > dots ? ',' : dots > commas ? '.' : '\0');
}

static bool revise_mark(const struct plan *plan, struct column_plan *column,
                        const struct tally *tally, char file_mark)
{
    bool doubtful = doubtful_numbers(tally) > 0;
    char mark = column->rules.only_mark ? column->rules.mark : mark_shown(tally);
    if (!mark)
        mark = file_mark;
    /* Between commas, 1.234 has a decimal point whatever the training table had. */
    if (!mark && plan->delimiter == ',' && plan->n_columns > 1 && doubtful &&
        !signs(tally, SIGN_COMMA_OR_GROUP))
        mark = '.';
    if (!mark)
        mark = hinted_mark(column);
    column->mark_shown = mark || doubtful;
    if (!mark)
        mark = plan->delimiter == ';' && plan->n_columns > 1 && doubtful ? ',' : '.';
    bool changed = doubtful && mark != column->rules.mark;
    column->rules.mark = mark;
    return changed;
}

static uint64_t fits(const struct tally *tally, enum date_order order)
{
    return tally->counts[TALLY_FITS + order];
}

static bool revise_order(struct column_plan *column, const struct tally *tally)
{
    uint64_t day_first = fits(tally, DATE_ORDER_DMY) - tally->counts[TALLY_EITHER_ORDER];
    uint64_t month_first = fits(tally, DATE_ORDER_MDY) - tally->counts[TALLY_EITHER_ORDER];
    enum date_order order = month_first > day_first ? DATE_ORDER_MDY : DATE_ORDER_DMY;
    uint64_t lead = month_first > day_first ? month_first : day_first;
    uint64_t contrary = day_first + month_first - lead;
    column->order_unsettled =
        lead ? contrary * ORDER_LEAD > lead : tally->counts[TALLY_ORDER_MATTERS] > 0;
    column->order_shown = lead > 0;
    if (fits(tally, DATE_ORDER_YMD) > fits(tally, order)) {
        order = DATE_ORDER_YMD;
        column->order_unsettled = false;
        column->order_shown = true;
    }
    bool changed = order != column->order && fits(tally, DATE_ORDER_NONE) < dates(tally);
    column->order = order;
    return changed;
}

bool verdict_revise(struct plan *plan, struct facts *facts, bool whole)
{
    bool changed = false;
    for (size_t i = 0; i < plan->n_columns; i++) {
        struct column_plan *column = &plan->columns[i];
        if (column->skipped || column->told)
            continue;
        if (column->type == COLUMN_CATEGORY)
            tally_spellings(&facts[i], 0, &column->rules);
        if (column->settled)
            continue;
        enum column_type type = type_of(&facts[i]);
        changed |= type != column->type;
        column->type = type;
        column->rules.dates_first = type == COLUMN_DATE;
        column->settled = whole;
    }
    char file_mark = mark_of_file(plan, facts);
    for (size_t i = 0; i < plan->n_columns; i++) {
        struct column_plan *column = &plan->columns[i];
        if (plan_stores(column, COLUMN_NUMBER))
            changed |= revise_mark(plan, column, &facts[i].tally, file_mark);
        if (plan_stores(column, COLUMN_NUMBER) && !file_mark && column->mark_shown)
            plan->mark = column->rules.mark;
        if (plan_stores(column, COLUMN_DATE) && !column->order_told)
            changed |= revise_order(column, &facts[i].tally);
    }
    if (file_mark && !plan->options->decimal)
        plan->mark = file_mark;
    return changed;
}

bool verdict_prune(struct plan *plan, const struct facts *facts)
{
    bool changed = false;
    for (size_t i = 0; i < plan->n_columns; i++) {
        struct column_plan *column = &plan->columns[i];
        if (!facts[i].overgrown)
            continue;
        /* They may be measurements that the first rows gave no sign of. */
        struct facts latest = {.spellings = facts[i].spellings};
        size_t count = latest.spellings.count;
        tally_spellings(&latest, count - size_min(count, JUDGED_SPELLINGS), &column->rules);
        column->type = column->settled ? COLUMN_CATEGORY : type_of(&latest);
        column->rules.dates_first = column->type == COLUMN_DATE;
        column->skipped = column->type == COLUMN_CATEGORY;
        changed = true;
    }
    return changed;
}

static void explain_numbers(const struct column_plan *column, const struct tally *tally,
                            const char *name, struct notices *notices)
{
    char mark = column->rules.mark;
    bool usual = mark == '.' && !signs(tally, SIGN_COMMA_OR_GROUP);
    bool expected = column->hint && hinted_mark(column) ? mark == hinted_mark(column) : usual;
    if (doubtful_numbers(tally) && !mark_shown(tally) && !column->rules.only_mark && !expected) {
        char written = signs(tally, SIGN_COMMA_OR_GROUP) ? ',' : '.';
        notices_add(notices, "decimal_assumed", name,
                    "in \"%.100s\", a number such as 1%c234 could be read two ways and was read as "
                    "%s; if that is wrong, set decimal=%s",
                    name, written, written == mark ? "1.234" : "1234",
                    mark == '.' ? "comma" : "dot");
    }
    if (signs(tally, SIGN_DOT) && signs(tally, SIGN_COMMA))
        notices_add(notices, "decimal_mixed", name,
                    "\"%.100s\" has both decimal points and decimal commas, and each was read as a "
                    "decimal mark; set decimal to accept only one",
                    name);
    if (tally->units)
        notices_add(notices, "units_dropped", name,
                    "the units in \"%.100s\" were dropped: $12, 12%% and 12 kg are each read as 12",
                    name);
}

/* Above 2^53, doubles skip whole numbers. Keys of 64 bits stay below 2^64. */
static void explain_long_numbers(const struct facts *facts, const char *name,
                                 struct notices *notices)
{
    double largest = fmax(facts->max, -facts->min);
    if (!facts->fractions && largest >= 0x1p53 && largest <= 0x1p64)
        notices_add(notices, "digits_rounded", name,
                    "\"%.100s\" has whole numbers too long to be kept exactly, so close ones may "
                    "have become equal; if they are keys or labels, set types.%.100s=category",
                    name, name);
}

/* A spreadsheet saves a date that has lost its format as a number. These are 1954 to 2064. */
static void explain_serials(const struct facts *facts, const char *name, struct notices *notices)
{
    const char *word = strcasestr(name, "date");
    bool named = word && (word == name || !is_letter(word[-1]) || *word == 'D');
    if ((named || strcasecmp(name, "day") == 0) && facts->present && facts->min >= 20000 &&
        facts->max < 60000)
        notices_add(notices, "may_be_dates", name,
                    "\"%.100s\" was read as numbers; if they are a spreadsheet's dates, set "
                    "types.%.100s=date",
                    name, name);
}

static void explain_dates(const struct column_plan *column, const struct tally *tally,
                          const char *name, struct notices *notices)
{
    uint64_t year_last = size_max(fits(tally, DATE_ORDER_DMY), fits(tally, DATE_ORDER_MDY));
    uint64_t certain = fits(tally, DATE_ORDER_NONE);
    if (tally->counts[TALLY_COUNTED_DATES])
        notices_add(
            notices, "numbers_as_dates", name,
            "numbers in \"%.100s\" were read as dates: 45382 as a spreadsheet's day, "
            "1711843200 as Unix seconds and 1711843200000 as milliseconds are each 2024-03-31",
            name);
    if (column->order_unsettled)
        notices_add(notices, "date_order_unsettled", name,
                    "the dates in \"%.100s\" do not show whether the day or the month comes "
                    "first; to use the column, set date_order=dmy or date_order=mdy",
                    name);
    else if (!column->order_told && column->order != DATE_ORDER_YMD &&
             fits(tally, DATE_ORDER_YMD) > fits(tally, DATE_ORDER_NONE) &&
             fits(tally, DATE_ORDER_YMD) == fits(tally, column->order))
        notices_add(notices, "date_order_assumed", name,
                    "the dates in \"%.100s\" were read with a two-digit year last; if it comes "
                    "first, set date_order=ymd",
                    name);
    else if (!column->order_told && column->order == DATE_ORDER_YMD && year_last > certain &&
             (dates(tally) - year_last) * STRAY_SHARE <= dates(tally) - certain)
        notices_add(
            notices, "date_order_assumed", name,
            "the dates in \"%.100s\" were read with a two-digit year first, as a few are "
            "valid in no other way; if those are slips, set date_order=dmy or date_order=mdy",
            name);
}

static void explain_category(const struct tally *tally, const char *name, struct notices *notices)
{
    bool dated = dates(tally) > numbers(tally);
    uint64_t values = dated ? dates(tally) : numbers(tally);
    if (prevails(numbers(tally), tally) && are_codes(tally))
        notices_add(notices, "read_as_codes", name,
                    "\"%.100s\" has numbers with leading zeros, so it was read as a category; for "
                    "quantities, set types.%.100s=number",
                    name, name);
    else if (prevails(numbers(tally), tally) && has_mixed_units(tally))
        notices_add(notices, "mixed_units", name,
                    "\"%.100s\" has numbers in different units, so it was read as a category; "
                    "convert them to one unit",
                    name);
    else if (values && values * MIXED_SHARE >= filled(tally))
        notices_add(notices, "mixed_types", name,
                    "\"%.100s\" was read as a category, though %" PRIu64 " of its %" PRIu64
                    " cells are %ss; to treat the rest as missing, set types.%.100s=%s",
                    name, values, filled(tally), dated ? "date" : "number", name,
                    dated ? "date" : "number");
}

void verdict_explain(const struct plan *plan, size_t column, const struct facts *facts,
                     struct notices *notices)
{
    const struct column_plan *planned = &plan->columns[column];
    const char *name = dictionary_text(&plan->names, column).text;
    if (plan_stores(planned, COLUMN_NUMBER))
        explain_numbers(planned, &facts->tally, name, notices);
    else if (plan_stores(planned, COLUMN_DATE))
        explain_dates(planned, &facts->tally, name, notices);
    else if (!planned->skipped && !planned->told)
        explain_category(&facts->tally, name, notices);
    else if (planned->skipped && !plan->hints)
        notices_add(notices, "column_not_kept", name,
                    "\"%.100s\" has a new text in nearly every row, which is too many to keep, so "
                    "its cells count as missing; to keep them, set types.%.100s=category",
                    name, name);
    if (plan_stores(planned, COLUMN_NUMBER) && !planned->told) {
        explain_long_numbers(facts, name, notices);
        explain_serials(facts, name, notices);
    }
    /* With hints it is for the model to say what an unreadable cell means. */
    if (facts->misfits && !plan->hints)
        notices_add(notices, "unreadable_cells", name,
                    "line %" PRIu64 ": \"%s\" in \"%.80s\" is not a %s and was read as missing "
                    "(%" PRIu64 " in all); to keep such cells, set types.%.80s=category",
                    facts->misfit_line, facts->first_misfit, name, column_type_name(planned->type),
                    facts->misfits, name);
}
