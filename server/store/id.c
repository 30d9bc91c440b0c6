#include "server/store/id.h"

#include <gnutls/crypto.h>
#include <inttypes.h>
#include <stdio.h>

static enum error_code check(int status, struct error *err)
{
    if (status < 0)
        return error_set(err, ERR_IO, NULL, "GnuTLS failed: %s", gnutls_strerror(status));
    return ERR_NONE;
}

static void spell(char id[ID_SIZE], uint64_t bits)
{
    snprintf(id, ID_SIZE, "%016" PRIx64, bits);
}

enum error_code random_bytes(void *out, size_t size, struct error *err)
{
    return check(gnutls_rnd(GNUTLS_RND_RANDOM, out, size), err);
}

enum error_code id_random(char id[ID_SIZE], struct error *err)
{
    uint64_t bits = 0;
    enum error_code code = random_bytes(&bits, sizeof bits, err);
    spell(id, bits);
    return code;
}

enum error_code id_of_content(char id[ID_SIZE], const struct bytes *content, struct error *err)
{
    uint64_t digest[DIGEST_SIZE / sizeof(uint64_t)] = {0};
    if (content->failed)
        return error_no_memory(err);
    int status = gnutls_hash_fast(GNUTLS_DIG_SHA256, content->data, content->size, digest);
    spell(id, digest[0]);
    return check(status, err);
}
