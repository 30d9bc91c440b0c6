/*
 * Reads each input as FUZZ_FORMAT, then again with the hints of what it read. Whatever the bytes,
 * the answer is a refusal of the input or a table that agrees with its own description.
 */
#include "core/descent.h"
#include "core/table/span.h"
#include "tests/fuzz/require.h"

#include <math.h>
#include <stdlib.h>

#ifndef FUZZ_FORMAT
#define FUZZ_FORMAT TABLE_AUTO
#endif

enum { MAX_BYTES = 1 << 20, MAX_CELLS_CHECKED = 1 << 16 };

static bool is_text(const char *text)
{
    return !span_find_invalid(span_of(text));
}

static void check_column(const struct table *table, size_t index)
{
    const struct column *column = table_column(table, index);
    size_t missing = 0;
    size_t found;
    struct error err;
    REQUIRE(*column->name && is_text(column->name));
    REQUIRE(!table_find_column(table, column->name, NULL, &found, &err) && found == index);
    for (size_t row = 0; row < table_rows(table); row++) {
        if (column->type == COLUMN_CATEGORY) {
            uint32_t level;
            table_levels(table, index, row, 1, &level);
            missing += level == LEVEL_MISSING;
            REQUIRE(level == LEVEL_MISSING ||
                    (level < column->n_levels && is_text(table_level_name(table, index, level))));
        } else {
            double number;
            table_numbers(table, index, row, 1, &number);
            missing += isnan(number) != 0;
            REQUIRE(isnan(number) ||
                    (number >= column->min && number <= column->max && isfinite(column->mean)));
        }
    }
    struct spelled_number spelled = {0};
    while (column->type == COLUMN_NUMBER && table_next_spelling(table, index, &spelled))
        REQUIRE(is_text(spelled.text) && spelled.value >= column->min &&
                spelled.value <= column->max);
    REQUIRE(missing == column->missing && column->unreadable <= missing);
}

static void check_table(const struct table *table)
{
    REQUIRE(table_rows(table) && table_columns(table));
    for (size_t i = 0; i < table_columns(table) && i * table_rows(table) < MAX_CELLS_CHECKED; i++)
        check_column(table, i);
    for (size_t i = 0; i < table_rows(table); i++) {
        struct sparse_row row;
        table_sparse_rows(table, i, 1, &row);
        for (size_t j = 0; j < row.count; j++)
            REQUIRE(row.indices[j] < table_sparse_width(table) && isfinite(row.values[j]) &&
                    (!j || row.indices[j] > row.indices[j - 1]));
    }
}

static struct table *read_checked(const struct read_hints *hints, const uint8_t *data, size_t size)
{
    const struct read_options options = {.format = FUZZ_FORMAT};
    const struct read_request request = {&options, hints, .max_bytes = MAX_BYTES};
    struct table *table;
    struct error err;
    if (table_read_memory(&request, data, size, NULL, &table, &err))
        REQUIRE(err.code != ERR_NO_MEMORY && err.code != ERR_IO && *err.message);
    else
        check_table(table);
    return table;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct table *table = read_checked(NULL, data, size);
    if (!table)
        return 0;
    struct column_hint *columns = table_hints(table);
    const char *kept = table_column(table, 0)->name;
    const struct read_hints hints = {columns, table_columns(table), &kept, 1, true};
    struct table *again = read_checked(&hints, data, size);
    for (size_t row = 0; again && row < table_rows(again); row++)
        REQUIRE(is_text(table_kept_text(again, 0, row)));
    table_release(again);
    free(columns);
    table_release(table);
    return 0;
}
