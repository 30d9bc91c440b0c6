/* SHA-256 in hexadecimal, which names and vouches for whatever moves over HTTP. */
#ifndef DESCENTD_CLUSTER_DIGEST_H
#define DESCENTD_CLUSTER_DIGEST_H

#include "server/store/directory.h"
#include "server/store/id.h"

struct digest {
    char text[2 * DIGEST_SIZE + 1]; /* empty for no content */
    uint64_t size;                  /* of the content */
};

enum error_code digest_of_bytes(const struct bytes *content, struct digest *digest,
                                struct error *err);
enum error_code digest_of_file(const struct folder *folder, const struct file_name *name,
                               struct digest *digest, struct error *err);
/* False if its text is no SHA-256. */
bool digest_to_bytes(const struct digest *digest, uint8_t sum[DIGEST_SIZE]);

#endif
