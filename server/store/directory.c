#include "server/store/directory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <gnutls/crypto.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PRIVATE_FOLDER = 0700, PRIVATE_FILE = 0600, HASHED_AT_ONCE = 64 << 10 };

static enum error_code path_error(struct error *err, const char *verb, const char *path)
{
    int number = errno;
    char doing[320];
    text_format(doing, sizeof doing, "%s %s", verb, path);
    return error_system(err, number, doing);
}

/* A new folder's own entry must reach the disk too, or power loss takes all that is in it. */
static enum error_code make_folder(const char *path, struct error *err)
{
    if (mkdir(path, PRIVATE_FOLDER) != 0)
        return errno == EEXIST ? ERR_NONE : path_error(err, "creating", path);
    char parent[PATH_MAX];
    uint64_t ignored = 0;
    snprintf(parent, sizeof parent, "%s/..", path);
    return file_sync(parent, &ignored, err);
}

static enum error_code make_folders(char *path, struct error *err)
{
    for (char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        enum error_code code = slash > path ? make_folder(path, err) : ERR_NONE;
        *slash = '/';
        if (code)
            return code;
    }
    return make_folder(path, err);
}

enum opening { MAKE, FIND };

static enum error_code open_folder(struct folder *folder, const char *root, const char *suffix,
                                   enum opening opening, struct error *err)
{
    char *path = folder->path;
    if (snprintf(path, sizeof folder->path, "%s%s", root, suffix) >= (int)sizeof folder->path)
        return error_set(err, ERR_INVALID, NULL, "the data directory's path is too long");
    if (opening == MAKE && make_folders(path, err))
        return err->code;
    folder->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder->descriptor < 0 ? path_error(err, "opening", path) : ERR_NONE;
}

/* The lock is on the directory itself, and ends with the process however that ends. */
static enum error_code lock(const struct folder *root, struct error *err)
{
    if (flock(root->descriptor, LOCK_EX | LOCK_NB) == 0)
        return ERR_NONE;
    if (errno != EWOULDBLOCK)
        return path_error(err, "locking", root->path);
    return error_set(err, ERR_WRONG_STATE, NULL,
                     "another descentd is using %s; stop it, or choose another --data-dir",
                     root->path);
}

static bool note_presence(void *context, const char *name)
{
    (void)name;
    *(bool *)context = true;
    return true;
}

/* Whatever the database does not name is swept away, so the folders must be ours from the start. */
static enum error_code claim(struct directory *directory, struct error *err)
{
    if (access(directory->database, F_OK) == 0)
        return ERR_NONE;
    bool occupied = false;
    if (folder_sweep(&directory->spool, note_presence, &occupied, err) ||
        folder_sweep(&directory->files, note_presence, &occupied, err))
        return err->code;
    if (occupied)
        return error_set(err, ERR_WRONG_STATE, NULL,
                         "%s has files in spool/ or files/ but no database; restore descentd.db, "
                         "or choose another --data-dir",
                         directory->root.path);
    /* SQLite gives its other files the mode of this one. */
    int file = open(directory->database, O_WRONLY | O_CREAT | O_CLOEXEC, PRIVATE_FILE);
    if (file < 0)
        return path_error(err, "creating", directory->database);
    close(file);
    return folder_sync(&directory->root, err);
}

static void directory_init(struct directory *directory, const char *path)
{
    directory->root.descriptor = directory->spool.descriptor = directory->files.descriptor = -1;
    snprintf(directory->database, sizeof directory->database, "%s/descentd.db", path);
}

static enum error_code make_inner_folders(struct directory *directory, struct error *err)
{
    const char *path = directory->root.path;
    enum error_code code = open_folder(&directory->spool, path, "/spool", MAKE, err);
    return code ? code : open_folder(&directory->files, path, "/files", MAKE, err);
}

/* A volume may belong to another user, and /tmp to all. What we put in it is private anyway. */
static void make_private(const struct folder *root)
{
    struct stat status;
    if (fstat(root->descriptor, &status) == 0 && !(status.st_mode & S_ISVTX))
        (void)fchmod(root->descriptor, PRIVATE_FOLDER);
}

enum error_code directory_open(struct directory *directory, const char *path, struct error *err)
{
    struct folder *root = &directory->root;
    directory_init(directory, path);
    if (open_folder(root, path, "", MAKE, err) || lock(root, err) ||
        make_inner_folders(directory, err) || claim(directory, err))
        return err->code;
    make_private(root);
    return ERR_NONE;
}

/* A file system of its own comes with this one. */
static bool note_content(void *context, const char *name)
{
    return strcmp(name, "lost+found") == 0 || note_presence(context, name);
}

enum error_code directory_open_empty(struct directory *directory, const char *path,
                                     struct error *err)
{
    struct folder *root = &directory->root;
    bool occupied = false;
    directory_init(directory, path);
    if (open_folder(root, path, "", MAKE, err) || folder_sweep(root, note_content, &occupied, err))
        return err->code;
    if (occupied)
        return error_set(err, ERR_WRONG_STATE, NULL, "%s is not empty; name a new directory", path);
    if (lock(root, err) || make_inner_folders(directory, err))
        return err->code;
    make_private(root);
    return ERR_NONE;
}

