#include "server/cluster/worker/stock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_WORKERS_OF_A_MACHINE = 4096, MAX_FILES = 1024 };

static struct stocked *add(struct stock *stock, const char *name, uint64_t size)
{
    struct stocked *file = calloc(1, sizeof *file);
    if (!file)
        return NULL;
    text_format(file->name.text, sizeof file->name.text, "%s", name);
    file->size = size;
    TAILQ_INSERT_HEAD(&stock->files, file, link);
    return file;
}

static bool take_over(void *context, const char *name)
{
    struct stock *stock = context;
    struct stat status;
    return fstatat(stock->directory.files.descriptor, name, &status, 0) == 0 &&
           add(stock, name, (uint64_t)status.st_size);
}

enum error_code stock_open(struct stock *stock, const char *path, uint64_t limit, struct error *err)
{
    TAILQ_INIT(&stock->files);
    stock->limit = limit;
    struct directory *directory = &stock->directory;
    for (unsigned number = 1; !stock->opened; number++) {
        char own[PATH_MAX];
        (void)snprintf(own, sizeof own, "%s/worker-%u", path, number);
        stock->opened = !directory_open(directory, own, err);
        if (!stock->opened)
            directory_close(directory);
        if (!stock->opened && (err->code != ERR_WRONG_STATE || number == MAX_WORKERS_OF_A_MACHINE))
            return err->code;
    }
    if (folder_sweep(&directory->spool, NULL, NULL, err))
        return err->code;
    return folder_sweep(&directory->files, take_over, stock, err);
}

void stock_close(struct stock *stock)
{
    for (struct stocked *file = TAILQ_FIRST(&stock->files), *next; file; file = next) {
        next = TAILQ_NEXT(file, link);
        free(file);
    }
    if (stock->opened)
        directory_close(&stock->directory);
}

/* Makes room for the newest file. Those that are in use stay, whatever the limit. */
static void trim(struct stock *stock, const struct stocked *newest)
{
    uint64_t size = newest->size, count = 1;
    for (struct stocked *file = TAILQ_NEXT(newest, link), *next; file; file = next) {
        next = TAILQ_NEXT(file, link);
        size += file->size;
        if (file->users || (size <= stock->limit && ++count <= MAX_FILES))
            continue;
        size -= file->size;
        file_remove(&stock->directory.files, &file->name);
        TAILQ_REMOVE(&stock->files, file, link);
        free(file);
    }
}

static enum error_code verify(const struct folder *folder, const struct file_name *name,
                              const struct digest *expected, struct error *err)
{
    struct digest found;
    if (digest_of_file(folder, name, &found, err))
        return err->code;
    if (strcmp(found.text, expected->text) != 0)
        return error_set(err, ERR_DAMAGED, NULL, "file %s arrived damaged", expected->text);
    return ERR_NONE;
}

static enum error_code download(const struct directory *directory, struct client *client,
                                const struct digest *digest, const struct file_name *name,
                                struct error *err)
{
    const struct folder *spool = &directory->spool;
    int file =
        openat(spool->descriptor, name->text, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (file < 0)
        return error_system(err, errno, "creating a file in the cache");
    char path[32 + sizeof digest->text];
    text_format(path, sizeof path, "/v1/files/%s", digest->text);
    enum error_code code = client_download(client, path, file, err);
    (void)close(file);
    if (!code)
        code = verify(spool, name, digest, err);
    if (!code && renameat(spool->descriptor, name->text, directory->files.descriptor, name->text))
        code = error_system(err, errno, "moving a file into the cache");
    if (code)
        file_remove(spool, name);
    return code;
}

enum error_code stock_fetch(struct stock *stock, struct client *client, const struct digest *digest,
                            struct stocked **file, struct error *err)
{
    struct file_name name; /* as much of the hash as it holds */
    text_format(name.text, sizeof name.text, "%s", digest->text);
    struct stocked *found = TAILQ_FIRST(&stock->files);
    while (found && strcmp(found->name.text, name.text) != 0)
        found = TAILQ_NEXT(found, link);
    if (!found && !(found = add(stock, name.text, digest->size)))
        return error_no_memory(err);
    TAILQ_REMOVE(&stock->files, found, link);
    TAILQ_INSERT_HEAD(&stock->files, found, link);
    found->users++;
    trim(stock, found);

    const struct folder *files = &stock->directory.files;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): trimming starts after this file */
    bool is_here = found->verified ? faccessat(files->descriptor, name.text, R_OK, 0) == 0
                                   : !verify(files, &name, digest, err);
    found->verified = is_here || !download(&stock->directory, client, digest, &name, err);
    if (!found->verified) {
        found->users--;
        return err->code;
    }
    *file = found;
    return ERR_NONE;
}
