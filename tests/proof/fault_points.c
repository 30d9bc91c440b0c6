/*
 * Linked into a daemon, this makes its allocations and its file writes fail on demand. The linker's
 * --wrap brings our own calls here, and the plain definitions at the end take SQLite's as well.
 */
#include "tests/proof/fault_plan.h"

#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <jansson.h>
#include <sqlite3.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* JSON takes an allocation for each value, and they all fail the same way. */
enum { JSON_ALLOCATIONS_A_POINT = 13 };

static struct fault_plan *plan;

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
extern const char __executable_start[];

static void note_callers(void)
{
    void *callers[FAULT_CALLERS] = {0};
    backtrace(callers, FAULT_CALLERS);
    for (size_t i = 0; i < FAULT_CALLERS; i++)
        plan->callers[i] = (size_t)callers[i] - (size_t)__executable_start - 1;
}

static bool fails(enum fault_kind kind)
{
    if (plan->kind != (int)kind || plan->to_pass-- > 0 || plan->to_fail-- <= 0)
        return false;
    if (!atomic_exchange(&plan->fired, true))
        note_callers();
    errno = kind == FAULT_MEMORY ? ENOMEM : plan->error;
    return true;
}

static bool is_stored_file(int file)
{
    struct stat status;
    return file > STDERR_FILENO && fstat(file, &status) == 0 && S_ISREG(status.st_mode);
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and lists */
#define POINT(type, name, parameters, arguments, condition, failure) \
    type __real_##name parameters;                                   \
    type __wrap_##name parameters                                    \
    {                                                                \
        return (condition) ? (failure) : __real_##name arguments;    \
    }
#define ALLOCATION(name, parameters, arguments) \
    POINT(void *, name, parameters, arguments, fails(FAULT_MEMORY), NULL)

/* clang-format off */
ALLOCATION(malloc, (size_t size), (size))
ALLOCATION(calloc, (size_t count, size_t size), (count, size))
ALLOCATION(realloc, (void *old, size_t size), (old, size))
ALLOCATION(reallocarray, (void *old, size_t count, size_t size), (old, count, size))
ALLOCATION(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
ALLOCATION(strdup, (const char *text), (text))
ALLOCATION(strndup, (const char *text, size_t size), (text, size))
POINT(void *, mmap, (void *at, size_t size, int access, int flags, int file, off_t offset),
      (at, size, access, flags, file, offset), fails(FAULT_MEMORY), MAP_FAILED)
POINT(int, sqlite3_step, (sqlite3_stmt *statement), (statement), fails(FAULT_MEMORY), SQLITE_NOMEM)

POINT(ssize_t, write, (int file, const void *data, size_t size), (file, data, size),
      is_stored_file(file) && fails(FAULT_WRITE), -1)
POINT(int, open, (const char *path, int flags, mode_t mode), (path, flags, mode),
      (flags & O_CREAT) && fails(FAULT_WRITE), -1)
POINT(int, openat, (int folder, const char *path, int flags, mode_t mode),
      (folder, path, flags, mode), (flags & O_CREAT) && fails(FAULT_WRITE), -1)
POINT(int, renameat, (int from, const char *old, int to, const char *name), (from, old, to, name),
      fails(FAULT_WRITE), -1)
/* clang-format on */

static json_malloc_t allocate_json;

static void *mostly_allocate_json(size_t size)
{
    static atomic_uint count;
    return ++count % JSON_ALLOCATIONS_A_POINT ? __real_malloc(size) : allocate_json(size);
}

void __real_json_set_alloc_funcs(json_malloc_t allocate, json_free_t release);
void __wrap_json_set_alloc_funcs(json_malloc_t allocate, json_free_t release)
{
    allocate_json = allocate;
    __real_json_set_alloc_funcs(mostly_allocate_json, release);
}

__attribute__((constructor)) static void find_plan(void)
{
    const char *file = getenv(FAULT_PLAN);
    plan = __real_mmap(NULL, sizeof *plan, PROT_READ | PROT_WRITE, MAP_SHARED,
                       file ? (int)strtol(file, NULL, 10) : -1, 0);
    if (plan == MAP_FAILED)
        abort();
}
/* NOLINTEND(bugprone-macro-parentheses) */
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    return fails(FAULT_WRITE) ? -1 : syscall(SYS_pwrite64, fd, buf, n, offset);
}

/* Only power loss could tell whether the real call was made. */
int fsync(int fd)
{
    (void)fd;
    return fails(FAULT_WRITE) ? -1 : 0;
}

int fdatasync(int fildes)
{
    return fsync(fildes);
}
