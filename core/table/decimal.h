/* fast_float, for C. */
#ifndef DESCENT_TABLE_DECIMAL_H
#define DESCENT_TABLE_DECIMAL_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct decimal {
    const char *end; /* the start itself if there is no number */
    double value;    /* not finite for "nan", "inf" and 1e999 */
};

/* Reads the longest number at `start`, with `mark` before its fraction. */
struct decimal decimal_read(const char *start, const char *end, char mark);

/*
 * Reads up to `most` finite numbers with one `delimiter` between each two, and counts them. The
 * last may have anything after it but the end of the text. `mark` is a point or a comma.
 */
size_t decimal_read_run(const char *start, const char *end, char mark, char delimiter, size_t most,
                        struct decimal *numbers);

#ifdef __cplusplus
}
#endif

#endif
