/*
 * One connection to the database, for one thread. The first failure sticks in `error` and turns
 * every later statement into one that finds nothing, so an errand reads straight through.
 */
#ifndef DESCENTD_STORE_DB_H
#define DESCENTD_STORE_DB_H

#include "server/store/directory.h"

#include <sqlite3.h>

struct db {
    sqlite3 *sqlite;
    const struct directory *directory;
    struct error error;
    bool writes; /* set by its owner, once the schema is known to be ours */

    struct prepared *prepared;
    size_t n_prepared, prepared_capacity;
    struct file_names adopted, dropped; /* by the transaction under way */
    bool shrinks, may_use_reserve;      /* likewise */
    size_t overdue;  /* the first of `dropped` are committed, and stay for a backup to copy */
    bool on_reserve; /* the disk is full, and the reserve has been given up */
};

/* Close it also after a failure. */
enum error_code db_open(struct db *db, const struct directory *directory);
void db_close(struct db *db);

/* A parameter. What it points to is borrowed while the statement's rows are read. */
struct sql_value {
    int type;
    int64_t integer;
    const void *data;
    size_t size;
};

struct sql_value sql_integer(uint64_t value);
/* NULL is SQL's NULL. */
struct sql_value sql_text(const char *text);
struct sql_value sql_blob(const void *data, size_t size);

/*
 * Runs `sql`, a string that lasts, with those of the parameters ?1, ?2, … that it uses. Gives its
 * first row, or NULL if it has none. A row is valid until that same statement moves on or runs
 * again.
 */
#define DB_RUN(db, sql, ...)                           \
    db_run(db, sql, (struct sql_value[]){__VA_ARGS__}, \
           sizeof((struct sql_value[]){__VA_ARGS__}) / sizeof(struct sql_value))
sqlite3_stmt *db_run(struct db *db, const char *sql, const struct sql_value *values, size_t count);
sqlite3_stmt *db_next(struct db *db, sqlite3_stmt *row);
/* Several statements, without parameters. */
void db_script(struct db *db, const char *sql);

uint64_t row_integer(sqlite3_stmt *row, int column);
/* "" for SQL's NULL. */
const char *row_text(sqlite3_stmt *row, int column);
struct bytes_reader row_blob(sqlite3_stmt *row, int column);
struct file_name row_file(sqlite3_stmt *row, int column);

/* These set `error` unless it is set already. */
void db_fail(struct db *db, const struct error *err);
void db_refuse(struct db *db, enum error_code code, const char *field, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
void db_no_memory(struct db *db);

/* Clears `error`. */
void db_begin(struct db *db);
/* Commits, or after any failure undoes everything, the moving of files included. */
enum error_code db_end(struct db *db);

/* Stores a synced file of the spool. Both pass over an empty name. */
void db_adopt_file(struct db *db, const struct file_name *name);
/* The file is removed once the transaction has committed. */
void db_drop_file(struct db *db, const struct file_name *name);
/* Of the write-ahead log's file. */
uint64_t db_log_size(struct db *db);
/* Gives the pages of deleted rows back to the file system. It may use the reserve. */
void db_shrink(struct db *db);
/* Removes the files that are `overdue`, unless the backup is still under way. */
void db_remove_dropped(struct db *db);

/*
 * After a transaction that met a full disk: frees what it can, the reserve included if that one
 * `may_use_reserve`, and begins another.
 */
void db_begin_again(struct db *db);

#endif
