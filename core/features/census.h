/* How many of a table's rows can be learned from or scored. */
#ifndef DESCENT_FEATURES_CENSUS_H
#define DESCENT_FEATURES_CENSUS_H

#include "core/features/binding.h"

/* Starts as {0}. */
struct census {
    size_t kept;
    double first_target;
    bool varied; /* the targets are not all the same */
};

/* Of the whole table. Refuses one without a row to keep. `field` may be NULL. */
enum error_code census_take(struct census *census, const struct binding *binding, const char *field,
                            struct error *err);
/* Tells of the rows that are not kept, if there are any. */
void notice_dropped(const struct binding *binding, size_t kept, struct notices *notices);

#endif
