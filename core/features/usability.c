#include "core/features/usability.h"

#include "core/features/binding.h"

#include <ctype.h>
#include <strings.h>

enum {
    INSPECTED_ROWS = 1 << 15,
    /* In fewer rows than these, honest columns look the same by chance. */
    MIN_TEXT_ROWS = 10,
    MIN_STRAY_ROWS = 10,
    MIN_IDENTIFIER_ROWS = 3,
    MIN_COUNTER_ROWS = 32,
    MIN_OFFSET_COUNTER_ROWS = 500, /* more than a run of years */
};

static bool nearly_all(size_t part, size_t whole)
{
    return part * 10 >= whole * 9;
}

static bool is_letter(char byte)
{
    return isalpha((unsigned char)byte) || (unsigned char)byte >= 0x80;
}

/* As in "id", "user_id", "PassengerId" and "ID_CLIENT", but not in "paid" or "idle". */
static bool has_id_word(const char *name)
{
    for (const char *at = name; *at; at++) {
        if (strncasecmp(at, "id", 2) != 0)
            continue;
        bool starts =
            at == name || !is_letter(at[-1]) || (at[0] == 'I' && islower((unsigned char)at[-1]));
        bool ends = !is_letter(at[2]) || (at[1] == 'd' && isupper((unsigned char)at[2]));
        if (starts && ends)
            return true;
    }
    return false;
}

/* R and pandas leave their row names without a header. */
static bool named_as_identifier(const struct table *table, const struct column *column)
{
    static const char *const names[] = {"index",    "idx",       "row",        "rowid",
                                        "rownames", "rownumber", "row_number", "key",
                                        "#",        "no.",       "unnamed: 0"};
    for (size_t i = 0; i < COUNT(names); i++)
        if (strcasecmp(column->name, names[i]) == 0)
            return true;
    return (column->unnamed && table_read_as(table)->header) || has_id_word(column->name);
}

static bool numbers_differ(const struct table *table, size_t position, bool *differ)
{
    size_t rows = size_min(table_rows(table), INSPECTED_ROWS);
    struct key_map seen = {0};
    bool room = true;
    for (size_t b = 0; room && b * BLOCK_ROWS < rows; b++) {
        struct row_block block = block_at(b, rows);
        double values[BLOCK_ROWS];
        table_numbers(table, position, block.first, block.count, values);
        for (size_t i = 0; room && i < block.count; i++)
            room = key_map_number(&seen, key_of_number(values[i])) != NOT_FOUND;
    }
    *differ = nearly_all(seen.count, rows);
    key_map_free(&seen);
    return room;
}

static bool counts_rows(const struct table *table, size_t position)
{
    const struct column *column = table_column(table, position);
    size_t rows = table_rows(table);
    bool from_start = column->min == 0 || column->min == 1;
    /* Past a billion, consecutive numbers are more likely Unix seconds. */
    if (column->missing || column->min < 0 || column->min >= 1e9 ||
        rows < (from_start ? MIN_COUNTER_ROWS : MIN_OFFSET_COUNTER_ROWS) ||
        column->max - column->min != (double)(rows - 1))
        return false;
    rows = size_min(rows, INSPECTED_ROWS);
    bool rising = true;
    bool falling = true;
    for (size_t b = 0; (rising || falling) && b * BLOCK_ROWS < rows; b++) {
        struct row_block block = block_at(b, rows);
        double values[BLOCK_ROWS];
        table_numbers(table, position, block.first, block.count, values);
        for (size_t i = 0; i < block.count; i++) {
            rising &= values[i] == column->min + (double)(block.first + i);
            falling &= values[i] == column->max - (double)(block.first + i);
        }
    }
    return rising || falling;
}

static enum usability text_usability(const struct table *table, const struct column *column)
{
    size_t present = table_rows(table) - column->missing;
    size_t least = named_as_identifier(table, column) ? MIN_IDENTIFIER_ROWS : MIN_TEXT_ROWS;
    return present >= least && nearly_all(column->n_levels, present) ? UNUSABLE_TEXT : USABLE;
}

bool column_usability(const struct table *table, size_t position, enum usability *usability)
{
    const struct column *column = table_column(table, position);
    size_t rows = table_rows(table);
    *usability = USABLE;
    if (column->left_out) {
        *usability = UNUSABLE_UNKEPT;
    } else if (column->missing == rows) {
        *usability = UNUSABLE_BLANK;
    } else if (column->distinct == 1 && column->missing == 0) {
        *usability = UNUSABLE_CONSTANT;
    } else if (column->missing + 1 == rows && rows >= MIN_STRAY_ROWS) {
        *usability = UNUSABLE_STRAY;
    } else if (column->type == COLUMN_CATEGORY) {
        *usability = text_usability(table, column);
    } else if (column->type == COLUMN_NUMBER && column->whole) {
        bool identifies = false;
        if (rows >= MIN_IDENTIFIER_ROWS && named_as_identifier(table, column) &&
            !numbers_differ(table, position, &identifies))
            return false;
        if (identifies)
            *usability = UNUSABLE_IDENTIFIER;
        else if (counts_rows(table, position))
            *usability = UNUSABLE_COUNTER;
    }
    return true;
}

const char *usability_reason(enum usability usability)
{
    static const char *const reasons[] = {
        [USABLE] = "is usable",
        [UNUSABLE_BLANK] = "is blank in every row",
        [UNUSABLE_UNKEPT] = "has so many different texts that the dataset did not keep them",
        [UNUSABLE_CONSTANT] = "has the same value in every row",
        [UNUSABLE_TEXT] = "has a new text in nearly every row, like a name or an identifier",
        [UNUSABLE_STRAY] = "is blank in every row but one",
        [UNUSABLE_IDENTIFIER] = "looks like an identifier, with a new number in nearly every row",
        [UNUSABLE_COUNTER] = "counts the rows",
    };
    return reasons[usability];
}
