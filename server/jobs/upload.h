/*
 * A dataset on its way in. Its owner writes the two files, on any thread, and need not sync them;
 * until the service stores it, it is nothing but those files.
 */
#ifndef DESCENTD_JOBS_UPLOAD_H
#define DESCENTD_JOBS_UPLOAD_H

#include "server/jobs/service.h"
#include "server/store/id.h"

#include <limits.h>

struct upload {
    /* For the owner to create. After service_reread_dataset the source exists, to be read only. */
    char source_path[PATH_MAX], table_path[PATH_MAX];
    uint8_t digest[DIGEST_SIZE]; /* for the owner to set: the source's SHA-256 */
    char *name;                  /* for the owner to set, or leave NULL; freed with the upload */

    /* Set by upload_finish. */
    char id[ID_SIZE];
    struct table *table;
};

/* Touches no file. */
enum error_code upload_create(struct service *service, struct upload **upload, struct error *err);

/*
 * Opens the table, so it runs off the loop. The id follows from the digest and from `options`,
 * which are the dataset's options alone, in any order and without a "data." before their names.
 */
enum error_code upload_finish(struct upload *upload, const struct form *options, struct error *err);

/* On the loop. Its files are removed in the background. `upload` may be NULL. */
void upload_free(struct upload *upload);

#endif
