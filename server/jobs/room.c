/* Whether the service takes on more: the cap on unfinished jobs, and the disk's floor. */
#include "api/quantity.h"
#include "server/jobs/state.h"

#include <sys/statvfs.h>

uint64_t service_free_disk(const struct service *service)
{
    struct statvfs disk;
    if (fstatvfs(service->directory->root.descriptor, &disk) || !disk.f_blocks)
        return UINT64_MAX;
    return (uint64_t)disk.f_bavail * disk.f_frsize;
}

enum error_code service_check_disk(const struct service *service, uint64_t coming,
                                   struct error *err)
{
    uint64_t floor = service->limits.min_free;
    uint64_t left = floor ? service_free_disk(service) : UINT64_MAX;
    if (left >= floor && left - floor >= coming)
        return ERR_NONE;
    return error_set(err, ERR_DISK_FULL, NULL,
                     "the disk has %s free, %s the %s that --min-free keeps; delete jobs or "
                     "datasets, or start descentd with a lower --min-free",
                     size_text(left).text,
                     left < floor ? "which is less than" : "and this upload would cut into",
                     size_text(floor).text);
}

enum error_code service_check_room(const struct service *service, struct error *err)
{
    size_t most = service->limits.max_queued;
    if (most && service->n_jobs + service->n_submissions >= most)
        return error_set(err, ERR_TOO_MANY, NULL,
                         "%zu jobs have yet to end, which is the limit; wait, cancel some, or "
                         "start descentd with a higher --max-queued",
                         most);
    return service_check_disk(service, 0, err);
}
