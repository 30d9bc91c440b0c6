/* Sizes, durations and times as people write them. */
#ifndef DESCENT_API_QUANTITY_H
#define DESCENT_API_QUANTITY_H

#include "core/descent.h"

enum { DAY_SECONDS = 24 * 60 * 60 };

/* Reads the digits at the start of `text`. Returns what follows them, or NULL. */
const char *whole_read(const char *text, uint64_t most, uint64_t *value);
/* A whole number of bytes, or of K, M, G or T, which are powers of 1024. */
bool size_read(const char *text, uint64_t *bytes);
/* Seconds, or a number with s, m, h or d: from one second to `most_days`. */
bool duration_read(const char *text, unsigned most_days, uint64_t *seconds);

struct quantity {
    char text[32];
};

/* Such as "1.5 GiB". */
struct quantity size_text(uint64_t bytes);
/* RFC 3339 in UTC, to the millisecond. Empty for 0. */
struct quantity time_text(double unix_seconds);

#endif
