#ifndef DESCENTD_STORE_SCHEMA_H
#define DESCENTD_STORE_SCHEMA_H

#include "server/store/db.h"

/* Sets up the writer's connection and brings the tables up to date. Newer ones are left alone. */
enum error_code schema_prepare(struct db *db);

/* Refuses a database that is newer than this build. */
uint64_t schema_version(struct db *db);

#endif
