#include "tests/support/identity.h"

#include "tests/support/expect.h"

#include <gnutls/x509.h>
#include <time.h>
#include <unistd.h>

static const char *save(gnutls_datum_t text)
{
    char *path = format("/tmp/descentd-pem-XXXXXX");
    int file = mkstemp(path);
    assert_int_equal(write(file, text.data, text.size), text.size);
    close(file);
    gnutls_free(text.data);
    return path;
}

void make_identity(const char **certificate_path, const char **key_path)
{
    static const unsigned char loopback[] = {127, 0, 0, 1};
    gnutls_x509_privkey_t key = NULL;
    gnutls_x509_crt_t certificate = NULL;
    gnutls_datum_t key_text = {0}, certificate_text = {0};
    assert_false(gnutls_x509_privkey_init(&key) || gnutls_x509_crt_init(&certificate) ||
                 gnutls_x509_privkey_generate(
                     key, GNUTLS_PK_ECDSA, GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1), 0) ||
                 gnutls_x509_crt_set_version(certificate, 3) ||
                 gnutls_x509_crt_set_serial(certificate, "1", 1) ||
                 gnutls_x509_crt_set_dn(certificate, "CN=127.0.0.1", NULL) ||
                 gnutls_x509_crt_set_subject_alt_name(certificate, GNUTLS_SAN_IPADDRESS, loopback,
                                                      sizeof loopback, GNUTLS_FSAN_SET) ||
                 gnutls_x509_crt_set_activation_time(certificate, time(NULL) - 60) ||
                 gnutls_x509_crt_set_expiration_time(certificate, time(NULL) + 3600) ||
                 gnutls_x509_crt_set_key(certificate, key) ||
                 gnutls_x509_crt_sign2(certificate, certificate, key, GNUTLS_DIG_SHA256, 0) ||
                 gnutls_x509_crt_export2(certificate, GNUTLS_X509_FMT_PEM, &certificate_text) ||
                 gnutls_x509_privkey_export2(key, GNUTLS_X509_FMT_PEM, &key_text));
    *certificate_path = save(certificate_text);
    *key_path = save(key_text);
    gnutls_x509_crt_deinit(certificate);
    gnutls_x509_privkey_deinit(key);
}
