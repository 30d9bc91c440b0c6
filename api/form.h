/* Names with text values, in the order they came: a multipart body's small parts, or a query. */
#ifndef DESCENT_API_FORM_H
#define DESCENT_API_FORM_H

#include "core/descent.h"

struct form_part {
    char *name, *value;
};

/* Starts as {0}. */
struct form {
    struct form_part *parts;
    size_t count, capacity;
};

/* Copies both. Text that is not UTF-8, or that holds a NUL, is refused. */
enum error_code form_add(struct form *form, const char *name, const char *value, size_t value_size,
                         struct error *err);
void form_free(struct form *form);

/* The last value of that name, or NULL. */
const char *form_get(const struct form *form, const char *name);

/*
 * Refuses a name that is not among `known`, which ends with NULL, and offers the nearest. A known
 * name that ends in '.' admits every name that starts with it.
 */
enum error_code form_check_names(const struct form *form, const char *const *known,
                                 struct error *err);

/* Each leaves `*value` as it is when the name is absent. */
enum error_code form_boolean(const struct form *form, const char *name, bool *value,
                             struct error *err);
enum error_code form_integer(const struct form *form, const char *name, uint64_t low, uint64_t high,
                             uint64_t *value, struct error *err);
enum error_code form_number(const struct form *form, const char *name, const struct range *range,
                            double *value, struct error *err);
/* `choices` ends with NULL; `*value` is an index into it. */
enum error_code form_choice(const struct form *form, const char *name, const char *const *choices,
                            size_t *value, struct error *err);

#endif
