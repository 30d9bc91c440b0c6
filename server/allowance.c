#include "server/allowance.h"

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

static void apply_group(struct allowance *allowance, const char *directory, bool unified)
{
    long long quota = read_number(directory, unified ? "cpu.max" : "cpu.cfs_quota_us", 0);
    long long period = read_number(directory, unified ? "cpu.max" : "cpu.cfs_period_us", unified);
    /* Rounded down: a throttled thread would stall its whole team at the next barrier. */
    if (quota > 0 && period > 0)
        allowance->cores = size_min(allowance->cores, size_max((size_t)(quota / period), 1));
    long long memory = read_number(directory, unified ? "memory.max" : "memory.limit_in_bytes", 0);
    if (memory > 0)
        allowance->memory = size_min(allowance->memory, (size_t)memory);
}

/* `line` is "ID:CONTROLLERS:PATH", with no controllers in the unified hierarchy. */
static void apply_hierarchy(struct allowance *allowance, char *line, const char *mount)
{
    (void)strsep(&line, ":");
    const char *controllers = strsep(&line, ":");
    char *path = strsep(&line, "\n");
    while (path) {
        char directory[PATH_MAX];
        text_format(directory, sizeof directory, "%s/%s%s", mount, controllers, path);
        apply_group(allowance, directory, !*controllers);
        char *slash = strrchr(path, '/');
        if (!slash)
            break;
        *slash = '\0';
    }
}

struct allowance allowance_of_cgroups(const char *membership, const char *mount)
{
    struct allowance allowance = {UINT64_MAX, UINT64_MAX};
    FILE *file = fopen(membership, "re");
    if (!file)
        return allowance;
    char line[PATH_MAX];
    while (fgets(line, sizeof line, file))
        apply_hierarchy(&allowance, line, mount);
    (void)fclose(file);
    return allowance;
}

struct allowance allowance_of_process(void)
{
    struct allowance groups = allowance_of_cgroups("/proc/self/cgroup", "/sys/fs/cgroup");
    return (struct allowance){.cores = size_min(groups.cores, uv_available_parallelism()),
                              .memory = size_min(groups.memory, uv_get_total_memory())};
}
