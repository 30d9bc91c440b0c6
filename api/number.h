/* Numbers as the shortest text that reads back the same. Exact integers have no exponent. */
#ifndef DESCENT_API_NUMBER_H
#define DESCENT_API_NUMBER_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { NUMBER_SIZE = 32 };

/* Each writes fewer than NUMBER_SIZE bytes, with no terminator, and returns how many. */
size_t number_format(char *out, double value);
size_t number_format_float(char *out, float value);
size_t number_format_u64(char *out, uint64_t value);

#ifdef __cplusplus
}
#endif

#endif
