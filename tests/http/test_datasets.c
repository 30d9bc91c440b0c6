#include "tests/support/client_steps.h"
#include "tests/support/packing.h"

#include <unistd.h>

static struct reply *post(const char *query, const char *table, long expect)
{
    return CALL(.path = format("/v1/datasets?%s", query), .expect = expect, .body = table);
}

static const json_t *rows_of(const json_t *dataset)
{
    return at(get("/v1/datasets/%s/rows", text_at(dataset, "id")), "data");
}

static struct reply *post_bytes(struct bytes *file, long expect)
{
    size_t size = file->size;
    return CALL(.path = "/v1/datasets", .expect = expect, .body = keep_text(file), .size = size);
}

static struct reply *post_gzip(const char *text, size_t bytes_cut, long expect)
{
    struct bytes file = {0};
    packers[0].pack(&file, text, strlen(text));
    file.size -= bytes_cut;
    return post_bytes(&file, expect);
}

static const char *counted_table(size_t rows)
{
    struct bytes table = {0};
    bytes_printf(&table, "n,kind\n");
    for (size_t row = 0; row < rows; row++)
        bytes_printf(&table, "%zu,k%zu\n", row, row % 7);
    return keep_text(&table);
}

static void an_upload_says_what_was_read(void **state)
{
    (void)state;
    const struct reply *reply =
        CALL(.path = "/v1/datasets", .expect = 201, .parts = LIST("data=@" PENGUINS));
    const json_t *dataset = reply->json;
    assert_json(dataset, "name", "'penguins.csv'");
    assert_json(dataset, "rows", "344");
    assert_json(dataset, "read_as.delimiter", "','");
    assert_json(dataset, "read_as.header", "true");
    assert_json(dataset, "columns.0",
                "{'name':'species','type':'category','missing':0,'distinct':3}");
    assert_contains(dump(at(dataset, "columns.5")), quoted("'missing':2,'min':2700,'max':6300"));
    assert_true(number_at(dataset, "bytes") > 15000);
    assert_same_json(get("%s", reply_header(reply, "Location")), dataset);
}

static void the_same_bytes_and_options_are_the_same_dataset(void **state)
{
    (void)state;
    const char *id = upload_penguins();
    const struct reply *again =
        CALL(.path = "/v1/datasets", .expect = 200, .parts = LIST("data=@" PENGUINS));
    assert_string_equal(text_at(again->json, "id"), id);
    const json_t *other = post("types.year=category", file_text(PENGUINS), 201)->json;
    again = CALL(.path = "/v1/datasets", .expect = 200,
                 .parts = LIST("data=@" PENGUINS, "types.year=category"));
    assert_same_json(again->json, other);
    assert_int_equal(size_at(get("/v1/datasets"), "data"), 2);
}

static void each_format_is_told_by_its_content(void **state)
{
    (void)state;
    const char *expected = "[[1.5,'a','2024-03-31'],[null,'b','2024-04-01']]";
    static const char *const files[][2] = {
        {"csv", "x,kind,day\n1.5,a,2024-03-31\nNA,b,2024-04-01\n"},
        {"csv", "\xef\xbb\xbfx;kind;day\r\n1,5;a;31/03/2024\r\n;b;01/04/2024\r\n"},
        {"json", "[{'x':1.5,'kind':'a','day':'2024-03-31'},{'kind':'b','day':'2024-04-01'}]"},
        {"jsonl", "{'x':1.5,'kind':'a','day':'2024-03-31'}\n{'day':'2024-04-01','kind':'b'}\n"},
    };
    for (size_t i = 0; i < COUNT(files); i++) {
        const json_t *dataset = post("", quoted("%s", files[i][1]), 201)->json;
        assert_string_equal(text_at(dataset, "read_as.format"), files[i][0]);
        assert_json(dataset, "columns.2.max", "'2024-04-01'");
        assert_json(rows_of(dataset), "", expected);
    }

    const json_t *sparse = post("", "1 2:0.5 9:1\n-1 3:2\n", 201)->json;
    assert_json(sparse, "sparse", "{'width':10,'entries':3}");
    assert_json(rows_of(sparse), "", "[[1,{'2':0.5,'9':1}],[-1,{'3':2}]]");
}

/* It is several of the spool's blocks long, and zip's index is at its end. */
static void a_compressed_table_reads_like_the_plain_one(void **state)
{
    (void)state;
    const char *table = counted_table(400000);
    const json_t *plain = post("", table, 201)->json;
    for (size_t i = 0; i < N_PACKERS; i++) {
        struct bytes file = {0};
        packers[i].pack(&file, table, strlen(table));
        const json_t *packed = post_bytes(&file, 201)->json;
        assert_string_equal(text_at(packed, "read_as.compression"), packers[i].name);
        assert_same_json(at(packed, "columns"), at(plain, "columns"));
        assert_json(get("/v1/datasets/%s/rows?offset=399999", text_at(packed, "id")), "data",
                    "[[399999,'k5']]");
    }
}

