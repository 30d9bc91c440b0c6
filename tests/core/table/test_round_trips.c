/* A random table, written in a random way and cut into random pieces, reads back as itself. */
#include "core/base/random.h"
#include "core/table/limits.h"
#include "tests/support/packing.h"
#include "tests/support/reading.h"
#include "tests/support/threads.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

enum { MAX_WIDTH = 7 };

enum shape { DELIMITED, JSON_ARRAY, JSON_LINES, SPARSE };

struct writer {
    uint64_t key, draws;
    enum shape shape;
    char delimiter, mark;
    const char *line_end;
    bool quote_all, trailing, padded, grouped;
    size_t date_style, width;
    enum column_type types[MAX_WIDTH];
    struct bytes file, expected;
};

static size_t draw(struct writer *writer, size_t choices)
{
    return random_at(writer->key, writer->draws++) % choices;
}

static struct writer choose(uint64_t seed)
{
    static const enum shape shapes[] = {DELIMITED,  DELIMITED,  DELIMITED,
                                        JSON_ARRAY, JSON_LINES, SPARSE};
    struct writer writer = {.key = random_at(1, seed), .shape = shapes[seed % COUNT(shapes)]};
    writer.delimiter = ",;\t|"[draw(&writer, 4)];
    writer.mark = (char)(writer.shape == DELIMITED ? ".,"[draw(&writer, 2)] : '.');
    writer.line_end = (const char *[]){"\n", "\r\n", "\r"}[draw(&writer, 3)];
    writer.quote_all = !draw(&writer, 4);
    writer.trailing = !draw(&writer, 4);
    writer.padded = !draw(&writer, 4);
    writer.grouped = writer.shape == DELIMITED && !draw(&writer, 3);
    writer.date_style = draw(&writer, 4);
    writer.width = 2 + draw(&writer, MAX_WIDTH - 1);
    for (size_t i = 0; i < writer.width; i++)
        writer.types[i] = draw(&writer, 3);
    writer.types[draw(&writer, writer.width)] = COLUMN_NUMBER;
    return writer;
}

static void put_delimited(struct writer *writer, size_t column, const char *text)
{
    bool quoted =
        writer->quote_all || strpbrk(text, (char[]){writer->delimiter, '"', '\r', '\n', '\0'});
    if (column)
        bytes_printf(&writer->file, "%c%s", writer->delimiter, writer->padded ? " " : "");
    bytes_put(&writer->file, "\"", quoted);
    for (; *text; text++)
        bytes_put(&writer->file, *text == '"' ? "\"\"" : text, 1 + (*text == '"'));
    bytes_put(&writer->file, "\"", quoted);
    if (column + 1 == writer->width)
        bytes_printf(&writer->file, "%.*s%s", writer->trailing, &writer->delimiter,
                     writer->line_end);
}

static void put_member(struct writer *writer, size_t column, const char *text)
{
    struct bytes *file = &writer->file;
    bool string = *text && (writer->quote_all || writer->types[column] != COLUMN_NUMBER);
    bytes_printf(file, "%s%s\"c%zu\":%s", column ? "," : "{",
                 writer->padded ? writer->line_end : "", column,
                 string  ? "\""
                 : *text ? ""
                         : "null");
    for (; *text; text++) {
        if (strchr("\"\\\r\n\t", *text))
            bytes_printf(file, "\\u%04x", (unsigned)*text);
        else
            bytes_put(file, text, 1);
    }
    bytes_printf(file, "%s%s", string ? "\"" : "", column + 1 == writer->width ? "}" : "");
}

static void spell_number(struct writer *writer, char *text, size_t size)
{
    size_t cents = draw(writer, draw(writer, 2) ? 1000 : 100000000) + 1;
    const char *sign = draw(writer, 2) ? "-" : "";
    bytes_printf(&writer->expected, "%s%.15g", sign, (double)cents / 100);
    if (writer->grouped && cents >= 100000)
        text_format(text, size, "%s%zu%c%03zu%c%02zu", sign, cents / 100000,
                    writer->mark == '.' ? ',' : '.', cents / 100 % 1000, writer->mark, cents % 100);
    else
        text_format(text, size, "%s%zu%c%02zu", sign, cents / 100, writer->mark, cents % 100);
}

