/* The part of JSON Schema that our OpenAPI document uses. Any other keyword is a failure. */
#ifndef TESTS_SUPPORT_SCHEMA_H
#define TESTS_SUPPORT_SCHEMA_H

#include "api/json.h"

/* The daemon's OpenAPI document, borrowed. */
const json_t *schema_document(void);
/* Follows `node` if it is a reference. */
const json_t *schema_resolve(const json_t *node);
const json_t *schema_named(const char *name);

/* If not, `why` has the place and the reason. */
bool schema_accepts(const json_t *schema, const json_t *value, struct error *why);
void assert_schema(const json_t *schema, const json_t *value);

#endif
