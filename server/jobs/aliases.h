/* Names for jobs. The loop has a copy of them all, so that a name costs a request nothing. */
#ifndef DESCENTD_JOBS_ALIASES_H
#define DESCENTD_JOBS_ALIASES_H

#include "server/store/db.h"

enum { MAX_ALIASES = 10000 };

/* Starts as {0}. */
struct aliases {
    void *by_name; /* a search tree */
};

void aliases_restore(struct aliases *aliases, struct db *db);
void aliases_free(struct aliases *aliases);

/* In a write that would delete the job. */
void aliases_refuse_if_named(struct db *db, const char *job);

#endif