static void an_npy_array_is_read_in_either_order(void **state)
{
    (void)state;
    static const char *const orders[][2] = {{"False", "[[1.5,2],[3,4],[5,6]]"},
                                            {"True", "[[1.5,4],[2,5],[3,6]]"}};
    const double items[] = {1.5, 2, 3, 4, 5, 6};
    for (size_t i = 0; i < COUNT(orders); i++) {
        const char *header =
            format("{'descr': '<f8', 'fortran_order': %s, 'shape': (3, 2), }\n", orders[i][0]);
        struct bytes file = {0};
        bytes_printf(&file, "\x93NUMPY\1%c%c%c%s", 0, (int)strlen(header), 0, header);
        bytes_put(&file, items, sizeof items);
        const json_t *dataset = post_bytes(&file, 201)->json;
        assert_json(dataset, "read_as.format", "'npy'");
        assert_json(dataset, "columns.1.name", "'column_2'");
        assert_json(rows_of(dataset), "", orders[i][1]);
    }
}

static void a_form_as_dotnet_writes_it_is_read(void **state)
{
    (void)state;
    const json_t *dataset =
        CALL(.path = "/v1/datasets", .expect = 201,
             .headers = LIST("Content-Type: multipart/form-data; boundary=\"e-1\"; charset=utf-8"),
             .body = "--e-1\r\nContent-Type: text/plain; charset=utf-8\r\n"
                     "Content-Disposition: form-data; name=types.a\r\n\r\ncategory\r\n"
                     "--e-1\r\nContent-Disposition: form-data; name=data; filename=t.csv; "
                     "filename*=utf-8''t.csv\r\n\r\na,b\n1,2\n\r\n--e-1--\r\n")
            ->json;
    assert_json(dataset, "name", "'t.csv'");
    assert_json(rows_of(dataset), "", "[['1',2]]");
}

static void a_name_that_is_asked_for_is_never_ignored(void **state)
{
    (void)state;
    upload_penguins();
    const json_t *named = post("name=birds", file_text(PENGUINS), 201)->json;
    assert_json(named, "name", "'birds'");
    assert_same_json(post("name=birds", file_text(PENGUINS), 200)->json, named);
}

static void a_large_upload_arrives_whole_and_its_rows_come_in_pages(void **state)
{
    (void)state;
    const char *id =
        text_at(CALL(.path = "/v1/datasets", .expect = 201, .body = counted_table(700000),
                     .headers = LIST("Transfer-Encoding: chunked"))
                    ->json,
                "id");
    assert_int_equal(size_at(get("/v1/datasets/%s/rows", id), "data"), 100);
    assert_json(get("/v1/datasets/%s/rows?offset=350001&limit=1", id), "data", "[[350001,'k1']]");
    assert_json(get("/v1/datasets/%s/rows?offset=699999", id), "data", "[[699999,'k6']]");
    assert_json(get("/v1/datasets/%s/rows?offset=700000", id), "data", "[]");
    assert_problem(CALL(.path = format("/v1/datasets/%s/rows?limit=10001", id), .expect = 422),
                   "out_of_range", "limit", "10000");
}

static void from_reads_the_same_source_with_other_options(void **state)
{
    (void)state;
    const json_t *first = post("name=codes", "zip,y\n01234,1\n99501,2\n", 201)->json;
    const char *id = text_at(first, "id");
    const json_t *second = post(format("from=%s&types.zip=category", id), "", 201)->json;
    assert_json(second, "name", "'codes'");
    assert_json(first, "options", "{}");
    assert_json(second, "options", "{'types.zip':'category'}");
    assert_same_json(get("/v1/datasets/%s", id), first);
    post(format("from=%s&name=codes", id), "", 200);
    assert_same_json(CALL(.path = format("/v1/datasets?from=%s", id), .expect = 200,
                          .parts = LIST("types.zip=category"))
                         ->json,
                     second);

    CALL(.path = format("/v1/datasets/%s", id), .expect = 204, .method = "DELETE");
    assert_json(rows_of(second), "", "[['01234',1],['99501',2]]");
    post(format("from=%s", id), "", 404);
    assert_json(post(format("from=%s&header=false", text_at(second, "id")), "", 201)->json, "rows",
                "3");
}

