/* A stored file's input is the file without its checksum, so that mutations get past that. */
#ifndef TESTS_FUZZ_STORED_H
#define TESTS_FUZZ_STORED_H

#include "tests/fuzz/samples.h"

enum { CHECKSUM_BYTES = 8 };

static inline struct bytes with_checksum(const uint8_t *data, size_t size)
{
    struct bytes file = {0};
    struct error err;
    bytes_put(&file, data, size);
    REQUIRE(!bytes_end_file(&file, &err));
    return file;
}

#endif
