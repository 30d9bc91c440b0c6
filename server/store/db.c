#include "server/store/db.h"

#include "server/store/reserve.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUSY_MILLISECONDS = 10000, KEPT_LOG_BYTES = 512 << 10 };

struct prepared {
    const char *sql;
    sqlite3_stmt *statement;
};

void db_fail(struct db *db, const struct error *err)
{
    if (!db->error.code)
        db->error = *err;
}

void db_refuse(struct db *db, enum error_code code, const char *field, const char *format, ...)
{
    if (db->error.code)
        return;
    error_set(&db->error, code, field, "refused");
    va_list args;
    va_start(args, format);
    text_vformat(db->error.message, sizeof db->error.message, format, args);
    va_end(args);
}

void db_no_memory(struct db *db)
{
    if (!db->error.code)
        error_no_memory(&db->error);
}

static bool check(struct db *db, int status)
{
    if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE)
        return true;
    /* SQLite says that the disk is full only of a write, and not of a sync or of a quota. */
    bool no_room = errno == ENOSPC || errno == EDQUOT || errno == EFBIG;
    struct error err;
    if (status == SQLITE_NOMEM)
        error_no_memory(&err);
    else if (status == SQLITE_FULL || (status == SQLITE_IOERR && no_room))
        error_system(&err, ENOSPC, "writing the database");
    else
        error_set(&err, status == SQLITE_CORRUPT || status == SQLITE_NOTADB ? ERR_DAMAGED : ERR_IO,
                  NULL, "the database failed: %s", sqlite3_errmsg(db->sqlite));
    db_fail(db, &err);
    return false;
}

enum error_code db_open(struct db *db, const struct directory *directory)
{
    *db = (struct db){.directory = directory};
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX;
    if (check(db, sqlite3_open_v2(directory->database, &db->sqlite, flags, NULL)))
        check(db, sqlite3_busy_timeout(db->sqlite, BUSY_MILLISECONDS));
    return db->error.code;
}

void db_close(struct db *db)
{
    for (size_t i = 0; i < db->n_prepared; i++)
        sqlite3_finalize(db->prepared[i].statement);
    sqlite3_close(db->sqlite);
    free(db->prepared);
    free(db->adopted.items);
    free(db->dropped.items);
}

struct sql_value sql_integer(uint64_t value)
{
    return (struct sql_value){.type = SQLITE_INTEGER,
                              .integer = value > INT64_MAX ? INT64_MAX : (int64_t)value};
}

struct sql_value sql_text(const char *text)
{
    return (struct sql_value){.type = SQLITE_TEXT, .data = text, .size = text ? strlen(text) : 0};
}

struct sql_value sql_blob(const void *data, size_t size)
{
    return (struct sql_value){.type = SQLITE_BLOB, .data = data, .size = size};
}

static int bind_value(sqlite3_stmt *statement, int place, const struct sql_value *value)
{
    if (value->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, place, value->integer);
    if (value->type == SQLITE_BLOB)
        return sqlite3_bind_blob64(statement, place, value->data, value->size, SQLITE_STATIC);
    return sqlite3_bind_text64(statement, place, value->data, value->size, SQLITE_STATIC,
                               SQLITE_UTF8);
}

static sqlite3_stmt *prepare(struct db *db, const char *sql)
{
    for (size_t i = 0; i < db->n_prepared; i++)
        if (db->prepared[i].sql == sql)
            return db->prepared[i].statement;
    sqlite3_stmt *statement = NULL;
    if (!array_reserve(&db->prepared, &db->prepared_capacity, db->n_prepared + 1,
                       sizeof *db->prepared))
        db_no_memory(db);
    else if (check(db, sqlite3_prepare_v3(db->sqlite, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                          &statement, NULL)))
        db->prepared[db->n_prepared++] = (struct prepared){sql, statement};
    return statement;
}

sqlite3_stmt *db_run(struct db *db, const char *sql, const struct sql_value *values, size_t count)
{
    sqlite3_stmt *statement = db->error.code ? NULL : prepare(db, sql);
    if (!statement)
        return NULL;
    sqlite3_reset(statement);
    count = size_min(count, (size_t)sqlite3_bind_parameter_count(statement));
    for (size_t i = 0; i < count; i++)
        check(db, bind_value(statement, (int)i + 1, &values[i]));
    return db_next(db, statement);
}

sqlite3_stmt *db_next(struct db *db, sqlite3_stmt *row)
{
    if (db->error.code)
        return NULL;
    errno = 0;
    int status = sqlite3_step(row);
    return check(db, status) && status == SQLITE_ROW ? row : NULL;
}

void db_script(struct db *db, const char *sql)
{
    errno = 0;
    if (!db->error.code)
        check(db, sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL));
}

uint64_t row_integer(sqlite3_stmt *row, int column)
{
    return (uint64_t)sqlite3_column_int64(row, column);
}

const char *row_text(sqlite3_stmt *row, int column)
{
    const unsigned char *text = sqlite3_column_text(row, column);
    return text ? (const char *)text : "";
}

