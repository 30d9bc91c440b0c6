#include "core/base/file.h"

#include <errno.h>
#include <unistd.h>

enum error_code file_write(int file, const void *data, size_t size, const char *doing,
                           struct error *err)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return error_system(err, errno, doing);
        done += written > 0 ? (size_t)written : 0;
    }
    return ERR_NONE;
}
