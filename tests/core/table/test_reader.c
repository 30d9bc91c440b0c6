/* The table file, reading while bytes arrive, and the limits. */
#include "core/table/limits.h"
#include "tests/support/reading.h"

#include <fcntl.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#define TEXT "Title\nx,kind,day\n1.5,red,2024-03-31\n,green,\n2,Red,2024-04-01\n"
#define CELLS "x:n|kind:c|day:d / 1.5|red|2024-03-31 / ~|green|~ / 2|red|2024-04-01"

static struct table *store(char *path, const char *text, struct error *err)
{
    struct table *table;
    close(mkstemp(path));
    const struct read_request request = {.path = path, .durable = true};
    table_read_memory(&request, text, strlen(text), NULL, &table, err);
    return table;
}

static void a_stored_table_opens_as_it_was_read(void **state)
{
    (void)state;
    const char *const cases[][3] = {{TEXT, CELLS, "line_skipped case_merged"},
                                    {"1 3:0.5\n0 1:2 9:1\n", "label:n / 1 3:0.5 / 0 1:2 9:1", ""}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        char path[] = "/tmp/descentd-table-XXXXXX";
        struct error err;
        struct stat status;
        struct table *read = store(path, cases[i][0], &err);
        struct table *opened;
        assert_int_equal(table_open(path, &opened, &err), ERR_NONE);
        assert_int_equal(stat(path, &status), 0);
        assert_int_equal(table_bytes(opened), status.st_size);
        assert_int_equal(table_read_as(opened)->skip, table_read_as(read)->skip);
        assert_true(table_column(opened, 0)->mean == table_column(read, 0)->mean);
        assert_table(read, cases[i][1], cases[i][2]);
        assert_table(opened, cases[i][1], cases[i][2]);
        unlink(path);
    }
}

static void a_changed_or_cut_table_file_is_never_misread(void **state)
{
    (void)state;
    char path[] = "/tmp/descentd-table-XXXXXX";
    struct error err;
    struct table *table = store(path, TEXT, &err);
    off_t size = (off_t)table_bytes(table);
    table_release(table);
    int file = open(path, O_RDWR);
    size_t padding = 0;
    for (off_t at = 0; at < size; at++) {
        char byte;
        assert_int_equal(pread(file, &byte, 1, at), 1);
        assert_int_equal(pwrite(file, &(char){(char)(byte ^ 4)}, 1, at), 1);
        enum error_code code = table_open(path, &table, &err);
        padding += code == ERR_NONE;
        if (code)
            assert_int_equal(code, ERR_DAMAGED);
        else
            assert_table(table, CELLS, "line_skipped case_merged");
        assert_int_equal(pwrite(file, &byte, 1, at), 1);
    }
    assert_true(padding < 32);
    while (size--) {
        assert_int_equal(ftruncate(file, size), 0);
        assert_int_equal(table_open(path, &table, &err), ERR_DAMAGED);
    }
    close(file);
    unlink(path);
}

static void a_refused_table_leaves_no_file(void **state)
{
    (void)state;
    char path[] = "/tmp/descentd-table-XXXXXX";
    struct bytes text = {0};
    struct error err;
    put_repeated(&text, "1,2\n", 200000);
    bytes_printf(&text, "1,2,3\n1,2\n");
    assert_null(store(path, text.data, &err));
    assert_error(&err, ERR_BAD_TABLE, 200001, "3 cells");
    assert_int_equal(access(path, F_OK), -1);
    bytes_free(&text);
}

static void a_fault_is_found_before_the_upload_ends(void **state)
{
    (void)state;
    struct bytes text = {0};
    put_repeated(&text, "123456789,123456789\n", 100000);
    bytes_printf(&text, "1\n");
    put_repeated(&text, "123456789,123456789\n", 400000);
    int file = memfd_create("upload", 0);
    assert_int_equal(write(file, text.data, text.size), text.size);
    struct reader *reader;
    struct table *table;
    struct error err;
    assert_int_equal(reader_create(&(struct read_request){0}, file, &reader, &err), ERR_NONE);
    assert_false(reader_has_work(reader, 100));
    assert_int_equal(reader_advance(reader, 100, false, INFINITY, NULL, &table, &err), ERR_NONE);
    assert_true(reader_has_work(reader, text.size));
    reader_advance(reader, text.size, false, INFINITY, NULL, &table, &err);
    assert_error(&err, ERR_BAD_TABLE, 100001, "1 cell ");
    reader_free(reader);
    close(file);
    bytes_free(&text);
}