/* The last row has a day past 12, so that only the whole column settles the order. */
static void spell_date(struct writer *writer, bool last, char *text, size_t size)
{
    size_t year = 1950 + draw(writer, 100);
    size_t month = 1 + draw(writer, 12);
    size_t day = last ? 28 : 1 + draw(writer, 12);
    bytes_printf(&writer->expected, "%zu-%02zu-%02zu", year, month, day);
    if (writer->date_style == 0)
        text_format(text, size, "%zu-%02zu-%02zu", year, month, day);
    else if (writer->date_style == 1)
        text_format(text, size, "%02zu.%02zu.%zu", day, month, year);
    else if (writer->date_style == 2)
        text_format(text, size, "%zu/%zu/%zu", month, day, year);
    else
        text_format(text, size, "%.3s %zu, %zu",
                    &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * month - 3], day, year);
}

/* Some of these look like the start of another record. */
static void spell_level(struct writer *writer, char *text, size_t size)
{
    static const char *const middles[] = {
        "",   " ",    ",",       ";",     "|",   "\t",     "\"",           "'",
        "\n", "\r\n", "\n1,2\n", "\",\"", "},{", "\u00e9", "\u65e5\u672c", "\U0001f600"};
    const char *middle = middles[draw(writer, COUNT(middles))];
    text_format(text, size, "w%s%c", middle, "xyz"[draw(writer, 3)]);
    bytes_printf(&writer->expected, "%s", text);
}

static void write_row(struct writer *writer, bool first, bool last)
{
    size_t blank = first || last ? SIZE_MAX : draw(writer, 3 * writer->width);
    for (size_t i = 0; i < writer->width; i++) {
        char text[64] = "";
        bytes_printf(&writer->expected, "%s%s", i ? "|" : " / ", i == blank ? "~" : "");
        if (i != blank && writer->types[i] == COLUMN_NUMBER)
            spell_number(writer, text, sizeof text);
        else if (i != blank && writer->types[i] == COLUMN_DATE)
            spell_date(writer, last, text, sizeof text);
        else if (i != blank)
            spell_level(writer, text, sizeof text);
        (writer->shape == DELIMITED ? put_delimited : put_member)(writer, i, text);
    }
    if (writer->shape != DELIMITED)
        bytes_printf(&writer->file, "%s%s",
                     writer->shape == JSON_LINES ? ""
                     : last                      ? "]"
                                                 : ",",
                     writer->line_end);
}

static void write_sparse_row(struct writer *writer, bool first)
{
    struct bytes *both[] = {&writer->file, &writer->expected};
    size_t label = draw(writer, 5);
    bytes_printf(&writer->file, "%zu", label);
    bytes_printf(&writer->expected, " / %zu", label);
    for (size_t left = first + draw(writer, 9), index = 0; left; left--) {
        double value = (double)(1 + draw(writer, 999)) / 8;
        index += 1 + draw(writer, 100000);
        for (size_t i = 0; i < COUNT(both); i++)
            bytes_printf(both[i], " %zu:%g", index, value);
    }
    bytes_printf(&writer->file, "%s%s", writer->trailing ? " " : "", writer->line_end);
}

static void write_head(struct writer *writer)
{
    if (!draw(writer, 4))
        bytes_printf(&writer->file, "\xef\xbb\xbf");
    if (writer->shape == DELIMITED && !draw(writer, 3))
        bytes_printf(&writer->file, "Figures for the year%s%s", writer->line_end, writer->line_end);
    if (writer->shape == JSON_ARRAY)
        bytes_printf(&writer->file, "[");
    if (writer->shape == SPARSE)
        bytes_printf(&writer->expected, "label:n");
    for (size_t i = 0; writer->shape != SPARSE && i < writer->width; i++) {
        char name[8];
        text_format(name, sizeof name, "c%zu", i);
        bytes_printf(&writer->expected, "%s%s:%c", i ? "|" : "", name,
                     column_type_name(writer->types[i])[0]);
        if (writer->shape == DELIMITED)
            put_delimited(writer, i, name);
    }
}