static void a_bad_file_names_the_cause_and_leaves_nothing_behind(void **state)
{
    (void)state;
    daemon_start(LIST("--max-upload", "100K"));
    size_t files = daemon_files();
    assert_json(post("", "a,b\n1,2\n3,4\n5,6,7\n8,9\n1,2\n", 422)->json, "line", "4");
    const struct reply *latin = post("", "a,b\n1,x\n2,caf\xe9\n", 422);
    assert_json(latin->json, "line", "3");
    assert_contains(text_at(latin->json, "detail"), "encoding");
    assert_contains(post("", "", 422)->text, "empty");
    assert_contains(post("", "a,b1,23,4", 422)->text, "--data-binary");
    assert_problem(post("nme=a", "a\n1\n", 422), "unknown_field", "nme", "\"name\"");
    assert_problem(post("delimeter=tab", "a\n1\n", 422), "unknown_field", "delimeter", "delimiter");
    assert_problem(post("types.c=date", "a,b\n1,2\n", 422), "unknown_column", NULL, "\"c\"");
    assert_contains(
        CALL(.path = "/v1/datasets", .expect = 422, .parts = LIST("file=@" PENGUINS))->text,
        "data");
    assert_problem(CALL(.path = "/v1/datasets", .expect = 422, .parts = LIST("data=" PENGUINS)),
                   "bad_table", "data", "@");
    assert_problem(CALL(.path = "/v1/train", .expect = 400, .body = "a,b\n1,2\n"), "unreadable",
                   NULL, "-F data=@");
    assert_contains(post_gzip(counted_table(1000), 5, 422)->text, "gzip");
    post("", counted_table(20000), 413);
    post_gzip(format("a\n%0*d\n", 1 << 20, 0), 0, 413);
    CALL(.path = "/v1/datasets", .expect = 400,
         .headers = LIST("Content-Type: multipart/form-data; boundary=edge"),
         .body = "--edge\r\nContent-Disposition: form-data; name=\"data\"\r\n\r\na,b\n1,2\n3,");
    assert_json(get("/v1/datasets"), "data", "[]");
    daemon_stop();
    assert_int_equal(daemon_files(), files);
}

static void an_upload_that_is_cut_off_leaves_nothing_and_can_be_sent_again(void **state)
{
    (void)state;
    enum { NAP_MICROSECONDS = 1000 };
    const char *table = counted_table(300000);
    size_t files = daemon_files();
    int connection = daemon_post("/v1/datasets", table, strlen(table) + 1000);
    while (daemon_files() == files)
        usleep(NAP_MICROSECONDS);
    close(connection);
    while (daemon_files() > files)
        usleep(NAP_MICROSECONDS);
    assert_string_equal(page_ids(get("/v1/datasets")), "");
    assert_json(post("", table, 201)->json, "rows", "300000");
}

static void another_encoding_is_read_when_it_is_named(void **state)
{
    (void)state;
    const json_t *dataset = post("encoding=windows-1252", "a,b\n1,x\n2,caf\xe9\n", 201)->json;
    assert_json(rows_of(dataset), "1.1", "'café'");
}

static void a_name_stays_text(void **state)
{
    (void)state;
    const json_t *dataset = post("name=a%22%0D%0A%1B%5B2J", "a,b\n1,2\n", 201)->json;
    assert_string_equal(text_at(dataset, "name"), "a\"\r\n\x1b[2J");
    CALL(.path = "/v1/datasets/%1B%5B2J%0A%FF", .expect = 404);
    daemon_stop();
    assert_null(strpbrk(daemon_log(), "\x1b\r"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DAEMON_TEST(an_upload_says_what_was_read),
        DAEMON_TEST(the_same_bytes_and_options_are_the_same_dataset),
        DAEMON_TEST(each_format_is_told_by_its_content),
        DAEMON_TEST(a_compressed_table_reads_like_the_plain_one),
        DAEMON_TEST(an_npy_array_is_read_in_either_order),
        DAEMON_TEST(a_form_as_dotnet_writes_it_is_read),
        DAEMON_TEST(a_name_that_is_asked_for_is_never_ignored),
        DAEMON_TEST(a_large_upload_arrives_whole_and_its_rows_come_in_pages),
        DAEMON_TEST(from_reads_the_same_source_with_other_options),
        FLAGS_TEST(a_bad_file_names_the_cause_and_leaves_nothing_behind),
        DAEMON_TEST(an_upload_that_is_cut_off_leaves_nothing_and_can_be_sent_again),
        DAEMON_TEST(another_encoding_is_read_when_it_is_named),
        DAEMON_TEST(a_name_stays_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