static void assert_past_limit(const char *start, const char *repeated, size_t times,
                              const char *end, enum error_code code, uint64_t line)
{
    struct bytes text = {0};
    bytes_printf(&text, "%s", start);
    put_repeated(&text, repeated, times);
    bytes_printf(&text, "%s", end);
    assert_bytes_refused(text.data, text.size, code, line, "limit");
    bytes_free(&text);
}

static void input_past_a_limit_is_refused(void **state)
{
    (void)state;
    const char *stretch = "abcdefghijklmnopabcdefghijklmnop";
    assert_past_limit("", "1,", MAX_COLUMNS, "1\n", ERR_TOO_LARGE, 0);
    assert_past_limit("n,t\n1,a\n2,", stretch, MAX_CELL_BYTES / 32, "z\n", ERR_TOO_LARGE, 3);
    assert_past_limit("n,", stretch, MAX_NAME_BYTES / 32, "z\n1,2\n", ERR_TOO_LARGE, 0);
    assert_past_limit("", stretch, MAX_RECORD_BYTES / 32, "z\n1\n", ERR_TOO_LARGE, 0);
    assert_past_limit("n,t\n1,a\n2,\"", stretch, MAX_RECORD_BYTES / 32, "z\n", ERR_BAD_TABLE, 3);
    assert_past_limit("{\"b\": 1, \"a\": ", "[", 100000, "", ERR_TOO_LARGE, 1);
    assert_past_limit("[", "{\"a\":", 100000, "", ERR_TOO_LARGE, 1);
    struct bytes keys = {0};
    for (size_t i = 0; i <= MAX_COLUMNS; i++)
        bytes_printf(&keys, "{\"k%zu\": 1}\n", i);
    assert_bytes_refused(keys.data, keys.size, ERR_TOO_LARGE, 0, "LIBSVM");
    bytes_free(&keys);
}

static void input_at_the_limits_is_read(void **state)
{
    (void)state;
    struct bytes text = {0};
    for (size_t row = 0; row < 3; row++) {
        put_repeated(&text, row ? "1," : "a,", MAX_COLUMNS - 1);
        put_repeated(&text, "z", row == 2 ? MAX_CELL_BYTES : 1);
        bytes_printf(&text, "\n");
    }
    struct table *table = reading_run(&(struct reading){0}, text.data, text.size);
    assert_non_null(table);
    assert_int_equal(table_columns(table), MAX_COLUMNS);
    assert_string_equal(table_column(table, MAX_COLUMNS - 2)->name, "a_65534");
    assert_int_equal(strlen(table_level_name(table, MAX_COLUMNS - 1, 1)), MAX_CELL_BYTES);
    table_release(table);
    bytes_free(&text);
}

static void columns_are_found_whatever_their_case_unless_that_is_ambiguous(void **state)
{
    (void)state;
    const char *text = "Species,ab,AB\n1,2,4\n";
    struct table *table = reading_run(&(struct reading){0}, text, strlen(text));
    struct error err;
    size_t column;
    assert_int_equal(table_find_column(table, " SPECIES", "target", &column, &err), ERR_NONE);
    assert_int_equal(column, 0);
    assert_int_equal(table_find_column(table, "AB", "target", &column, &err), ERR_NONE);
    assert_int_equal(column, 2);
    assert_int_equal(table_find_column(table, "Ab", "target", &column, &err), ERR_UNKNOWN_COLUMN);
    table_find_column(table, "Speceis", "target", &column, &err);
    assert_error(&err, ERR_UNKNOWN_COLUMN, 0, "did you mean \"Species\"");
    assert_string_equal(err.field, "target");
    table_release(table);
}

