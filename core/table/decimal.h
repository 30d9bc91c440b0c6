/* fast_float, for C. */
#ifndef DESCENT_TABLE_DECIMAL_H
#define DESCENT_TABLE_DECIMAL_H

#ifdef __cplusplus
extern "C" {
#endif

struct decimal {
    const char *end; /* the start itself if there is no number */
    double value;    /* not finite for "nan", "inf" and 1e999 */
};

/* Reads the longest number at `start`, with `mark` before its fraction. */
struct decimal decimal_read(const char *start, const char *end, char mark);

#ifdef __cplusplus
}
#endif

#endif
