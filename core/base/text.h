/* Text for messages: bounded formatting, and the nearest valid name to a mistyped one. */
#ifndef DESCENT_BASE_TEXT_H
#define DESCENT_BASE_TEXT_H

#include <stdarg.h>
#include <stddef.h>

/* As snprintf, but the result is valid UTF-8: stray and cut-off bytes become '?'. */
void text_format(char *out, size_t size, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void text_vformat(char *out, size_t size, const char *format, va_list args)
    __attribute__((format(printf, 3, 0)));

/* Set `typed`, offer each valid name, then read `best`. */
struct nearest {
    const char *typed;
    const char *best; /* NULL until a name is offered */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);

#endif
