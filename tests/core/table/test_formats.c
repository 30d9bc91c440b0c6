/* LIBSVM, .npy, compressed files, and files that are no table. */
#include "tests/support/packing.h"
#include "tests/support/reading.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define TEXT "x,kind\n1.5,red\n2,green\n"
#define CLEAN "x:n|kind:c / 1.5|red / 2|green"

static void libsvm_rows_stay_sparse(void **state)
{
    (void)state;
    const char *text = "# made by hand\n+1 3:0.5 2000000:1 \n-1\n\n1 qid:4 7:2 1:3 5:0 # note\r\n";
    struct table *table = reading_run(&(struct reading){0}, text, strlen(text));
    assert_int_equal(table_sparse_width(table), 2000001);
    assert_int_equal(table_sparse_entries(table), 4);
    assert_true(table_bytes(table) < 200);
    assert_table(table, "label:n / 1 3:0.5 2000000:1 / -1 / 1 1:3 7:2", "");
    assert_reads("cat 0:1 2:1\ndog 1:1\n", NULL, "label:c / cat 0:1 2:1 / dog 1:1", "");
    assert_reads("1:5 2:6\n", "format=libsvm", "label:n / ~ 1:5 2:6", "");
    assert_reads("at\n12:30\n13:45\n", NULL, "at:c / 12:30 / 13:45", "header_assumed");
}

static void faulty_libsvm_is_refused_with_its_line(void **state)
{
    (void)state;
    assert_refused("1 1:1\n0 2:x\n", ERR_BAD_TABLE, 2, "index:value");
    assert_refused("1 1:1\n0 2:1 2:3\n", ERR_BAD_TABLE, 2, "twice");
    assert_refused("1,2 1:1 2:1\n", ERR_BAD_TABLE, 1, "one label");
    assert_refused("1 99999999999999999999999:1\n", ERR_TOO_LARGE, 1, "limit");
}

static struct bytes npy(const char *type, const char *order, const char *shape, const void *items,
                        size_t size)
{
    struct bytes file = {0};
    char header[128];
    text_format(header, sizeof header, "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n",
                type, order, shape);
    bytes_put(&file, "\x93NUMPY\1\0", 8);
    bytes_put(&file, &(uint16_t){(uint16_t)strlen(header)}, 2);
    bytes_printf(&file, "%s", header);
    bytes_put(&file, items, size);
    return file;
}

static void assert_file_reads(struct bytes file, const char *cells)
{
    assert_table(reading_run(&(struct reading){0}, file.data, file.size), cells, "");
    assert_table(reading_run(&(struct reading){.largest_piece = 3}, file.data, file.size), cells,
                 "");
    bytes_free(&file);
}

static void assert_file_refused(struct bytes file, enum error_code code, const char *words)
{
    assert_bytes_refused(file.data, file.size, code, 0, words);
    bytes_free(&file);
}

#define NAMES "column_1:n|column_2:n / "

static void npy_arrays_of_every_type_and_order_are_read(void **state)
{
    (void)state;
    const double doubles[] = {1.5, -2, NAN, 4, 5, INFINITY};
    assert_file_reads(npy("<f8", "False", "3, 2", doubles, 48), NAMES "1.5|-2 / ~|4 / 5|~");
    assert_file_reads(npy("<f8", "True", "3, 2", doubles, 48), NAMES "1.5|4 / -2|5 / ~|~");
    assert_file_reads(npy("<f4", "False", "1, 2", (float[]){1.5F, -2}, 8), NAMES "1.5|-2");
    assert_file_reads(npy("<f2", "False", "1, 2", (uint16_t[]){0x3e00, 0xc000}, 4), NAMES "1.5|-2");
    assert_file_reads(npy("<i8", "False", "1, 2", (int64_t[]){1LL << 40, -2}, 16),
                      NAMES "1099511627776|-2");
    assert_file_reads(npy(">i2", "False", "1, 2", "\1\2\xff\xfe", 4), NAMES "258|-2");
    assert_file_reads(npy("|u1", "False", "1, 2", "\xff\x0a", 2), NAMES "255|10");
    assert_file_reads(npy("|b1", "True", "2, 2", "\1\1\0\0", 4), NAMES "1|0 / 1|0");
}

