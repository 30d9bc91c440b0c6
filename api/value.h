/* Reading one value of a job field or a query option, with errors that say what was expected. */
#ifndef DESCENT_API_VALUE_H
#define DESCENT_API_VALUE_H

#include "core/descent.h"

/* 2^53 - 1, the largest whole number that every JSON reader keeps exactly. */
#define MAX_WHOLE 9007199254740991

/* The whole text is one finite number. */
bool value_parse_number(const char *text, double *number);
/* true, false, yes, no, on, off, 1 or 0, in any letter case. */
bool value_parse_boolean(const char *text, bool *truth);

enum error_code value_check_whole(const struct range *range, double number, const char *field,
                                  struct error *err);
/* `choices` ends with NULL. */
enum error_code value_find_choice(const char *const *choices, const char *text, const char *field,
                                  size_t *index, struct error *err);
enum error_code value_refuse_repeat(const char *field, struct error *err);
enum error_code value_refuse_empty(const char *field, struct error *err);

/* Steps through a comma-separated list in place, trimming spaces. NULL after the last item. */
char *value_next_item(char **rest);

#endif
