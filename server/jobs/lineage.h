/* Jobs that continue others. These run in a write. */
#ifndef DESCENTD_JOBS_LINEAGE_H
#define DESCENTD_JOBS_LINEAGE_H

#include "server/jobs/record.h"

/* For a resolved request with `from`: sets the record's `from_file`, or refuses. */
void lineage_link(struct db *db, struct record *record);
/* Before the job is deleted. */
void lineage_refuse_if_needed(struct db *db, const char *job);

#endif
