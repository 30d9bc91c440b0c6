/* Column names: made distinct, and found whatever their letter case. */
#ifndef DESCENT_TABLE_NAMES_H
#define DESCENT_TABLE_NAMES_H

#include "core/base/notice.h"
#include "core/table/dictionary.h"

/* Adds a name for each of `given`, in order: column_N for a blank one, a suffix for a repeat. */
enum error_code names_assign(struct dictionary *names, const struct span *given, size_t count,
                             struct notices *notices, struct error *err);

/* Set `names`; the rest starts as {0} and is built when a name is not found as it is spelled. */
struct name_finder {
    const struct dictionary *names;
    struct dictionary keys;
    struct bytes owners, room;
};

/* The number of the one name that matches, or DICTIONARY_NONE. */
uint32_t name_finder_match(struct name_finder *finder, struct span name);
/* As name_finder_match, with an error that offers the nearest name. */
enum error_code name_finder_find(struct name_finder *finder, const char *name, const char *field,
                                 size_t *number, struct error *err);
/* Frees the finder, and tells whether it had all the memory that it needed. */
bool name_finder_finish(struct name_finder *finder);

enum error_code names_unknown(const struct dictionary *names, const char *name, const char *field,
                              struct error *err);

#endif
