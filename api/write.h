/* Values as JSON or CSV text, appended to a buffer. Failures stick in the buffer. */
#ifndef DESCENT_API_WRITE_H
#define DESCENT_API_WRITE_H

#include "core/descent.h"

#include <string.h>

/* As it is. */
static inline void write_text(struct bytes *out, const char *text)
{
    bytes_put(out, text, strlen(text));
}

void write_u64(struct bytes *out, uint64_t value);
/* A number that is not finite is written as `absent`: "null" in JSON, "" in CSV. */
void write_double(struct bytes *out, double value, const char *absent);
void write_float(struct bytes *out, float value, const char *absent);

/* `text` is valid UTF-8. */
void write_json_string(struct bytes *out, const char *text);
/*
 * Quoted where needed. Text that a spreadsheet would run as a formula gets a leading apostrophe,
 * and a control character that could drive a terminal is written as in JSON.
 */
void write_csv_text(struct bytes *out, const char *text);
/* For a terminal or a log: control characters become '?'. */
void write_printable(struct bytes *out, const char *text);

#endif
