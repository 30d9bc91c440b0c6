/* Delimited text: its dialect, its header, and what stands around the table. */
#include "tests/support/reading.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define CLEAN "x:n|kind:c|y:n / 1.5|red|10 / 2|green|20 / 3|red|30"
#define ROWS "1.5,red,10\n2,green,20\n3,red,30\n"
#define UNNAMED "column_1:n|column_2:c|column_3:n / 1.5|red|10 / 2|green|20 / 3|red|30"

static void every_delimiter_and_line_end_gives_the_same_table(void **state)
{
    (void)state;
    const char *const spellings[] = {
        "x,kind,y\n" ROWS, /* NOLINT(bugprone-suspicious-missing-comma): joined on purpose */
        "x,kind,y\r\n1.5,red,10\r\n2,green,20\r\n3,red,30",
        "x,kind,y\r1.5,red,10\r2,green,20\r3,red,30\r",
        "\xef\xbb\xbfx,kind,y\r\n1.5,red,10\n2,green,20\r3,red,30\n\n\n",
        "x;kind;y\n1,5;red;10\n2;green;20\n3;red;30\n",
        "x\tkind\ty\n1.5\tred\t10\n2\tgreen\t20\n3\tred\t30\n",
        "x|kind|y\n1.5|red|10\n2|green|20\n3|red|30\n",
        "    x  kind   y\n  1.5  red   10 \n    2  green 20\n    3\tred   30\n",
        "# x kind y\n1.5 red 10\n2 green 20\n3 red 30\n",
        "x kind y\n1,5 red 10\n2 green 20\n3 red 30\n",
        "x , kind , y\n1.5 , red , 10\n2 , green , 20\n3 , \"red\" , 30\n",
        "\"x\",\"kind\",\"y\"\n\"1,5\",\"red\",\"10\"\n\"2\",\"green\",\"20\"\n\"3\",\"red\","
        "\"30\"\n",
        "'x','kind','y'\n1.5,'red',10\n2,'green',20\n3,'red',30\n",
        "x,kind,y,\n1.5,red,10,\n2,green,20,\n3,red,30,\n,,,\n,,,\n",
        "x,kind,y\n1.5,red,10,\n2,green,20,\n3,red,30,\n",
        "x,kind,y,\n" ROWS,
        "x\tkind\ty\n1.5\t\tred\t10\n2\tgreen\t20\n3\tred\t30\n",
        ",,,\n,x,kind,y\n,1.5,red,10\n,2,green,20\n,3,red,30\n",
    };
    for (size_t i = 0; i < COUNT(spellings); i++)
        assert_reads(spellings[i], NULL, CLEAN, "");
}

static void a_delimiter_inside_cells_does_not_win(void **state)
{
    (void)state;
    assert_reads("a;b\n1,5;2\n", NULL, "a:n|b:n / 1.5|2", "");
    assert_reads("1,5;2,5\n3,5;4,5\n", NULL, "column_1:n|column_2:n / 1.5|2.5 / 3.5|4.5",
                 "no_header");
    assert_reads("18.0   8\t\"ford torino\"\n15.5   6\t\"amc rebel\"\n", NULL,
                 "column_1:n|column_2:n|column_3:c / 18|8|ford torino / 15.5|6|amc rebel",
                 "no_header");
    assert_reads("n,tags\n1,a|b\n2,c|d\n", NULL, "n:n|tags:c / 1|a|b / 2|c|d", "");
    assert_reads("n\tplace\n1\tRome, Italy\n2\tOslo, Norway\n", NULL,
                 "n:n|place:c / 1|Rome, Italy / 2|Oslo, Norway", "");
}

static void one_column_is_not_split(void **state)
{
    (void)state;
    assert_reads("x\n1,5\n2,25\n3,5\n", NULL, "x:n / 1.5 / 2.25 / 3.5", "");
    assert_reads("day\n31 Mar 2024\n1 Apr 2024\n", NULL, "day:d / 2024-03-31 / 2024-04-01", "");
    assert_reads("city\nNew York\nSan Jose\nLe Mans\n", NULL,
                 "city:c / New York / San Jose / Le Mans", "header_assumed");
    assert_reads("x\n1\n\"\"\n3\n\"\"\n", NULL, "x:n / 1 / ~ / 3 / ~", "");
}

