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
    bool renamed; /* for the owner to set: `name` was asked for, and is not just the file's */
    struct table *table;  /* for the owner to set; released with the upload */
    char *stored_options; /* of the dataset that service_reread_dataset found, printed */
    char id[ID_SIZE];     /* set by upload_finish */
};

/* Touches no file. */
enum error_code upload_create(struct service *service, struct upload **upload, struct error *err);

/* Gives it its id, which follows from the digest, the options and a name that was asked for. */
enum error_code upload_finish(struct upload *upload, const struct read_options *options,
                              struct error *err);

/* On the loop. Its files are removed in the background. `upload` may be NULL. */
void upload_free(struct upload *upload);

#endif
