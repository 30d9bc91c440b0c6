#include "server/store/reserve.h"

#include <fcntl.h>
#include <unistd.h>

enum { RESERVE_BYTES = 2 << 20 };

static const char name[] = "descentd.db-reserve";

bool reserve_take(const struct folder *root)
{
    int file = openat(root->descriptor, name, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (file < 0)
        return false;
    bool taken = posix_fallocate(file, 0, RESERVE_BYTES) == 0;
    close(file);
    if (!taken)
        reserve_release(root);
    return taken;
}

bool reserve_release(const struct folder *root)
{
    return unlinkat(root->descriptor, name, 0) == 0;
}
