#include "tests/support/nats_accounts.h"

#include "tests/support/expect.h"

#include <gnutls/abstract.h>

enum { KEY_BYTES = 32 };

/* The place in the alphabet of the letter that a key of this kind starts with. */
enum kind { ACCOUNT = 0, OPERATOR = 14, SEED = 18, USER = 20 };

struct key {
    gnutls_privkey_t secret;
    const char *name, *seed;
};

/* Most significant bit first, without padding. */
static char *spell(const uint8_t *data, size_t size, const char *alphabet, unsigned width)
{
    struct bytes text = {0};
    for (size_t start = 0; start < 8 * size; start += width) {
        unsigned digit = 0;
        for (size_t bit = start; bit < start + width; bit++)
            digit = digit << 1 | (bit < 8 * size && data[bit / 8] >> (7 - bit % 8) & 1);
        bytes_put(&text, &alphabet[digit], 1);
    }
    return keep_text(&text);
}

static char *base64url(const void *data, size_t size)
{
    return spell(data, size, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_", 6);
}

/* The prefix, the key and their CRC-16, in base 32. */
static char *spell_key(const uint8_t *prefix, size_t prefix_size, gnutls_datum_t key)
{
    uint8_t raw[2 + KEY_BYTES + 2];
    assert_int_equal(key.size, KEY_BYTES);
    memcpy(raw, prefix, prefix_size);
    memcpy(raw + prefix_size, key.data, KEY_BYTES);
    gnutls_free(key.data);
    size_t size = prefix_size + KEY_BYTES;
    uint16_t crc = 0;
    for (size_t i = 0; i < size; i++) {
        crc ^= (uint16_t)(raw[i] << 8);
        for (int bit = 0; bit < 8; bit++)
            crc = (uint16_t)(crc << 1 ^ (crc & 0x8000 ? 0x1021 : 0));
    }
    raw[size++] = (uint8_t)crc;
    raw[size++] = (uint8_t)(crc >> 8);
    return spell(raw, size, "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 5);
}

static struct key make_key(enum kind kind)
{
    struct key key = {0};
    gnutls_datum_t name = {0}, seed = {0};
    assert_false(gnutls_privkey_init(&key.secret) ||
                 gnutls_privkey_generate(key.secret, GNUTLS_PK_EDDSA_ED25519,
                                         GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_ED25519), 0) ||
                 gnutls_privkey_export_ecc_raw(key.secret, NULL, &name, NULL, &seed));
    key.name = spell_key((uint8_t[]){(uint8_t)(kind << 3)}, 1, name);
    key.seed =
        spell_key((uint8_t[]){(uint8_t)(SEED << 3 | kind >> 2), (uint8_t)(kind << 6)}, 2, seed);
    return key;
}

static char *sign_token(const struct key *issuer, const struct key *subject, const char *members)
{
    const char *header = quoted("{'typ':'JWT','alg':'ed25519-nkey'}");
    const char *claims = quoted("{'iat':1,'iss':'%s','sub':'%s','nats':{'version':2,%s}}",
                                issuer->name, subject->name, members);
    char *text =
        format("%s.%s", base64url(header, strlen(header)), base64url(claims, strlen(claims)));
    gnutls_datum_t signature = {0};
    assert_false(gnutls_privkey_sign_data2(
        issuer->secret, GNUTLS_SIGN_EDDSA_ED25519, 0,
        &(gnutls_datum_t){(uint8_t *)text, (unsigned)strlen(text)}, &signature));
    text = format("%s.%s", text, base64url(signature.data, signature.size));
    gnutls_free(signature.data);
    return text;
}

struct nats_accounts nats_accounts_make(void)
{
    struct key root = make_key(OPERATOR), system = make_key(ACCOUNT), team = make_key(ACCOUNT),
               user = make_key(USER);
#define NO_LIMITS "'subs':-1,'data':-1,'payload':-1"
    struct nats_accounts accounts = {
        .configuration =
            format("operator: \"%s\"\nsystem_account: %s\nresolver: MEMORY\n"
                   "resolver_preload { %s: \"%s\", %s: \"%s\" }",
                   sign_token(&root, &root, "'type':'operator'"), system.name, system.name,
                   sign_token(&root, &system, "'type':'account'"), team.name,
                   sign_token(&root, &team,
                              "'type':'account','limits':{" NO_LIMITS ",'conn':-1,'imports':-1,"
                              "'disk_storage':-1,'streams':-1,'consumer':-1}")),
        .credentials =
            format("-----BEGIN NATS USER JWT-----\n%s\n------END NATS USER JWT------\n\n"
                   "-----BEGIN USER NKEY SEED-----\n%s\n------END USER NKEY SEED------\n",
                   sign_token(&team, &user, "'type':'user'," NO_LIMITS), user.seed)};
    const struct key keys[] = {root, system, team, user};
    for (size_t i = 0; i < COUNT(keys); i++)
        gnutls_privkey_deinit(keys[i].secret);
    return accounts;
}