enum error_code directory_visit(struct directory *directory, const char *path, struct error *err)
{
    directory_init(directory, path);
    if (access(directory->database, F_OK) != 0 && errno == ENOENT)
        return error_set(err, ERR_NOT_FOUND, NULL,
                         "%s is not a data directory; give the daemon's --data-dir", path);
    enum error_code code = open_folder(&directory->root, path, "", FIND, err);
    return code ? code : open_folder(&directory->files, path, "/files", FIND, err);
}

void directory_close(struct directory *directory)
{
    const struct folder *folders[] = {&directory->files, &directory->spool, &directory->root};
    for (size_t i = 0; i < COUNT(folders); i++)
        if (folders[i]->descriptor >= 0)
            close(folders[i]->descriptor);
}

enum error_code folder_pin(const struct folder *folder, struct error *err)
{
    return flock(folder->descriptor, LOCK_SH) ? path_error(err, "locking", folder->path) : ERR_NONE;
}

bool folder_is_pinned(const struct folder *folder)
{
    if (flock(folder->descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK;
    (void)flock(folder->descriptor, LOCK_UN);
    return false;
}

enum error_code folder_sweep(const struct folder *folder,
                             bool (*keep)(void *context, const char *name), void *context,
                             struct error *err)
{
    DIR *listing = opendir(folder->path);
    if (!listing)
        return path_error(err, "listing", folder->path);
    /* cppcheck-suppress readdirCalled ; no other thread has this listing */
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (entry->d_name[0] != '.' && !(keep && keep(context, entry->d_name)))
            (void)unlinkat(folder->descriptor, entry->d_name, 0);
    closedir(listing);
    return ERR_NONE;
}

enum error_code folder_sync(const struct folder *folder, struct error *err)
{
    return fsync(folder->descriptor) ? error_system(err, errno, "syncing a folder") : ERR_NONE;
}

enum error_code file_name_new(struct file_name *name, const char *kind, struct error *err)
{
    char id[ID_SIZE];
    enum error_code code = id_random(id, err);
    snprintf(name->text, sizeof name->text, "%s.%s", id, kind);
    return code;
}

bool file_names_add(struct file_names *names, const struct file_name *name)
{
    if (!name->text[0])
        return true;
    if (!array_reserve(&names->items, &names->capacity, names->count + 1, sizeof *name))
        return false;
    names->items[names->count++] = *name;
    return true;
}

void file_path(const struct folder *folder, const struct file_name *name, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/%s", folder->path, name->text);
}

enum error_code file_create(const struct folder *folder, const struct file_name *name,
                            const struct bytes *content, struct error *err)
{
    int file = openat(folder->descriptor, name->text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                      PRIVATE_FILE);
    if (file < 0)
        return error_system(err, errno, "creating a file");
    enum error_code code = file_write(file, content->data, content->size, "writing a file", err);
    if (!code && fdatasync(file) != 0)
        code = error_system(err, errno, "syncing a file");
    if (code)
        file_remove(folder, name);
    close(file);
    return code;
}

enum error_code file_sync(const char *path, uint64_t *size, struct error *err)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return error_system(err, errno, "opening a file to sync it");
    struct stat status;
    enum error_code code = ERR_NONE;
    if (fsync(file) == 0 && fstat(file, &status) == 0)
        *size += (uint64_t)status.st_size;
    else
        code = error_system(err, errno, "syncing a file");
    close(file);
    return code;
}

enum error_code file_read(const struct folder *folder, const struct file_name *name,
                          struct bytes *content, struct error *err)
{
    char path[PATH_MAX];
    file_path(folder, name, path);
    FILE *file = fopen(path, "rbe");
    if (!file)
        return path_error(err, "opening", name->text);
    struct stat status;
    enum error_code code = ERR_NONE;
    void *room;
    if (fstat(fileno(file), &status) != 0)
        code = path_error(err, "measuring", name->text);
    else if (!(room = bytes_extend(content, (size_t)status.st_size)))
        code = error_no_memory(err);
    else if (fread(room, 1, (size_t)status.st_size, file) != (size_t)status.st_size)
        code = path_error(err, "reading", name->text);
    fclose(file);
    return code;
}

enum error_code file_check_source(const char *path, const uint8_t digest[DIGEST_SIZE],
                                  const atomic_bool *stop, struct error *err)
{
    gnutls_hash_hd_t hash;
    if (gnutls_hash_init(&hash, GNUTLS_DIG_SHA256))
        return error_no_memory(err);
    int file = open(path, O_RDONLY | O_CLOEXEC);
    char block[HASHED_AT_ONCE];
    ssize_t size = -1;
    while (file >= 0 && (size = read(file, block, sizeof block)) > 0 && !(stop && *stop))
        gnutls_hash(hash, block, (size_t)size);
    enum error_code code =
        size ? error_system(err, size > 0 ? ECANCELED : errno, "reading a stored upload")
             : ERR_NONE;
    if (file >= 0)
        close(file);
    uint8_t found[DIGEST_SIZE];
    gnutls_hash_deinit(hash, found);
    if (code || memcmp(found, digest, sizeof found) == 0)
        return code;
    return error_set(err, ERR_DAMAGED, NULL,
                     "the stored upload is damaged; delete the datasets that were read from it "
                     "and upload it again");
}

void file_remove(const struct folder *folder, const struct file_name *name)
{
    if (name->text[0])
        (void)unlinkat(folder->descriptor, name->text, 0);
}
