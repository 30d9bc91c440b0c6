#include "server/jobs/lineage.h"

#include "api/continuation.h"

static void check_parent(struct db *db, const struct record *parent)
{
    bool has_weights = parent->status == JOB_SUCCEEDED || parent->checkpoint_step;
    if (!job_status_is_final(parent->status))
        db_refuse(db, ERR_WRONG_STATE, "from",
                  "from: job %s is %s; wait for its end or cancel it, and then continue it",
                  parent->id, job_status_names[parent->status]);
    else if (!parent->checkpoint.size || !has_weights)
        db_refuse(db, ERR_WRONG_STATE, "from",
                  "from: job %s left no weights to continue; its status is %s", parent->id,
                  job_status_names[parent->status]);
}

void lineage_link(struct db *db, struct record *record)
{
    const char *id = record->request.from;
    sqlite3_stmt *row = DB_RUN(db, RECORD_SELECT "WHERE id = ?1", sql_text(id));
    if (!row) {
        db_refuse(db, ERR_UNKNOWN_NAME, "from", "from: job %s has just been deleted", id);
        return;
    }
    struct record parent;
    record_read(&parent, db, row);
    check_parent(db, &parent);
    if (!db->error.code)
        continuation_check(&parent.request, &record->request, &db->error);
    record->from_file = parent.checkpoint.name;
    record_free(&parent);
}

void lineage_refuse_if_needed(struct db *db, const char *job)
{
    sqlite3_stmt *row =
        DB_RUN(db, "SELECT id, status FROM jobs WHERE parent = ?1 AND +" RECORD_IS_UNFINISHED,
               sql_text(job));
    if (row)
        db_refuse(db, ERR_WRONG_STATE, NULL,
                  "job %s is %s and continues job %s; wait for it or cancel it first",
                  row_text(row, 0), row_text(row, 1), job);
}