static struct table *read_back(const struct writer *writer, struct reading reading)
{
    struct table *table = reading_run(&reading, writer->file.data, writer->file.size);
    if (!table)
        fail_msg("seed %d: %s", (int)reading.seed, reading.err.message);
    char *cells = reading_cells(table);
    size_t same = 0;
    while (cells[same] && cells[same] == writer->expected.data[same])
        same++;
    if (cells[same] != writer->expected.data[same])
        fail_msg("seed %d: after %zu bytes, \"%.80s\" is not \"%.80s\"", (int)reading.seed, same,
                 cells + same, writer->expected.data + same);
    free(cells);
    return table;
}

static void round_trip(uint64_t seed, size_t size, size_t largest_piece, struct team *team)
{
    struct writer writer = choose(seed);
    write_head(&writer);
    for (bool first = true, last = false; !last; first = false) {
        last = !first && writer.file.size >= size;
        if (writer.shape == SPARSE)
            write_sparse_row(&writer, first);
        else
            write_row(&writer, first, last);
    }
    if (writer.shape == DELIMITED && !draw(&writer, 3))
        bytes_printf(&writer.file, "%sSource: our own counts", writer.line_end);
    struct table *whole = read_back(&writer, (struct reading){.seed = seed});
    size_t packing = draw(&writer, 2 * N_PACKERS);
    if (packing < N_PACKERS) {
        struct bytes plain = writer.file;
        writer.file = (struct bytes){0};
        packers[packing].pack(&writer.file, plain.data, plain.size);
        bytes_free(&plain);
    }
    struct table *pieces = read_back(
        &writer, (struct reading){.seed = seed, .largest_piece = largest_piece, .team = team});
    for (size_t i = 0; i < table_columns(whole); i++)
        assert_memory_equal(&table_column(whole, i)->mean, &table_column(pieces, i)->mean,
                            sizeof(double));
    const struct notices *notices = table_notices(whole);
    assert_int_equal(table_notices(pieces)->count, notices->count);
    for (size_t i = 0; i < notices->count; i++)
        assert_string_equal(table_notices(pieces)->items[i].message, notices->items[i].message);
    table_release(whole);
    table_release(pieces);
    bytes_free(&writer.file);
    bytes_free(&writer.expected);
}

static void small_tables_survive_any_spelling_and_any_cuts(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 1200; seed++)
        round_trip(seed, 1 + seed % 1000, 64, NULL);
}

/* Past the first window, so that parsing overlaps the arrival and crosses many chunks. */
static void large_tables_do_not_depend_on_threads_or_cuts(void **state)
{
    struct team *team = *state;
    for (uint64_t seed = 2; seed < 6; seed++)
        round_trip(seed, MAX_RECORD_BYTES + (1 << 20), 300000, team);
    for (uint64_t seed = 6; seed < 12; seed++)
        round_trip(seed, 600000, 100000, team);
}

/* Each is longer than a chunk, and than what the reader leaves unread while more may come. */
static void long_records_cross_chunks_and_windows(void **state)
{
    (void)state;
    enum { ROWS = 16 };
    struct bytes text = {0};
    bytes_printf(&text, "n,text\n");
    for (size_t row = 0; row < ROWS; row++) {
        bytes_printf(&text, "%zu,\"", row);
        put_repeated(&text, "1,an inner line\n", 50000);
        bytes_printf(&text, "end\"\n");
    }
    struct table *table =
        reading_run(&(struct reading){.largest_piece = 200000}, text.data, text.size);
    assert_non_null(table);
    assert_int_equal(table_rows(table), ROWS);
    assert_int_equal(table_column(table, 0)->distinct, ROWS);
    assert_int_equal(table_column(table, 1)->distinct, 1);
    table_release(table);
    bytes_printf(&text, "1,2,3\n4,end\n");
    assert_bytes_refused(text.data, text.size, ERR_BAD_TABLE, 2 + ROWS * 50001, "3 cells");
    bytes_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_tables_survive_any_spelling_and_any_cuts),
        cmocka_unit_test(large_tables_do_not_depend_on_threads_or_cuts),
        cmocka_unit_test(long_records_cross_chunks_and_windows),
    };
    return cmocka_run_group_tests(tests, threads_start, threads_stop);
}
