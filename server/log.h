/* One JSON object a line on standard error, from any thread. Never log a token or a ticket. */
#ifndef DESCENTD_LOG_H
#define DESCENTD_LOG_H

#include "core/descent.h"

enum log_level { LOG_LEVEL_INFO, LOG_LEVEL_ERROR };

/* Ends with NULL. */
extern const char *const log_level_names[];

/* Before the first thread. Lines below this level are left out. */
void log_set_level(enum log_level least);

/* A member of a line: its text, or without one its number. Both absent leave it out. */
struct log_field {
    const char *name, *text;
    const double *number;
};

#define LOG_TEXT(name, text) ((struct log_field){name, text, NULL})
#define LOG_NUMBER(name, number) ((struct log_field){name, NULL, (double[]){(double)(number)}})

/* Texts are valid UTF-8. */
#define LOG_EVENT(level, event, ...)                           \
    log_event(level, event, (struct log_field[]){__VA_ARGS__}, \
              sizeof((struct log_field[]){__VA_ARGS__}) / sizeof(struct log_field))
void log_event(enum log_level level, const char *event, const struct log_field *fields,
               size_t count);

/* An event that is just a message. */
void log_info(const char *format, ...) __attribute__((format(printf, 1, 2)));
void log_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
