/* Errors are values that the caller owns, so reporting one needs no allocation. */
#ifndef DESCENT_BASE_ERROR_H
#define DESCENT_BASE_ERROR_H

#include <stdint.h>

/* The names are stable: clients branch on them. */
#define ERROR_CODES(X)                              \
    X(ERR_NO_MEMORY, "out_of_memory")               \
    X(ERR_IO, "io_error")                           \
    X(ERR_DISK_FULL, "disk_full")                   \
    X(ERR_DAMAGED, "damaged")                       \
    X(ERR_UNREADABLE, "unreadable")                 \
    X(ERR_UNSUPPORTED_FORMAT, "unsupported_format") \
    X(ERR_TOO_LARGE, "too_large")                   \
    X(ERR_BAD_TABLE, "bad_table")                   \
    X(ERR_UNKNOWN_FIELD, "unknown_field")           \
    X(ERR_UNKNOWN_NAME, "unknown_name")             \
    X(ERR_UNKNOWN_COLUMN, "unknown_column")         \
    X(ERR_MISSING_FIELD, "missing_field")           \
    X(ERR_WRONG_TYPE, "wrong_type")                 \
    X(ERR_OUT_OF_RANGE, "out_of_range")             \
    X(ERR_INVALID, "invalid")                       \
    X(ERR_DIVERGED, "diverged")                     \
    X(ERR_WORKERS_LOST, "workers_lost")             \
    X(ERR_UNAUTHORIZED, "unauthorized")             \
    X(ERR_FORBIDDEN, "forbidden")                   \
    X(ERR_NOT_FOUND, "not_found")                   \
    X(ERR_METHOD_NOT_ALLOWED, "method_not_allowed") \
    X(ERR_WRONG_STATE, "wrong_state")               \
    X(ERR_UNAVAILABLE, "unavailable")               \
    X(ERR_TOO_MANY, "too_many")

#define ERROR_ENUMERATOR(code, name) code,
enum error_code { ERR_NONE, ERROR_CODES(ERROR_ENUMERATOR) ERR_COUNT };
#undef ERROR_ENUMERATOR

/* All text is valid UTF-8, whatever was formatted into it. */
struct error {
    enum error_code code;
    uint64_t line;     /* from 1; 0 when no line is at fault */
    char field[128];   /* dotted path; empty when no field is at fault */
    char column[128];  /* empty when no column is at fault */
    char message[512]; /* what is wrong and what to do */
};

/* Overwrites `err` and returns `code`. `field` may be NULL. */
enum error_code error_set(struct error *err, enum error_code code, const char *field,
                          const char *format, ...) __attribute__((format(printf, 4, 5)));

/* Adds a place to an error that is already set and returns its code. `column` may be NULL. */
enum error_code error_locate(struct error *err, uint64_t line, const char *column);

/* Describes an errno value met while `doing` something, such as "writing the table". */
enum error_code error_system(struct error *err, int number, const char *doing);

static inline enum error_code error_no_memory(struct error *err)
{
    error_set(err, ERR_NO_MEMORY, 0, "out of memory; try a smaller table or model");
    return ERR_NO_MEMORY;
}

const char *error_code_name(enum error_code code);

#endif
