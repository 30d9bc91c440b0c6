/* Inputs for the functions of api/. */
#ifndef TESTS_SUPPORT_FORMS_H
#define TESTS_SUPPORT_FORMS_H

#include "api/form.h"

/* From "name=value" texts, which end with NULL. It lasts until the program ends. */
const struct form *form_of(const char *const *parts);
/* The caller releases it. */
struct table *table_of(const char *text);

#endif
