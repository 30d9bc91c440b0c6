/*
 * The data directory. A file is written and synced in spool/, and becomes a stored file when the
 * writer moves it to files/ and names it in the database. Names are random and never used twice.
 * Any thread may call these; those that take an error wait for the disk, except file_name_new.
 */
#ifndef DESCENTD_STORE_DIRECTORY_H
#define DESCENTD_STORE_DIRECTORY_H

#include "server/store/id.h"

#include <limits.h>

/* Empty for no file. */
struct file_name {
    char text[32];
};

struct file_names {
    struct file_name *items;
    size_t count, capacity;
};

/* Passes over an empty name. False if there is no room. */
bool file_names_add(struct file_names *names, const struct file_name *name);

enum { DIRECTORY_PATH_SIZE = PATH_MAX - 2 * sizeof(struct file_name) };

struct folder {
    char path[DIRECTORY_PATH_SIZE];
    int descriptor;
};

struct directory {
    struct folder root, spool, files;
    char database[PATH_MAX];
};

/* Creates and locks it, and changes nothing that it holds. Close it also after a failure. */
enum error_code directory_open(struct directory *directory, const char *path, struct error *err);
/* The same for one that must be absent or empty. It is given no database. */
enum error_code directory_open_empty(struct directory *directory, const char *path,
                                     struct error *err);
/* Opens one that a daemon may be using, to read it. Close it also after a failure. */
enum error_code directory_visit(struct directory *directory, const char *path, struct error *err);
void directory_close(struct directory *directory);

/* Asks the daemon to remove no file from the folder until it is closed. */
enum error_code folder_pin(const struct folder *folder, struct error *err);
/* One who pins it after this has given false finds every transaction before it committed. */
bool folder_is_pinned(const struct folder *folder);

/* Removes each file of which `keep` does not approve. Without `keep`, removes them all. */
enum error_code folder_sweep(const struct folder *folder,
                             bool (*keep)(void *context, const char *name), void *context,
                             struct error *err);
enum error_code folder_sync(const struct folder *folder, struct error *err);

/* `kind` is a short word that becomes the extension. */
enum error_code file_name_new(struct file_name *name, const char *kind, struct error *err);
void file_path(const struct folder *folder, const struct file_name *name, char path[PATH_MAX]);

/* Writes and syncs a new file. A failure leaves none. */
enum error_code file_create(const struct folder *folder, const struct file_name *name,
                            const struct bytes *content, struct error *err);
/* For a file that another has written. Adds its size to `*size`. */
enum error_code file_sync(const char *path, uint64_t *size, struct error *err);
enum error_code file_read(const struct folder *folder, const struct file_name *name,
                          struct bytes *content, struct error *err);
/* An upload's bytes have no checksum but their SHA-256. Others are ERR_DAMAGED. It gives up once
 * `stop`, which may be NULL, is true. */
enum error_code file_check_source(const char *path, const uint8_t digest[DIGEST_SIZE],
                                  const atomic_bool *stop, struct error *err);
void file_remove(const struct folder *folder, const struct file_name *name);

#endif