struct bytes_reader row_blob(sqlite3_stmt *row, int column)
{
    const char *data = sqlite3_column_blob(row, column);
    return (struct bytes_reader){.at = data ? data : "",
                                 .left = data ? (size_t)sqlite3_column_bytes(row, column) : 0};
}

struct file_name row_file(sqlite3_stmt *row, int column)
{
    struct file_name name;
    snprintf(name.text, sizeof name.text, "%s", row_text(row, column));
    return name;
}

static bool note_file(struct db *db, struct file_names *names, const struct file_name *name)
{
    if (!file_names_add(names, name))
        db_no_memory(db);
    return name->text[0] && !db->error.code;
}

static int move_file(const struct folder *from, const struct folder *to,
                     const struct file_name *name)
{
    return renameat(from->descriptor, name->text, to->descriptor, name->text);
}

void db_adopt_file(struct db *db, const struct file_name *name)
{
    if (!note_file(db, &db->adopted, name))
        return;
    const struct folder *files = &db->directory->files;
    int number = move_file(&db->directory->spool, files, name) ? errno : 0;
    /* It is there already if an earlier try could not move it back. */
    if (number && faccessat(files->descriptor, name->text, F_OK, 0) != 0)
        error_system(&db->error, number, "storing a file");
    DB_RUN(db, "INSERT INTO files VALUES (?1)", sql_text(name->text));
}

void db_drop_file(struct db *db, const struct file_name *name)
{
    if (note_file(db, &db->dropped, name))
        DB_RUN(db, "DELETE FROM files WHERE name = ?1", sql_text(name->text));
}

uint64_t db_log_size(struct db *db)
{
    struct stat log;
    const char *path = sqlite3_filename_wal(sqlite3_db_filename(db->sqlite, "main"));
    return stat(path, &log) == 0 ? (uint64_t)log.st_size : 0;
}

void db_shrink(struct db *db)
{
    db->shrinks = db->may_use_reserve = true;
    /* Moving pages takes room of its own. The next deletion makes up for this one. */
    if (!db->on_reserve)
        db_script(db, "PRAGMA incremental_vacuum");
}

void db_remove_dropped(struct db *db)
{
    const struct folder *files = &db->directory->files;
    if (!db->overdue || folder_is_pinned(files))
        return;
    for (size_t i = 0; i < db->overdue; i++)
        file_remove(files, &db->dropped.items[i]);
    db->overdue = 0;
}

/*
 * It cuts the database to its size, and lets the log start over: in the room that it has, or from
 * nothing if that is much. It waits for no reader.
 */
static void copy_log_back(struct db *db)
{
    bool cuts = db_log_size(db) > KEPT_LOG_BYTES;
    sqlite3_busy_timeout(db->sqlite, 0);
    sqlite3_wal_checkpoint_v2(db->sqlite, NULL,
                              cuts ? SQLITE_CHECKPOINT_TRUNCATE : SQLITE_CHECKPOINT_PASSIVE, NULL,
                              NULL);
    sqlite3_busy_timeout(db->sqlite, BUSY_MILLISECONDS);
}

static void begin(struct db *db)
{
    db->error.code = ERR_NONE;
    db->adopted.count = 0;
    db->dropped.count = db->overdue;
    db->shrinks = db->may_use_reserve = false;
    /* A transaction that read first would not wait for another program's lock, but fail. */
    db_run(db, db->writes ? "BEGIN IMMEDIATE" : "BEGIN", NULL, 0);
}

void db_begin(struct db *db)
{
    db->on_reserve = db->on_reserve && !reserve_take(&db->directory->root);
    begin(db);
}

void db_begin_again(struct db *db)
{
    copy_log_back(db);
    if (db->may_use_reserve && reserve_release(&db->directory->root))
        db->on_reserve = true;
    begin(db);
}

/*
 * A commit whose sync failed may be whole in the log, where a restart would find it, naming files
 * that are gone. Any write goes in its place, even one that fails in the same way.
 */
static void overwrite_failed_commit(struct db *db)
{
    sqlite3_exec(db->sqlite, "PRAGMA application_id = 0", NULL, NULL, NULL);
}

enum error_code db_end(struct db *db)
{
    const struct directory *directory = db->directory;
    for (size_t i = 0; i < db->n_prepared; i++)
        sqlite3_reset(db->prepared[i].statement);
    if (db->on_reserve && !db->may_use_reserve && !db->error.code)
        error_system(&db->error, ENOSPC, "writing the database");
    if (db->adopted.count && !db->error.code)
        folder_sync(&directory->files, &db->error);
    bool commits = db->writes && !db->error.code;
    db_run(db, "COMMIT", NULL, 0);
    if (!db->error.code) {
        db->overdue = db->dropped.count;
        db_remove_dropped(db);
        if (db->shrinks)
            copy_log_back(db);
        return ERR_NONE;
    }
    /* After some failures SQLite has rolled back by itself. */
    if (!sqlite3_get_autocommit(db->sqlite))
        sqlite3_exec(db->sqlite, "ROLLBACK", NULL, NULL, NULL);
    if (commits)
        overwrite_failed_commit(db);
    for (size_t i = 0; i < db->adopted.count; i++)
        (void)move_file(&directory->files, &directory->spool, &db->adopted.items[i]);
    return db->error.code;
}
