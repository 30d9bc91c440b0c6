#include "server/store/schema.h"

#include <inttypes.h>
#include <stdio.h>

/* Row N takes a database from version N to version N + 1. A released row never changes. */
static const char *const migrations[] = {
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE files (name TEXT PRIMARY KEY) WITHOUT ROWID;"

    "CREATE TABLE datasets ("
    "  number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, digest BLOB NOT NULL,"
    "  source_file TEXT NOT NULL, table_file TEXT NOT NULL, options TEXT NOT NULL, name TEXT,"
    "  resource BLOB NOT NULL);"
    "CREATE INDEX datasets_by_digest ON datasets (digest);"

    "CREATE TABLE jobs ("
    "  number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, status TEXT NOT NULL,"
    "  dataset TEXT NOT NULL, validation TEXT, model_file TEXT NOT NULL, name TEXT,"
    "  checkpoint_file TEXT NOT NULL DEFAULT '', fallback_file TEXT NOT NULL DEFAULT '',"
    "  parent TEXT, config BLOB NOT NULL, state BLOB NOT NULL);"
    "CREATE INDEX jobs_by_status ON jobs (status);"
    "CREATE INDEX jobs_but_trials ON jobs (number) WHERE id NOT LIKE '%-%';"
    "CREATE INDEX jobs_by_parent ON jobs (parent) WHERE parent IS NOT NULL;"
    "CREATE INDEX jobs_by_dataset ON jobs (dataset);"
    "CREATE INDEX jobs_by_dataset_and_status ON jobs (dataset, status);"

    /* A trial is a job whose id starts with its sweep's. */
    "CREATE TABLE sweeps ("
    "  number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, status TEXT NOT NULL,"
    "  dataset TEXT NOT NULL, validation TEXT, config BLOB NOT NULL,"
    "  state BLOB NOT NULL);"
    "CREATE INDEX sweeps_by_status ON sweeps (status);"

    "CREATE TABLE aliases ("
    "  number INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, job TEXT NOT NULL,"
    "  updated_at INTEGER NOT NULL);"
    "CREATE INDEX aliases_by_job ON aliases (job);"

    /* A key lasts as long as what it made. */
    "CREATE TABLE idempotency ("
    "  key TEXT PRIMARY KEY, fingerprint BLOB NOT NULL, resource TEXT NOT NULL) WITHOUT ROWID;"
    "CREATE INDEX idempotency_by_resource ON idempotency (resource);"
    "CREATE TRIGGER job_drops_its_key AFTER DELETE ON jobs"
    "  BEGIN DELETE FROM idempotency WHERE resource = old.id; END;"
    "CREATE TRIGGER sweep_drops_its_key AFTER DELETE ON sweeps"
    "  BEGIN DELETE FROM idempotency WHERE resource = old.id; END;"

    /* For --retain: when a job or sweep ended, and when a dataset was last uploaded or trained on.
     */
    "CREATE TABLE last_use ("
    "  kind TEXT NOT NULL, id TEXT NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (kind, id))"
    "  WITHOUT ROWID;"
    "CREATE INDEX last_use_by_age ON last_use (kind, at);"
    "CREATE INDEX jobs_by_validation ON jobs (validation) WHERE validation IS NOT NULL;"
    "CREATE TRIGGER job_ends AFTER UPDATE OF status ON jobs"
    "  WHEN new.status IN ('succeeded', 'failed', 'cancelled') BEGIN"
    "  REPLACE INTO last_use SELECT 'job', new.id, unixepoch() WHERE new.id NOT LIKE '%-%';"
    "  UPDATE last_use SET at = unixepoch()"
    "    WHERE kind = 'dataset' AND id IN (new.dataset, new.validation); END;"
    "CREATE TRIGGER job_goes AFTER DELETE ON jobs"
    "  BEGIN DELETE FROM last_use WHERE kind = 'job' AND id = old.id; END;"
    "CREATE TRIGGER sweep_ends AFTER UPDATE OF status ON sweeps"
    "  BEGIN REPLACE INTO last_use VALUES ('sweep', new.id, unixepoch()); END;"
    "CREATE TRIGGER sweep_goes AFTER DELETE ON sweeps"
    "  BEGIN DELETE FROM last_use WHERE kind = 'sweep' AND id = old.id; END;"
    "CREATE TRIGGER dataset_goes AFTER DELETE ON datasets"
    "  BEGIN DELETE FROM last_use WHERE kind = 'dataset' AND id = old.id; END;"

    /* A row is a run of one job's events, and `seq` is that of the last. */
    "CREATE TABLE events ("
    "  seq INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER NOT NULL, count INTEGER NOT NULL,"
    "  sweep TEXT, records BLOB NOT NULL);"
    "CREATE INDEX events_by_sweep ON events (sweep) WHERE sweep IS NOT NULL;"
    "CREATE INDEX events_by_job ON events (job);",
};

/* Debian's default would zero each freed page. */
static const char settings[] = "PRAGMA journal_mode = WAL;"
                               "PRAGMA synchronous = FULL;"
                               "PRAGMA secure_delete = FAST;"
                               "PRAGMA journal_size_limit = 8388608;";

uint64_t schema_version(struct db *db)
{
    db_begin(db);
    sqlite3_stmt *row = db_run(db, "PRAGMA user_version", NULL, 0);
    uint64_t version = row ? row_integer(row, 0) : 0;
    if (version > COUNT(migrations)) {
        db_refuse(db, ERR_WRONG_STATE, NULL,
                  "the data directory has version %" PRIu64
                  " and this build reads up to version %zu; upgrade descentd",
                  version, COUNT(migrations));
        /* Closing a database folds its log into it, which only a build that knows it may do. */
        sqlite3_db_config(db->sqlite, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, db_log_size(db) > 0, NULL);
    }
    db_end(db);
    return version;
}

enum error_code schema_prepare(struct db *db)
{
    uint64_t version = schema_version(db);
    /* It counts only before the first write, and is a write itself, which a full disk refuses. */
    if (!version)
        db_script(db, "PRAGMA auto_vacuum = INCREMENTAL");
    db_script(db, settings);
    for (; version < COUNT(migrations) && !db->error.code; version++) {
        char stamp[64];
        snprintf(stamp, sizeof stamp, "PRAGMA user_version = %" PRIu64, version + 1);
        db_begin(db);
        db_script(db, migrations[version]);
        db_script(db, stamp);
        db_end(db);
    }
    return db->error.code;
}
