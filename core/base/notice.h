/* A notice tells the user of a guess that could surprise, or of something left out. */
#ifndef DESCENT_BASE_NOTICE_H
#define DESCENT_BASE_NOTICE_H

#include <stdbool.h>
#include <stddef.h>

struct notice {
    char code[32];
    char column[128]; /* empty when it concerns no column */
    char message[384];
};

/* Starts as {0}. `failed` sticks once one could not be added: check it after the last. */
struct notices {
    struct notice *items;
    size_t count, capacity;
    bool failed;
};

/* `column` may be NULL. */
void notices_add(struct notices *notices, const char *code, const char *column, const char *format,
                 ...) __attribute__((format(printf, 4, 5)));
void notices_free(struct notices *notices);

#endif
