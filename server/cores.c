#include "server/cores.h"

#include "core/descent.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

/* Number `index` on a file's first line; 0 if it is absent or "max". */
static long long read_number(const char *directory, const char *name, int index)
{
    char text[PATH_MAX + 32];
    text_format(text, sizeof text, "%s/%s", directory, name);
    FILE *file = fopen(text, "re");
    if (!file)
        return 0;
    char *at = fgets(text, sizeof text, file);
    (void)fclose(file);
    long long number = 0;
    for (int i = 0; at && i <= index; i++)
        number = strtoll(at, &at, 10);
    return number;
}

static unsigned group_quota(const char *directory, bool unified)
{
    long long quota = read_number(directory, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    long long period = read_number(directory, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
    if (quota <= 0 || period <= 0)
        return UINT_MAX;
    /* Rounded down: a throttled thread would stall its whole team at the next barrier. */
    return (unsigned)size_min(size_max((size_t)(quota / period), 1), UINT_MAX);
}

/* `line` is "ID:CONTROLLERS:PATH", with no controllers in the unified hierarchy. */
static unsigned hierarchy_quota(char *line, const char *mount)
{
    (void)strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    char *path = strsep(&line, "\n");
    unsigned cores = UINT_MAX;
    while (path) {
        char directory[PATH_MAX];
        text_format(directory, sizeof directory, "%s/%s%s", mount, controllers, path);
        cores = (unsigned)size_min(cores, group_quota(directory, !*controllers));
        char *slash = strrchr(path, '/');
        if (!slash)
            break;
        *slash = '\0';
    }
    return cores;
}

unsigned cores_quota(const char *membership, const char *mount)
{
    unsigned cores = UINT_MAX;
    FILE *file = fopen(membership, "re");
    if (!file)
        return cores;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file))
        cores = (unsigned)size_min(cores, hierarchy_quota(line, mount));
    (void)fclose(file);
    return cores;
}

unsigned cores_allowed(void)
{
    return (unsigned)size_min(uv_available_parallelism(),
                              cores_quota("/proc/self/cgroup", "/sys/fs/cgroup"));
}
