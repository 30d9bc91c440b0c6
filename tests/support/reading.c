#include "tests/support/reading.h"

#include "core/base/random.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

static struct table *read_in_pieces(struct reading *reading, const struct read_request *request,
                                    const char *data, size_t size)
{
    int file = memfd_create("upload", 0);
    struct reader *reader;
    struct table *table = NULL;
    enum error_code code = reader_create(request, file, &reader, &reading->err);
    size_t sent = 0;
    for (uint64_t step = 0; !code && !table; step++) {
        size_t piece = 1 + random_at(reading->seed, step) % reading->largest_piece;
        bool complete = sent == size;
        piece = size_min(piece, size - sent);
        assert_int_equal(write(file, data + sent, piece), piece);
        sent += piece;
        double deadline = step % 2 ? 0 : INFINITY;
        code =
            reader_advance(reader, sent, complete, deadline, reading->team, &table, &reading->err);
    }
    reader_free(reader);
    close(file);
    return table;
}

struct table *reading_run(struct reading *reading, const void *data, size_t size)
{
    struct read_options options = {0};
    struct table *table = NULL;
    reading->err = (struct error){0};
    assert_int_equal(
        read_options_parse(&options, reading->options ? reading->options : "", &reading->err),
        ERR_NONE);
    struct read_request request = {&options, reading->hints, .max_bytes = reading->max_bytes};
    if (reading->largest_piece)
        table = read_in_pieces(reading, &request, data, size);
    else
        table_read_memory(&request, data, size, reading->team, &table, &reading->err);
    read_options_free(&options);
    return table;
}

static void put_cell(struct bytes *out, const struct table *table, size_t column, size_t row)
{
    const struct column *about = table_column(table, column);
    char date[DATE_TEXT_SIZE];
    uint32_t level = LEVEL_MISSING;
    double number = NAN;
    if (about->type == COLUMN_CATEGORY)
        table_levels(table, column, row, 1, &level);
    else
        table_numbers(table, column, row, 1, &number);
    if (level != LEVEL_MISSING) {
        bytes_printf(out, "%s", table_level_name(table, column, level));
    } else if (isnan(number)) {
        bytes_printf(out, "~");
    } else if (about->type == COLUMN_DATE) {
        date_format(number, !about->whole, date);
        bytes_printf(out, "%s", date);
    } else {
        bytes_printf(out, "%.15g", number);
    }
}

char *reading_cells(const struct table *table)
{
    struct bytes out = {0};
    for (size_t i = 0; i < table_columns(table); i++) {
        const struct column *column = table_column(table, i);
        bytes_printf(&out, "%s%s:%c", i ? "|" : "", column->name,
                     column_type_name(column->type)[0]);
    }
    for (size_t row = 0; row < table_rows(table); row++) {
        for (size_t i = 0; i < table_columns(table); i++) {
            bytes_printf(&out, "%s", i ? "|" : " / ");
            put_cell(&out, table, i, row);
        }
        struct sparse_row entries;
        table_sparse_rows(table, row, 1, &entries);
        for (size_t i = 0; i < entries.count; i++)
            bytes_printf(&out, " %u:%g", entries.indices[i], entries.values[i]);
    }
    assert_false(out.failed);
    return out.data;
}

void assert_table(struct table *table, const char *cells, const char *notices)
{
    assert_non_null(table);
    char *read = reading_cells(table);
    assert_string_equal(read, cells);
    struct bytes codes = {0};
    bytes_printf(&codes, "%s", "");
    for (size_t i = 0; i < table_notices(table)->count; i++)
        bytes_printf(&codes, "%s%s", i ? " " : "", table_notices(table)->items[i].code);
    if (strcmp(codes.data, notices) != 0)
        fail_msg("%s: the notices are \"%s\", not \"%s\"", cells, codes.data, notices);
    bytes_free(&codes);
    free(read);
    table_release(table);
}

void assert_reads(const char *text, const char *options, const char *cells, const char *notices)
{
    struct reading reading = {.options = options};
    struct table *table = reading_run(&reading, text, strlen(text));
    if (!table)
        fail_msg("\"%s\" was refused: %s", text, reading.err.message);
    assert_table(table, cells, notices);
}

void assert_error(const struct error *err, enum error_code code, uint64_t line, const char *words)
{
    if (err->code != code || err->line != line || !strstr(err->message, words))
        fail_msg("expected %s on line %d with \"%s\"; got %s on line %d: %s", error_code_name(code),
                 (int)line, words, error_code_name(err->code), (int)err->line, err->message);
}

void assert_bytes_refused(const void *data, size_t size, enum error_code code, uint64_t line,
                          const char *words)
{
    struct reading reading = {0};
    struct table *table = reading_run(&reading, data, size);
    if (table)
        fail_msg("expected \"%s\", but it was read as %.200s", words, reading_cells(table));
    assert_error(&reading.err, code, line, words);
}

void assert_refused(const char *text, enum error_code code, uint64_t line, const char *words)
{
    assert_bytes_refused(text, strlen(text), code, line, words);
}

void assert_told(const struct table *table, const char *words)
{
    assert_non_null(table);
    for (size_t i = 0; i < table_notices(table)->count; i++)
        if (strstr(table_notices(table)->items[i].message, words))
            return;
    fail_msg("no notice holds \"%s\"", words);
}

void put_repeated(struct bytes *out, const char *text, size_t times)
{
    for (size_t i = 0, size = strlen(text); i < times; i++)
        bytes_put(out, text, size);
}