static void quotes_hold_delimiters_line_breaks_and_quotes(void **state)
{
    (void)state;
    assert_reads("n,t\n1,\"a,b\"\n2,\"two\r\nlines\"\n3,\"say \"\"hi\"\"\"\n", NULL,
                 "n:n|t:c / 1|a,b / 2|two\r\nlines / 3|say \"hi\"", "");
    assert_reads("n,t\n1,\"say \\\"hi\\\", Joe\"\n2,\"x\"\n", NULL,
                 "n:n|t:c / 1|say \"hi\", Joe / 2|x", "");
    assert_reads("n,t\n1,5\" pipe\n2,\"Big\" Joe\n3,\"C:\\\"\n", NULL,
                 "n:n|t:c / 1|5\" pipe / 2|\"Big\" Joe / 3|C:\\", "");
    assert_reads("n,t\n1,'s-Hertogenbosch\n2,L'Aquila\n", NULL,
                 "n:n|t:c / 1|'s-Hertogenbosch / 2|L'Aquila", "");
    assert_reads("n,t\n1,a\n2,\"b\nSource: not a note\"\n", NULL,
                 "n:n|t:c / 1|a / 2|b\nSource: not a note", "");
}

static void lines_around_the_table_are_skipped_with_a_notice_each(void **state)
{
    (void)state;
    const char *const one_line[] = {
        "Survey\n\nx,kind,y\n" ROWS,
        "Survey of 2024,,\n,,\nx,kind,y\n" ROWS,
        "Survey, spring of 2024, final, revised\nx,kind,y\n" ROWS,
        "Year,2024\nx,kind,y\n" ROWS,
        "# made by a script\nx,kind,y\n" ROWS,
        "sep=,\nx,kind,y\n" ROWS,
        "inputs,,outputs\nx,kind,y\n" ROWS,
        "x,kind,y\nmm,,kg\n" ROWS,
        "x,kind,y\n-----,----,---\n" ROWS,
        "| x | kind | y |\n|--:|:-:|--:|\n| 1.5 | red | 10 |\n| 2 | green | 20 |\n| 3 | red | 30 "
        "|\n",
        "  x  | kind  | y\n-----+-------+---\n 1.5 | red   | 10\n   2 | green | 20\n   3 | red   | "
        "30\n",
        "x,kind,y\n-,,(%)\n" ROWS,
        "x,kind,y\n-,,-\n" ROWS,
        "x,kind,y\n" ROWS "Source: our own counts\n",
        "x,kind,y\n" ROWS "\nPrinted on Monday,,\n",
        "x,kind,y\n" ROWS "\"A note\nof two lines\"\n",
        "x,kind,y\n" ROWS "Total,,60\n",
        "x,kind,y\n" ROWS "Average,,20\n",
        "x,kind,y\n1.5,red,10\n# checked\n2,green,20\n3,red,30\n",
        "x,kind,y\n1.5,red,10\nx,kind,y\n2,green,20\n3,red,30\n",
    };
    for (size_t i = 0; i < COUNT(one_line); i++)
        assert_reads(one_line[i], NULL, CLEAN, "line_skipped");
    assert_reads("Title\nBy us\nx,kind,y\n" ROWS "End\n", NULL, CLEAN,
                 "line_skipped line_skipped line_skipped");
    assert_reads("x,kind,y\n\n1.5,red,10\n,,\n  \n2,green,20\n3,red,30\n", NULL, CLEAN,
                 "empty_rows");
}

static void notices_and_read_as_name_the_lines(void **state)
{
    (void)state;
    const char *text = "Title\r\n\r\nx;kind;y\r\n1,5;red;10\r\n\r\n2;green;20\r\nSource: us\r\n";
    struct table *table = reading_run(&(struct reading){0}, text, strlen(text));
    assert_told(table, "line 1, above the table");
    assert_told(table, "line 5 is an empty row");
    assert_told(table, "line 7, under the table");
    const struct read_as *read_as = table_read_as(table);
    assert_int_equal(read_as->format, TABLE_CSV);
    assert_string_equal(read_as->delimiter, ";");
    assert_string_equal(read_as->decimal, ",");
    assert_true(read_as->header);
    assert_int_equal(read_as->skip, 2);
    table_release(table);
}

