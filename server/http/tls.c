#include "server/http/tls.h"

#include <errno.h>
#include <string.h>

static enum error_code load(const char *flag, const char *path, gnutls_datum_t *text,
                            struct error *err)
{
    if (gnutls_load_file(path, text))
        return error_set(err, ERR_IO, flag, "%s: cannot read %.256s: %s", flag, path,
                         strerror(errno));
    return ERR_NONE;
}

enum error_code tls_load(struct tls *tls, const char *certificate, const char *key,
                         struct error *err)
{
    if (load("--tls-cert", certificate, &tls->certificate, err) ||
        load("--tls-key", key, &tls->key, err))
        return err->code;
    /* libmicrohttpd would only fail to start, without saying why. */
    gnutls_certificate_credentials_t trial;
    if (gnutls_certificate_allocate_credentials(&trial))
        return error_no_memory(err);
    int status = gnutls_certificate_set_x509_key_mem(trial, &tls->certificate, &tls->key,
                                                     GNUTLS_X509_FMT_PEM);
    gnutls_certificate_free_credentials(trial);
    if (status < 0)
        return error_set(err, ERR_INVALID, "--tls-cert",
                         "--tls-cert and --tls-key must be a certificate chain and its unencrypted "
                         "key, both in PEM: %s",
                         gnutls_strerror(status));
    return ERR_NONE;
}

void tls_free(struct tls *tls)
{
    gnutls_free(tls->certificate.data);
    gnutls_free(tls->key.data);
}
