/* A consistent copy of a data directory, whether or not a daemon is using it. */
#ifndef DESCENTD_STORE_BACKUP_H
#define DESCENTD_STORE_BACKUP_H

#include "core/descent.h"

struct backup_totals {
    uint64_t datasets, jobs, bytes;
    uint64_t missing; /* files that the database names and the directory lacks */
};

/*
 * `to` is absent or empty, and becomes a data directory. It has no database until all else is on
 * the disk, so no daemon takes an interrupted copy for a whole one.
 */
enum error_code backup_write(const char *from, const char *to, struct backup_totals *totals,
                             struct error *err);

#endif
