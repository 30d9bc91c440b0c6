#include "server/http/multipart.h"
#include "tests/support/expect.h"

#define TYPE "multipart/form-data; boundary=edge"
#define PART(parameters) "--edge\r\nContent-Disposition: form-data; " parameters "\r\n\r\n"
#define END "--edge--\r\n"

static enum error_code note_part(void *parts, const char *name, const char *file_name,
                                 struct error *err)
{
    (void)err;
    bytes_printf(parts, "<%s|%s>", name, file_name);
    return ERR_NONE;
}

static enum error_code note_bytes(void *parts, const char *data, size_t size, struct error *err)
{
    (void)err;
    bytes_put(parts, data, size);
    return ERR_NONE;
}

/* The parts as "<name|file name>content", or the refusal. */
static const char *split(const char *type, const char *body, size_t piece)
{
    struct bytes parts = {0};
    struct multipart multipart;
    struct error err;
    enum error_code code = multipart_open(
        &multipart, type, (struct part_handler){note_part, note_bytes, &parts}, &err);
    for (size_t at = 0, size = strlen(body); !code && at < size; at += piece)
        code = multipart_append(&multipart, body + at, size_min(piece, size - at), &err);
    if (!code)
        code = multipart_end(&multipart, &err);
    multipart_free(&multipart);
    const char *text = keep_text(&parts);
    return code ? format("%s", err.message) : text;
}

/* However the network cuts the body up. */
static void assert_parts(const char *type, const char *body, const char *expected)
{
    for (size_t piece = 1; piece <= strlen(body); piece++)
        assert_string_equal(split(type, body, piece), expected);
}

static void content_arrives_exactly_even_where_it_looks_like_a_boundary(void **state)
{
    (void)state;
    assert_parts(TYPE, PART("name=\"a\"") "1\r\n--edg\r\n\r\n--\n--edge\r\n\r\n" END,
                 "<a|>1\r\n--edg\r\n\r\n--\n--edge\r\n");
}

static void empty_and_repeated_parts_each_count(void **state)
{
    (void)state;
    assert_parts(TYPE, PART("name=\"a\"") "\r\n" PART("name=\"a\"") "2\r\n" END, "<a|><a|>2");
    assert_parts(TYPE, END, "");
}

static void text_around_the_parts_is_passed_over(void **state)
{
    (void)state;
    assert_parts(TYPE,
                 "before\r\n--edge \t\r\ncontent-disposition:form-data;NAME=a\r\n\r\n1\r\n" END
                 "after\r\n--edge\r\n",
                 "<a|>1");
}

static void the_boundary_may_be_quoted_and_stand_anywhere(void **state)
{
    (void)state;
    static const char *const types[] = {
        "multipart/form-data; boundary=\"edge\"",
        "multipart/form-data; boundary=edge; charset=utf-8",
        "Multipart/Form-Data;note=\"; boundary=other\";flag; Boundary = edge ;",
    };
    for (size_t i = 0; i < COUNT(types); i++)
        assert_parts(types[i], PART("name=a") "1\r\n--edge--", "<a|>1");
}

static void names_are_read_as_each_client_writes_them(void **state)
{
    (void)state;
    /* .NET */
    assert_parts(TYPE,
                 PART("name=data; filename=\"=?utf-8?B?w6krLmNzdg==?=\"; "
                      "filename*=utf-8''%C3%A9+.csv") "1\r\n" END,
                 "<data|é+.csv>1");
    /* Browsers and curl */
    assert_parts(TYPE, PART("filename=\"a%22b%0A;c\\d 5%25\"; name=\"data\"") "1\r\n" END,
                 "<data|a\"b\n;c\\d 5%25>1");
    /* Go */
    assert_parts(TYPE, PART("name=\"types.a\\\"b\\\\\"") "1\r\n" END, "<types.a\"b\\|>1");
}

static void a_broken_body_is_refused_with_its_cause(void **state)
{
    (void)state;
    assert_contains(split("multipart/form-data", END, 1), "no boundary");
    assert_contains(split(TYPE, "a,b\r\n1,2\r\n", 1), "not in it");
    assert_contains(split(TYPE, PART("name=a") "1\r\n--edge", 1), "final boundary");
    assert_contains(split(TYPE, PART("filename=\"a") "1\r\n" END, 1), "with a name");
    assert_contains(split(TYPE, "--edge\r\n\r\n1\r\n" END, 1), "with a name");
    assert_contains(split(TYPE, "--edges\r\n", 1), "follows a boundary");
    assert_contains(split(TYPE, format("--edge\r\nA: %020000d", 0), 1000), "too long");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(content_arrives_exactly_even_where_it_looks_like_a_boundary),
        cmocka_unit_test(empty_and_repeated_parts_each_count),
        cmocka_unit_test(text_around_the_parts_is_passed_over),
        cmocka_unit_test(the_boundary_may_be_quoted_and_stand_anywhere),
        cmocka_unit_test(names_are_read_as_each_client_writes_them),
        cmocka_unit_test(a_broken_body_is_refused_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
