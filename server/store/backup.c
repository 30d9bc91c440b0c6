#include "server/store/backup.h"

#include "server/log.h"
#include "server/store/schema.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

static const struct file_name snapshot_name = {"backup.db"}, token_name = {"token"};

struct backup {
    struct directory source, copy;
    struct backup_totals totals;
};

static enum error_code copy_file(struct backup *backup, const struct folder *from,
                                 const struct folder *to, const struct file_name *name,
                                 struct error *err)
{
    char source[PATH_MAX], copy[PATH_MAX];
    file_path(from, name, source);
    file_path(to, name, copy);
    uv_fs_t request;
    int status = uv_fs_copyfile(NULL, &request, source, copy,
                                UV_FS_COPYFILE_EXCL | UV_FS_COPYFILE_FICLONE, NULL);
    uv_fs_req_cleanup(&request);
    if (status == UV_ENOENT)
        return error_set(err, ERR_NOT_FOUND, NULL, "%s is missing", source);
    if (status)
        return error_system(err, -status, "copying a file");
    return file_sync(copy, &backup->totals.bytes, err);
}

/* One read transaction, which holds up none of the daemon's writes. */
static enum error_code copy_database(struct backup *backup, const char *path, struct error *err)
{
    struct db db;
    if (!db_open(&db, &backup->source))
        schema_version(&db);
    DB_RUN(&db, "VACUUM INTO ?1", sql_text(path));
    *err = db.error;
    db_close(&db);
    return err->code ? err->code : file_sync(path, &backup->totals.bytes, err);
}

/* A file that is lost already is no reason to leave the others without a backup. */
static void copy_named_files(struct backup *backup, struct db *db)
{
    sqlite3_stmt *row = db_run(db, "SELECT name FROM files", NULL, 0);
    for (; row; row = db_next(db, row)) {
        struct file_name name = row_file(row, 0);
        struct error err;
        enum error_code code =
            copy_file(backup, &backup->source.files, &backup->copy.files, &name, &err);
        if (code == ERR_NOT_FOUND) {
            log_error("%s", err.message);
            backup->totals.missing++;
        } else if (code) {
            db_fail(db, &err);
        }
    }
    row = db_run(db, "SELECT (SELECT count(*) FROM datasets), count(*) FROM jobs", NULL, 0);
    backup->totals.datasets = row ? row_integer(row, 0) : 0;
    backup->totals.jobs = row ? row_integer(row, 1) : 0;
}

static enum error_code copy_files(struct backup *backup, const char *snapshot, struct error *err)
{
    struct directory named_by_snapshot = backup->copy;
    text_format(named_by_snapshot.database, sizeof named_by_snapshot.database, "%s", snapshot);
    struct db db;
    db_open(&db, &named_by_snapshot);
    copy_named_files(backup, &db);
    *err = db.error;
    db_close(&db);
    return err->code ? err->code : folder_sync(&backup->copy.files, err);
}

static enum error_code copy_all(struct backup *backup, struct error *err)
{
    const struct directory *source = &backup->source, *copy = &backup->copy;
    char snapshot[PATH_MAX];
    file_path(&copy->spool, &snapshot_name, snapshot);
    /* Pinned first, so that each file that the snapshot names is still there afterwards. */
    if (folder_pin(&source->files, err) ||
        file_create(&copy->spool, &snapshot_name, &(struct bytes){0}, err) ||
        copy_database(backup, snapshot, err) || copy_files(backup, snapshot, err))
        return err->code;
    enum error_code code = copy_file(backup, &source->root, &copy->root, &token_name, err);
    if (code && code != ERR_NOT_FOUND)
        return code;
    if (rename(snapshot, copy->database) != 0)
        return error_system(err, errno, "naming the copy of the database");
    return folder_sync(&copy->root, err);
}

static void remove_copy(const struct directory *copy)
{
    struct error ignored;
    const struct folder *folders[] = {&copy->root, &copy->files, &copy->spool};
    for (size_t i = 0; i < COUNT(folders); i++)
        folder_sweep(folders[i], NULL, NULL, &ignored);
    (void)rmdir(copy->files.path);
    (void)rmdir(copy->spool.path);
}

/* A start would take the copy's files for leftovers, and remove them. */
static enum error_code refuse_swept(const char *from, const char *to, struct error *err)
{
    static const char *const swept[] = {"spool", "files"};
    for (size_t i = 0; i < COUNT(swept); i++) {
        char path[PATH_MAX];
        struct stat own, named;
        text_format(path, sizeof path, "%s/%s", from, swept[i]);
        if (stat(path, &own) == 0 && stat(to, &named) == 0 && own.st_dev == named.st_dev &&
            own.st_ino == named.st_ino)
            return error_set(err, ERR_INVALID, NULL,
                             "%s is the daemon's own folder; name a new directory", to);
    }
    return ERR_NONE;
}

enum error_code backup_write(const char *from, const char *to, struct backup_totals *totals,
                             struct error *err)
{
    struct backup backup = {0};
    enum error_code code = directory_visit(&backup.source, from, err);
    if (!code && !(code = refuse_swept(from, to, err))) {
        code = directory_open_empty(&backup.copy, to, err);
        if (!code && (code = copy_all(&backup, err)))
            remove_copy(&backup.copy);
        directory_close(&backup.copy);
    }
    directory_close(&backup.source);
    *totals = backup.totals;
    return code;
}
