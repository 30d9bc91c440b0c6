/*
 * JSON documents. Every function in api/ that returns a json_t gives a new reference, or NULL when
 * memory ran out.
 */
#ifndef DESCENT_API_JSON_H
#define DESCENT_API_JSON_H

#include "core/descent.h"

#include <jansson.h>

/* Once, before the first thread. */
void json_configure(void);

/* An object or an array. Bad syntax or a repeated key is ERR_UNREADABLE, with the line. */
enum error_code json_read(const void *data, size_t size, json_t **json, struct error *err);

/* On one line, with no line break. Use it in place of json_dumps, which pads 0.1 to 17 digits. */
void json_write(struct bytes *out, const json_t *json);

/* JSON null if `value` is not finite. */
json_t *json_finite(double value);
/* RFC 3339 in UTC, to the millisecond. JSON null for 0. */
json_t *json_time(double unix_seconds);

/* These take `value`. On any failure they release both and return NULL, so calls can be chained. */
json_t *json_with(json_t *object, const char *key, json_t *value);
json_t *json_with_item(json_t *array, json_t *value);
json_t *json_with_members(json_t *object, json_t *value);

/* Leaves out a text that is NULL or empty. json_pack's "s*" also does when memory runs out. */
json_t *json_with_text(json_t *object, const char *key, const char *text);

/* An array of the strings before the NULL. */
json_t *json_strings(const char *const *strings);

/* {"data": items, "next": next}. It takes `items`; `next` may be NULL. */
json_t *page_json(json_t *items, const char *next);

#endif
