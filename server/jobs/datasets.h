/* Stored datasets, and the steps by which an upload becomes one, alone or along with its job. */
#ifndef DESCENTD_JOBS_DATASETS_H
#define DESCENTD_JOBS_DATASETS_H

#include "server/jobs/upload.h"
#include "server/store/db.h"

/* Runs `sql` with the id as ?1, and refuses the id if that finds no row. */
sqlite3_stmt *dataset_find(struct db *db, const char *sql, const char *id);
/* An errand_query that sets a call's JSON to the dataset with the call's id. */
void dataset_read_resource(void *call, struct db *db);

/* In a write, as job_remove is. It refuses one that unfinished work needs. */
void dataset_remove(struct db *db, const char *id);

/* On the pool: syncs its files and describes it. */
enum error_code upload_prepare(struct upload *upload, struct error *err);
/* In a write. If the dataset is stored already, that one stands. */
void upload_store(struct upload *upload, struct db *db);
/* On the loop, once that write is committed. */
void upload_committed(struct upload *upload);
/* On the pool: removes what is left of its files, and frees it. `upload` may be NULL. */
void upload_remove(struct upload *upload);

#endif