static void a_large_npy_array_in_fortran_order_is_turned_whole(void **state)
{
    (void)state;
    enum { ROWS = 400000, COLUMNS = 3 };
    struct bytes items = {0};
    for (size_t i = 0; i < (size_t)ROWS * COLUMNS; i++)
        bytes_put_double(&items, (double)i);
    struct bytes file = npy("<f8", "True", "400000, 3", items.data, items.size);
    struct table *table =
        reading_run(&(struct reading){.largest_piece = 1 << 20}, file.data, file.size);
    assert_non_null(table);
    for (size_t i = 0; i < COLUMNS; i++)
        table_numbers(table, i, 0, ROWS, (double *)(void *)file.data + i * ROWS);
    assert_memory_equal(file.data, items.data, items.size);
    table_release(table);
    bytes_free(&file);
    bytes_free(&items);
}

static void npy_that_is_no_table_is_refused(void **state)
{
    (void)state;
    const double items[4] = {0};
    assert_file_refused(npy("<f8", "False", "4,", items, 32), ERR_BAD_TABLE, "two dimensions");
    assert_file_refused(npy("<f8", "False", "1, 2, 2", items, 32), ERR_BAD_TABLE, "two dimensions");
    assert_file_refused(npy("|O", "False", "2, 2", items, 32), ERR_UNSUPPORTED_FORMAT, "astype");
    assert_file_refused(npy("<c16", "False", "1, 2", items, 32), ERR_UNSUPPORTED_FORMAT, "astype");
    for (size_t size = 0; size < 32; size += 8) {
        assert_file_refused(npy("<f8", "False", "2, 2", items, size), ERR_BAD_TABLE, "size");
        assert_file_refused(npy("<f8", "True", "2, 2", items, size), ERR_BAD_TABLE, "size");
    }
    assert_file_refused(npy("<f8", "False", "1, 2", items, 32), ERR_BAD_TABLE, "size");
}

static struct bytes packed(packer *pack, const char *text)
{
    struct bytes file = {0};
    pack(&file, text, strlen(text));
    return file;
}

static void compressed_tables_read_as_plain_ones(void **state)
{
    (void)state;
    for (size_t i = 0; i < N_PACKERS; i++)
        assert_file_reads(packed(packers[i].pack, TEXT), CLEAN);
    for (size_t i = 0; i < 2; i++) {
        struct bytes joined = packed(packers[i].pack, "x,kind\n1.");
        packers[i].pack(&joined, "5,red\n2,green\n", 14);
        assert_file_reads(joined, CLEAN);
    }
    struct bytes file = {0};
    pack_zip_files(&file, (const char *[]){"data/", "__MACOSX/._t.csv", "data/t.csv", NULL}, TEXT,
                   strlen(TEXT));
    assert_file_reads(file, CLEAN);
}

/* Damage shows first as nonsense in the text, and must still be called damage. */
static void a_compressed_file_that_is_cut_or_changed_is_named_as_such(void **state)
{
    (void)state;
    struct bytes text = {0};
    bytes_printf(&text, "x,kind\n");
    for (size_t row = 0; row < 300; row++)
        bytes_printf(&text, "%zu,level%zu\n", row * row, row % 7);
    for (size_t i = 0; i < N_PACKERS; i++) {
        struct bytes file = packed(packers[i].pack, text.data);
        for (size_t size = 4; size < file.size - 2; size += 7)
            assert_bytes_refused(file.data, size, ERR_BAD_TABLE, 0, packers[i].name);
        for (size_t at = 200; at < file.size - 200; at += 13) {
            file.data[at] ^= 0x10;
            assert_bytes_refused(file.data, file.size, ERR_BAD_TABLE, 0, packers[i].name);
            file.data[at] ^= 0x10;
        }
        bytes_free(&file);
    }
    bytes_free(&text);
}

static void the_size_limit_counts_decompressed_bytes(void **state)
{
    (void)state;
    for (size_t i = 0; i < N_PACKERS; i++) {
        struct bytes file = packed(packers[i].pack, TEXT);
        struct reading reading = {.max_bytes = strlen(TEXT)};
        assert_table(reading_run(&reading, file.data, file.size), CLEAN, "");
        reading.max_bytes--;
        assert_null(reading_run(&reading, file.data, file.size));
        assert_error(&reading.err, ERR_TOO_LARGE, 0, "--max-upload");
        bytes_free(&file);
    }
}