static void a_header_that_could_be_a_row_gets_a_notice(void **state)
{
    (void)state;
    assert_reads("ann,lost,7\nbob,2,3\ncy,3,4\n", NULL, "ann:c|lost:n|7:n / bob|2|3 / cy|3|4",
                 "header_assumed");
}

static void rows_that_look_odd_are_still_rows(void **state)
{
    (void)state;
    assert_reads("kind,y\nred,1\ngreen,2\nblue,\n", NULL, "kind:c|y:n / red|1 / green|2 / blue|~",
                 "");
    assert_reads("sex,n\nMen,1\nTotal,2\nMen,3\nTotal,4\n", NULL,
                 "sex:c|n:n / Men|1 / Total|2 / Men|3 / Total|4", "");
    assert_reads("colour,n\n#fff,1\n#000,2\n", NULL, "colour:c|n:n / #fff|1 / #000|2", "");
    assert_reads("kind,y\nred,lost\nred,1\ngreen,2\nblue,3\n", NULL,
                 "kind:c|y:n / red|~ / red|1 / green|2 / blue|3", "unreadable_cells");
    assert_reads("k,y\n'Tis,1\nours,2\nSmiths',3\n", NULL, "k:c|y:n / 'Tis|1 / ours|2 / Smiths'|3",
                 "");
    assert_reads("k,y\ngood,1\naverage,2\n", NULL, "k:c|y:n / good|1 / average|2", "");
    assert_reads("x,y\n-,-\n1,2\n-,4\n", NULL, "x:n|y:n / ~|~ / 1|2 / ~|4", "");
    assert_reads("town,x,y\nNew York City,1,2\nRome,3,4\nSalt Lake City,,\n", NULL,
                 "town:c|x:n|y:n / New York City|1|2 / Rome|3|4 / Salt Lake City|~|~", "");
    assert_reads("k,x,y\na,lost,lost\nb,1,2\nc,3,4\nd,5,6\n", NULL,
                 "k:c|x:n|y:n / a|~|~ / b|1|2 / c|3|4 / d|5|6",
                 "unreadable_cells unreadable_cells");
    assert_reads("k,x,y\na,lost,late\na,1,2\nc,3,4\nd,5,6\n", NULL,
                 "k:c|x:n|y:n / a|~|~ / a|1|2 / c|3|4 / d|5|6",
                 "unreadable_cells unreadable_cells");
    assert_reads("x,y\nNA,NA\n1,2\n", NULL, "x:n|y:n / ~|~ / 1|2", "");
}

static void columns_without_names_are_numbered(void **state)
{
    (void)state;
    assert_reads(ROWS, NULL, UNNAMED, "no_header");
    assert_reads("Our survey\n" ROWS, NULL, UNNAMED, "line_skipped no_header");
    assert_reads("1.5,red,10,\n2,green,20,\n3,red,30,\n", NULL, UNNAMED, "no_header");
    assert_reads("p,x\ne,x\np,b\ne,b\n", NULL, "column_1:c|column_2:c / p|x / e|x / p|b / e|b",
                 "no_header");
    assert_reads(",x\n0,5\n1,6\n", NULL, "column_1:n|x:n / 0|5 / 1|6", "column_unnamed");
    assert_reads("\"x\" \"y\"\n\"1\" 5 6\n\"2\" 7 8\n\"3\" 9 1\n", NULL,
                 "column_1:n|x:n|y:n / 1|5|6 / 2|7|8 / 3|9|1", "column_unnamed");
}

static void repeated_names_get_a_suffix_that_is_free(void **state)
{
    (void)state;
    assert_reads("a,a,a_1,a\n1,2,3,5\n", NULL, "a:n|a_2:n|a_1:n|a_3:n / 1|2|3|5",
                 "column_renamed column_renamed");
}

static void numbers_can_be_names(void **state)
{
    (void)state;
    assert_reads("0,1,2\n0.5,3,1\n0.25,9,4\n", NULL, "0:n|1:n|2:n / 0.5|3|1 / 0.25|9|4", "");
    assert_reads("land,2022,2023\nPeru,5,3\nChad,7,9\n", NULL,
                 "land:c|2022:n|2023:n / Peru|5|3 / Chad|7|9", "");
    assert_reads("id,2010,2015,2024\n7,5,3,1\n8,7,9,2\n", NULL,
                 "id:n|2010:n|2015:n|2024:n / 7|5|3|1 / 8|7|9|2", "");
    assert_reads("land,1/22/20,1/23/20\nPeru,5,3\n", NULL, "land:c|1/22/20:n|1/23/20:n / Peru|5|3",
                 "");
    assert_reads("0,1\n1,0\n", NULL, "column_1:n|column_2:n / 0|1 / 1|0", "no_header");
}

