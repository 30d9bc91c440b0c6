/* Scratch directories, and a disk that can be slow or full: this takes over fsync and fdatasync. */
#ifndef TESTS_SUPPORT_DISK_H
#define TESTS_SUPPORT_DISK_H

#include <stdatomic.h>
#include <stddef.h>

struct disk {
    atomic_uint delay_ms;   /* added to every sync */
    atomic_bool stalled;    /* syncs wait while this is set */
    atomic_bool full;       /* syncs fail with ENOSPC */
    atomic_bool failing;    /* or with EIO */
    atomic_bool crowded;    /* nothing can be set aside */
    atomic_uint syncs;      /* that have begun */
    atomic_uint main_syncs; /* of those, on the main thread */
};

extern struct disk disk;

/* A path whose parent is new and empty. */
const char *disk_new_directory(void);
/* Removes it, with that parent. */
void disk_remove_directory(const char *path);

/* Those that match a pattern such as "files/?*.model". */
size_t disk_count_files(const char *directory, const char *pattern);
void disk_write_file(const char *path, const char *text);

#endif
