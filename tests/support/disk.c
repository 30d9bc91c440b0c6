#include "tests/support/disk.h"

#include "tests/support/expect.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <stdio.h>
#include <unistd.h>

struct disk disk;

/* Only power loss could tell whether the real call was made. */
static int pretend_to_sync(void)
{
    disk.syncs++;
    disk.main_syncs += gettid() == getpid();
    if (disk.delay_ms)
        usleep(disk.delay_ms * 1000);
    while (disk.stalled)
        usleep(1000);
    if (!disk.full && !disk.failing)
        return 0;
    errno = disk.full ? ENOSPC : EIO;
    return -1;
}

int fsync(int fd)
{
    (void)fd;
    return pretend_to_sync();
}

int fdatasync(int fildes)
{
    (void)fildes;
    return pretend_to_sync();
}

int posix_fallocate(int fd, off_t offset, off_t len)
{
    return disk.crowded || ftruncate(fd, offset + len) != 0 ? ENOSPC : 0;
}

const char *disk_new_directory(void)
{
    char *parent = format("%s/descentd-XXXXXX", P_tmpdir);
    assert_non_null(mkdtemp(parent));
    return format("%s/data", parent);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void disk_remove_directory(const char *path)
{
    char *parent = format("%.*s", (int)(strrchr(path, '/') - path), path);
    assert_int_equal(nftw(parent, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

size_t disk_count_files(const char *directory, const char *pattern)
{
    glob_t found = {0};
    size_t count = glob(format("%s/%s", directory, pattern), 0, NULL, &found) ? 0 : found.gl_pathc;
    globfree(&found);
    return count;
}

void disk_write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}
