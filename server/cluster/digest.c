#include "server/cluster/digest.h"

#include <errno.h>
#include <fcntl.h>
#include <gnutls/crypto.h>
#include <string.h>
#include <unistd.h>

enum { BLOCK_BYTES = 64 << 10 };

static enum error_code spell(int status, uint8_t sum[DIGEST_SIZE], struct digest *digest,
                             struct error *err)
{
    size_t room = sizeof digest->text;
    if (status < 0 || gnutls_hex_encode(&(gnutls_datum_t){sum, DIGEST_SIZE}, digest->text, &room))
        return error_set(err, ERR_IO, NULL, "GnuTLS could not take a SHA-256");
    return ERR_NONE;
}

enum error_code digest_of_bytes(const struct bytes *content, struct digest *digest,
                                struct error *err)
{
    uint8_t sum[DIGEST_SIZE];
    digest->size = content->size;
    return spell(gnutls_hash_fast(GNUTLS_DIG_SHA256, content->data, content->size, sum), sum,
                 digest, err);
}

static enum error_code digest_of_descriptor(int file, struct digest *digest, struct error *err)
{
    gnutls_hash_hd_t hash;
    if (gnutls_hash_init(&hash, GNUTLS_DIG_SHA256))
        return error_no_memory(err);
    char block[BLOCK_BYTES];
    ssize_t size = 0;
    int status = 0;
    digest->size = 0;
    while (!status && (size = read(file, block, sizeof block)) > 0) {
        status = gnutls_hash(hash, block, (size_t)size);
        digest->size += (uint64_t)size;
    }
    int number = errno;
    uint8_t sum[DIGEST_SIZE];
    gnutls_hash_deinit(hash, sum);
    return size < 0 ? error_system(err, number, "reading a file to hash it")
                    : spell(status, sum, digest, err);
}

enum error_code digest_of_file(const struct folder *folder, const struct file_name *name,
                               struct digest *digest, struct error *err)
{
    int file = openat(folder->descriptor, name->text, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return error_system(err, errno, "opening a file to hash it");
    enum error_code code = digest_of_descriptor(file, digest, err);
    (void)close(file);
    return code;
}

bool digest_to_bytes(const struct digest *digest, uint8_t sum[DIGEST_SIZE])
{
    size_t size = DIGEST_SIZE;
    gnutls_datum_t text = {(uint8_t *)digest->text, (unsigned)strlen(digest->text)};
    return gnutls_hex_decode(&text, sum, &size) == 0 && size == DIGEST_SIZE;
}