static void options_override_each_guess(void **state)
{
    (void)state;
    assert_reads("7,8\n1,2\n", "header=true", "7:n|8:n / 1|2", "");
    assert_reads("a,b\nc,d\n", "header=false", "column_1:c|column_2:c / a|b / c|d", "");
    assert_reads("p,q,r\ns,t,u\nx,kind,y\n" ROWS, "skip=2", CLEAN, "");
    assert_reads("a:b\n1:2\n", "delimiter=:", "a:n|b:n / 1|2", "");
    assert_reads("a,b\n1,2\n", "types.B=category", "a:n|b:c / 1|2", "");
    assert_reads("caf\xe9,b\n1,2\n", "encoding=windows-1252", "caf\u00e9:n|b:n / 1|2", "");
    static const char wide[] = "\xff\xfex\0,\0y\0\n\0"
                               "1\0,\0"
                               "2\0\n\0";
    struct reading reading = {.options = "encoding=utf-16", .largest_piece = 1};
    assert_table(reading_run(&reading, wide, sizeof wide - 1), "x:n|y:n / 1|2", "");
}

static void a_row_of_the_wrong_width_is_refused_with_its_line(void **state)
{
    (void)state;
    assert_refused("x,kind,y\n" ROWS "4,red\n" ROWS, ERR_BAD_TABLE, 5,
                   "2 cells where the table has 3");
    assert_refused("x,kind,y\n4,red,5,6\n" ROWS, ERR_BAD_TABLE, 2, "4 cells");
    assert_refused("x,kind,y\n" ROWS "4,dark,red,\n" ROWS, ERR_BAD_TABLE, 5, "4 cells");
    assert_refused("x,kind,y\n" ROWS "4,re", ERR_BAD_TABLE, 5, "2 cells");
    assert_refused("x,kind,y\n" ROWS "A note\n" ROWS, ERR_BAD_TABLE, 5, "1 cell ");
    assert_refused("x,kind,y\n1,2\n3,4\n", ERR_BAD_TABLE, 2, "2 cells");
    assert_refused("x,y\n1,5,2\n2,5,3\n7,5,4\n", ERR_BAD_TABLE, 2, "3 cells");
    assert_refused("4,red\n" ROWS, ERR_BAD_TABLE, 1, "2 cells");
    assert_refused("n,t\n1,\"a\nb\"\n2\n3,c\n", ERR_BAD_TABLE, 4, "1 cell ");
}

static void a_quote_that_is_never_closed_is_refused_with_its_line(void **state)
{
    (void)state;
    assert_refused("x,kind,y\n" ROWS "4,\"red,5\n" ROWS, ERR_BAD_TABLE, 5, "never closed");
    assert_refused("x,kind,y\n4,\"red,5\n6,\"red\",7\n" ROWS, ERR_BAD_TABLE, 2, "never closed");
    assert_refused("x,\"kind,y\n" ROWS, ERR_BAD_TABLE, 1, "never closed");
}

static void text_that_is_not_utf8_is_refused_with_the_option(void **state)
{
    (void)state;
    assert_refused("x,kind,y\n" ROWS "4,caf\xe9,5\n", ERR_BAD_TABLE, 5, "encoding=");
    assert_bytes_refused("x\0,\0y\0\n\0", 8, ERR_BAD_TABLE, 1, "encoding=utf-16");
    struct reading reading = {.options = "encoding=windows-1252"};
    assert_null(reading_run(&reading, "a,b\n1,\x81\n", 8));
    assert_error(&reading.err, ERR_BAD_TABLE, 2, "not valid windows-1252");
}

static void a_file_without_rows_says_so(void **state)
{
    (void)state;
    assert_refused("", ERR_BAD_TABLE, 0, "empty");
    assert_refused("\xef\xbb\xbf \n", ERR_BAD_TABLE, 0, "empty");
    assert_refused("a,b\n", ERR_BAD_TABLE, 0, "a header and no rows");
    assert_refused(",,\n,,\n", ERR_BAD_TABLE, 0, "no rows");
    assert_refused("sep=;\n", ERR_BAD_TABLE, 0, "no rows");
    assert_refused("a,b1,23,4", ERR_BAD_TABLE, 0, "--data-binary");
}