static void a_table_can_be_made_from_arrays(void **state)
{
    (void)state;
    const struct array_column columns[] = {
        {"x", COLUMN_NUMBER, (double[]){1.5, NAN}, NULL},
        {"kind", COLUMN_CATEGORY, NULL, (const char *[]){NULL, "7"}},
        {"day", COLUMN_DATE, (double[]){86400, NAN}, NULL},
    };
    struct table *table;
    struct error err;
    assert_int_equal(table_from_arrays(columns, COUNT(columns), 2, &table, &err), ERR_NONE);
    assert_table(table, "x:n|kind:c|day:d / 1.5|~|1970-01-02 / ~|7|~", "");
}

/* 130 MiB of long names, in a few thousand rows. */
static struct bytes long_names(void)
{
    struct bytes text = {0};
    bytes_printf(&text, "name,kind\n");
    for (size_t row = 0; row < 2080; row++) {
        bytes_printf(&text, "n%zu", row);
        memset(bytes_extend(&text, 64 << 10), 'x', 64 << 10);
        bytes_printf(&text, ",%s\n", row % 2 ? "odd" : "even");
    }
    return text;
}

static void a_column_with_too_many_names_is_left_out_unless_it_is_asked_for(void **state)
{
    (void)state;
    struct bytes text = long_names();
    struct table *table = reading_run(&(struct reading){0}, text.data, text.size);
    assert_told(table, "types.name=category");
    assert_true(table_column(table, 0)->left_out && !table_column(table, 1)->left_out);
    assert_int_equal(table_column(table, 0)->missing, 2080);
    assert_int_equal(table_column(table, 1)->missing, 0);
    assert_true(table_bytes(table) < 1 << 20);
    table_release(table);
    table = reading_run(&(struct reading){.options = "types.name=category"}, text.data, text.size);
    assert_int_equal(table_column(table, 0)->n_levels, 2080);
    table_release(table);
    bytes_free(&text);
}

static void millions_of_numbers_after_a_start_of_words_are_kept(void **state)
{
    (void)state;
    struct bytes text = {0};
    bytes_printf(&text, "x\n");
    put_repeated(&text, "early\nsoon\n", 8000);
    for (size_t row = 0; row < 2100000; row++) {
        char *cell = bytes_extend(&text, 8);
        for (size_t i = 7, rest = 1000000 + row; i-- > 0; rest /= 10)
            cell[i] = (char)('0' + rest % 10);
        cell[7] = '\n';
    }
    struct table *table =
        reading_run(&(struct reading){.options = "header=true"}, text.data, text.size);
    assert_int_equal(table_column(table, 0)->type, COLUMN_NUMBER);
    assert_int_equal(table_column(table, 0)->missing, 16000);
    table_release(table);
    bytes_free(&text);
}

static void a_reading_that_is_told_to_stop_gives_no_table(void **state)
{
    (void)state;
    atomic_bool stop = false;
    const struct read_request request = {.stop = &stop};
    struct table *table;
    struct error err;
    assert_int_equal(table_read_memory(&request, "x\n1\n", 4, NULL, &table, &err), ERR_NONE);
    assert_table(table, "x:n / 1", "");
    stop = true;
    assert_int_equal(table_read_memory(&request, "x\n1\n", 4, NULL, &table, &err), ERR_UNAVAILABLE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stored_table_opens_as_it_was_read),
        cmocka_unit_test(a_changed_or_cut_table_file_is_never_misread),
        cmocka_unit_test(a_refused_table_leaves_no_file),
        cmocka_unit_test(a_fault_is_found_before_the_upload_ends),
        cmocka_unit_test(input_past_a_limit_is_refused),
        cmocka_unit_test(input_at_the_limits_is_read),
        cmocka_unit_test(columns_are_found_whatever_their_case_unless_that_is_ambiguous),
        cmocka_unit_test(a_table_can_be_made_from_arrays),
        cmocka_unit_test(a_column_with_too_many_names_is_left_out_unless_it_is_asked_for),
        cmocka_unit_test(millions_of_numbers_after_a_start_of_words_are_kept),
        cmocka_unit_test(a_reading_that_is_told_to_stop_gives_no_table),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
