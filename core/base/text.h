/* Text for messages: bounded formatting, and the nearest valid name to a mistyped one. */
#ifndef DESCENT_BASE_TEXT_H
#define DESCENT_BASE_TEXT_H

#include "core/base/error.h"

#include <stdarg.h>
#include <stdbool.h>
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
/* Whether `best` is close enough for `typed` to be a slip for it. */
bool nearest_is_close(const struct nearest *nearest);

struct suggestion {
    char text[192];
};

/* The sentence that offers `name`. It asks whether that was meant only if it is `close`. */
struct suggestion suggest(const char *name, bool close);
/* The same, for `best`. */
struct suggestion nearest_suggest(const struct nearest *nearest);

/* For a value that is none of a short list. Set `nearest.typed`, offer each name, then refuse. */
struct choices {
    struct nearest nearest;
    char listed[256];
};

void choices_offer(struct choices *choices, const char *name);
enum error_code choices_refuse(const struct choices *choices, const char *field, struct error *err);

#endif