static void a_first_line_that_counts_the_rows_and_columns_is_skipped(void **state)
{
    (void)state;
    const char *clean = "column_1:n|column_2:n|column_3:n / 1.5|2|0 / 2.5|1|1 / 4|7|1";
    static const char *const firsts[] = {"3,2", "3,3", "3,2,cat", "3,2,cat,dog"};
    for (size_t i = 0; i < COUNT(firsts); i++) {
        char text[64];
        text_format(text, sizeof text, "%s\n1.5,2,0\n2.5,1,1\n4,7,1\n", firsts[i]);
        assert_reads(text, NULL, clean, "line_skipped no_header");
    }
    assert_reads("2,2,a\n1,5,b\n4,7,a\n", NULL,
                 "column_1:n|column_2:n|column_3:c / 2|2|a / 1|5|b / 4|7|a", "no_header");
    assert_refused("9,2\n1.5,2,0\n2.5,1,1\n4,7,1\n", ERR_BAD_TABLE, 1, "2 cells");
}

static void a_remark_above_the_rows_is_no_header_unless_it_names_each_column(void **state)
{
    (void)state;
    const char *clean = "column_1:n|column_2:n / 1.5|2 / 2.5|1 / 4|7";
    assert_reads("# Readings of the north gauge\n1.5 2\n2.5 1\n4 7\n", NULL, clean,
                 "line_skipped no_header");
    assert_reads("#run 3, gauge 2, north, raw\n1.5,2\n2.5,1\n4,7\n", NULL, clean,
                 "line_skipped no_header");
    assert_reads("# Readings of the north gauge\n# t h\n1.5 2\n2.5 1\n", NULL,
                 "t:n|h:n / 1.5|2 / 2.5|1", "line_skipped");
}

static void rows_may_leave_out_their_last_cells_only_with_pad(void **state)
{
    (void)state;
    const char *text = "a,b,c\n1,2\n3,4,5\n6\n7,8\n";
    assert_refused(text, ERR_BAD_TABLE, 2, "pad=true");
    assert_reads(text, "pad=true", "a:n|b:n|c:n / 1|2|~ / 3|4|5 / 6|~|~ / 7|8|~", "");
    assert_reads("1,2\n3,4,5\n7,8\n", "pad=true",
                 "column_1:n|column_2:n|column_3:n / 1|2|~ / 3|4|5 / 7|8|~", "no_header");
    struct reading reading = {.options = "pad=true"};
    assert_null(reading_run(&reading, "a,b\n1,2\n3,4,5\n6,7\n", 18));
    assert_error(&reading.err, ERR_BAD_TABLE, 3, "3 cells");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_delimiter_and_line_end_gives_the_same_table),
        cmocka_unit_test(a_delimiter_inside_cells_does_not_win),
        cmocka_unit_test(one_column_is_not_split),
        cmocka_unit_test(quotes_hold_delimiters_line_breaks_and_quotes),
        cmocka_unit_test(lines_around_the_table_are_skipped_with_a_notice_each),
        cmocka_unit_test(notices_and_read_as_name_the_lines),
        cmocka_unit_test(a_header_that_could_be_a_row_gets_a_notice),
        cmocka_unit_test(rows_that_look_odd_are_still_rows),
        cmocka_unit_test(columns_without_names_are_numbered),
        cmocka_unit_test(repeated_names_get_a_suffix_that_is_free),
        cmocka_unit_test(numbers_can_be_names),
        cmocka_unit_test(options_override_each_guess),
        cmocka_unit_test(a_row_of_the_wrong_width_is_refused_with_its_line),
        cmocka_unit_test(a_quote_that_is_never_closed_is_refused_with_its_line),
        cmocka_unit_test(text_that_is_not_utf8_is_refused_with_the_option),
        cmocka_unit_test(a_file_without_rows_says_so),
        cmocka_unit_test(a_first_line_that_counts_the_rows_and_columns_is_skipped),
        cmocka_unit_test(a_remark_above_the_rows_is_no_header_unless_it_names_each_column),
        cmocka_unit_test(rows_may_leave_out_their_last_cells_only_with_pad),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
