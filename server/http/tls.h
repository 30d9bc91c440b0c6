/* The certificate and key for HTTPS. */
#ifndef DESCENTD_HTTP_TLS_H
#define DESCENTD_HTTP_TLS_H

#include "core/descent.h"

#include <gnutls/gnutls.h>

/* PEM text, terminated. {0} is plain HTTP. */
struct tls {
    gnutls_datum_t certificate, key;
};

/* Reads both files and checks that they belong together. Free it also after a failure. */
enum error_code tls_load(struct tls *tls, const char *certificate, const char *key,
                         struct error *err);
void tls_free(struct tls *tls);

#endif
