/* Compressed files for tests. Each function appends to `out`. */
#ifndef TESTS_SUPPORT_PACKING_H
#define TESTS_SUPPORT_PACKING_H

#include "core/descent.h"

typedef void packer(struct bytes *out, const void *data, size_t size);

struct packing {
    const char *name;
    packer *pack;
};

/* gzip, zstd and zip, in that order. */
enum { N_PACKERS = 3 };
extern const struct packing packers[N_PACKERS];

/* A zip that holds the same bytes under each of `names`, which end with NULL. */
void pack_zip_files(struct bytes *out, const char *const *names, const void *data, size_t size);

#endif