static void other_kinds_of_file_are_named(void **state)
{
    (void)state;
    assert_refused("PAR1\x15\x04", ERR_UNSUPPORTED_FORMAT, 0, "Parquet");
    assert_refused("%PDF-1.7\n", ERR_UNSUPPORTED_FORMAT, 0, "PDF");
    assert_refused("\xd0\xcf\x11\xe0\xa1\xb1", ERR_UNSUPPORTED_FORMAT, 0, "Excel");
    assert_refused("\n\n<!DOCTYPE html>\n<html>\n", ERR_UNSUPPORTED_FORMAT, 0, "web page");
    assert_refused("BZh91AY&SY", ERR_UNSUPPORTED_FORMAT, 0, "bzip2");
    struct bytes workbook = {0};
    pack_zip_files(&workbook, (const char *[]){"xl/a.xml", "xl/b.xml", "[Content_Types].xml", NULL},
                   "", 0);
    assert_file_refused(workbook, ERR_UNSUPPORTED_FORMAT, "Excel");
    struct bytes two = {0};
    pack_zip_files(&two, (const char *[]){"a.csv", "b.csv", NULL}, TEXT, strlen(TEXT));
    assert_file_refused(two, ERR_UNSUPPORTED_FORMAT, "\"b.csv\"");
}

#define ARFF                                                                  \
    "% By hand\r\n\r\n@RELATION 'a test'\r\n@attribute 'leaf size'\tREAL\r\n" \
    "@Attribute grade{2, '1'} % levels\r\n@attribute note string\r\n"         \
    "@attribute seen date \"yyyy-MM-dd\"\r\n@DATA\r\n"
#define ARFF_NAMES "leaf size:n|grade:c|note:c|seen:d / "

static void arff_gives_its_declared_names_and_types_in_full_or_sparse_rows(void **state)
{
    (void)state;
    assert_reads(ARFF "1.234, 1, 'it\\'s, 5\\%', 2024-03-31\r\n% aside\r\n\r\n?,'2',\"b\",?, % end",
                 NULL, ARFF_NAMES "1.234|1|it's, 5%|2024-03-31 / ~|2|b|~", "");
    assert_reads(ARFF "{0 3, 2 'a}'}\n{}\n{1 1,3 2024-03-31}\n", NULL,
                 ARFF_NAMES "3|2|a}|~ / 0|2|~|~ / 0|1|~|2024-03-31", "");
    assert_reads(ARFF "5\t2\tred fox\t?\n", "types.grade=number",
                 "leaf size:n|grade:n|note:c|seen:d / 5|2|red fox|~", "");
}

static void faulty_arff_is_refused_with_its_line(void **state)
{
    (void)state;
    assert_refused(ARFF "1,1,a,?\n1,1,a\n", ERR_BAD_TABLE, 10, "3 cells");
    assert_refused(ARFF "1,1,a,?,5\n", ERR_BAD_TABLE, 9, "5 cells");
    assert_refused(ARFF "1,1,'a,?\n", ERR_BAD_TABLE, 9, "never closed");
    assert_refused(ARFF "1,1,a,?,{2}\n", ERR_BAD_TABLE, 9, "weight");
    assert_refused(ARFF "{2 a, 1 1}\n", ERR_BAD_TABLE, 9, "rising");
    assert_refused(ARFF "{4 1}\n", ERR_BAD_TABLE, 9, "below 4");
    assert_refused(ARFF "{0 1\n", ERR_BAD_TABLE, 9, "index value");
    assert_refused("@relation r\n@attribute bag relational\n@data\n", ERR_BAD_TABLE, 2, "numeric");
    assert_refused("@relation r\n@attribute x real\n", ERR_BAD_TABLE, 0, "@data");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(libsvm_rows_stay_sparse),
        cmocka_unit_test(faulty_libsvm_is_refused_with_its_line),
        cmocka_unit_test(npy_arrays_of_every_type_and_order_are_read),
        cmocka_unit_test(a_large_npy_array_in_fortran_order_is_turned_whole),
        cmocka_unit_test(npy_that_is_no_table_is_refused),
        cmocka_unit_test(compressed_tables_read_as_plain_ones),
        cmocka_unit_test(a_compressed_file_that_is_cut_or_changed_is_named_as_such),
        cmocka_unit_test(the_size_limit_counts_decompressed_bytes),
        cmocka_unit_test(other_kinds_of_file_are_named),
        cmocka_unit_test(arff_gives_its_declared_names_and_types_in_full_or_sparse_rows),
        cmocka_unit_test(faulty_arff_is_refused_with_its_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
