#ifndef TESTS_SUPPORT_IDENTITY_H
#define TESTS_SUPPORT_IDENTITY_H

/* Two new PEM files, for the caller to remove: a self-signed certificate for 127.0.0.1, and its
 * key. */
void make_identity(const char **certificate_path, const char **key_path);

#endif
