/* Short ways to build and to read text and JSON. What they return lasts until the program ends. */
#ifndef TESTS_SUPPORT_EXPECT_H
#define TESTS_SUPPORT_EXPECT_H

#include "api/json.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* A list of strings that ends with NULL. */
#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* These take their argument and give it back. */
void *keep(void *memory);
json_t *keep_json(json_t *json);
/* Takes the buffer and terminates its text. */
char *keep_text(struct bytes *text);

char *format(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
/* As format, and then each ' becomes ", which spares JSON its backslashes. */
char *quoted(const char *pattern, ...) __attribute__((format(printf, 1, 2)));
char *file_text(const char *path);
size_t occurrences(const char *text, const char *part);

json_t *parse(const char *text);
char *dump(const json_t *json);

/* By a path such as "columns.0.name". The test fails if it is not there, or has another type. */
const json_t *at(const json_t *json, const char *path);
const char *text_at(const json_t *json, const char *path);
double number_at(const json_t *json, const char *path);
size_t size_at(const json_t *json, const char *path);

/* `expected` is written with ' for ", and with no spaces. */
#define assert_json(json, path, expected) \
    assert_string_equal(dump(at(json, path)), quoted("%s", expected))
#define assert_same_json(a, b) assert_string_equal(dump(a), dump(b))
#define assert_contains(text, part) assert_contains_at(text, part, __FILE__, __LINE__)

void assert_contains_at(const char *text, const char *part, const char *file, int line);

#endif
