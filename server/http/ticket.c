#include "server/http/ticket.h"

#include "api/sweep_id.h"

#include <gnutls/crypto.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define VERSION "1."

enum { DIGEST_BYTES = 32, SIGNATURE_LENGTH = 2 * DIGEST_BYTES };

static enum error_code no_hmac(struct error *err)
{
    return error_set(err, ERR_IO, NULL, "GnuTLS could not compute HMAC-SHA256");
}

enum error_code ticket_key_derive(struct ticket_key *key, const void *secret, size_t secret_size,
                                  const char *token, struct error *err)
{
    if (gnutls_hmac_fast(GNUTLS_MAC_SHA256, secret, secret_size, token, strlen(token), key->bytes))
        return no_hmac(err);
    return ERR_NONE;
}

static bool sign(const struct ticket_key *key, const char *text, size_t length, char *signature)
{
    unsigned char digest[DIGEST_BYTES];
    size_t size = SIGNATURE_LENGTH + 1;
    return !gnutls_hmac_fast(GNUTLS_MAC_SHA256, key->bytes, sizeof key->bytes, text, length,
                             digest) &&
           !gnutls_hex_encode(&(gnutls_datum_t){digest, sizeof digest}, signature, &size);
}

enum error_code ticket_issue(const struct ticket_key *key, const char *const *jobs, size_t n_jobs,
                             int64_t expiry, struct bytes *out, struct error *err)
{
    size_t start = out->size;
    bytes_printf(out, VERSION "%" PRId64 ".", expiry);
    for (size_t i = 0; i < n_jobs; i++)
        bytes_printf(out, "%s%s", i ? "~" : "", jobs[i]);
    if (out->failed)
        return error_no_memory(err);

    char signature[SIGNATURE_LENGTH + 1];
    if (!sign(key, out->data + start, out->size - start, signature))
        return no_hmac(err);
    bytes_printf(out, ".%s", signature);
    return out->failed ? error_no_memory(err) : ERR_NONE;
}

enum error_code ticket_verify(const struct ticket_key *key, const char *ticket, int64_t now,
                              struct scope *scope, struct error *err)
{
    const char *last_dot = strrchr(ticket, '.');
    char signature[SIGNATURE_LENGTH + 1];
    if (!last_dot || strlen(last_dot + 1) != SIGNATURE_LENGTH ||
        strncmp(ticket, VERSION, strlen(VERSION)) != 0 ||
        !sign(key, ticket, (size_t)(last_dot - ticket), signature) ||
        gnutls_memcmp(signature, last_dot + 1, SIGNATURE_LENGTH) != 0)
        return error_set(err, ERR_UNAUTHORIZED, "ticket",
                         "the ticket is not valid; get a new one from POST /v1/tickets");

    char *after_expiry;
    if (strtoll(ticket + strlen(VERSION), &after_expiry, 10) <= now)
        return error_set(err, ERR_UNAUTHORIZED, "ticket",
                         "the ticket has expired; get a new one from POST /v1/tickets");
    const char *jobs = after_expiry + 1;
    *scope = (struct scope){.jobs = jobs, .size = (size_t)(last_dot - jobs)};
    return ERR_NONE;
}

enum error_code scope_check(const struct scope *scope, const char *job, struct error *err)
{
    if (!scope->size)
        return ERR_NONE;
    if (!job)
        return error_set(err, ERR_FORBIDDEN, "ticket",
                         "the ticket covers only some jobs; name them with ?jobs= or ?sweep=");
    for (size_t at = 0; at < scope->size;) {
        size_t length = strcspn(scope->jobs + at, "~.");
        if (strlen(job) == length && memcmp(job, scope->jobs + at, length) == 0)
            return ERR_NONE;
        if (length == SWEEP_ID_LENGTH && id_is_trial_of(job, scope->jobs + at))
            return ERR_NONE;
        at += length + 1;
    }
    return error_set(err, ERR_FORBIDDEN, "ticket", "the ticket does not cover \"%.64s\"", job);
}
