/*
 * A ticket lets a page watch jobs without holding the token. It carries its own expiry and scope
 * under a signature, so nothing is stored: "1.EXPIRY.JOB~JOB.SIGNATURE", all safe in a URL.
 */
#ifndef DESCENTD_HTTP_TICKET_H
#define DESCENTD_HTTP_TICKET_H

#include "core/descent.h"

struct ticket_key {
    unsigned char bytes[32];
};

/* The token is part of the key, so changing it revokes every ticket. */
enum error_code ticket_key_derive(struct ticket_key *key, const void *secret, size_t secret_size,
                                  const char *token, struct error *err);

/* Appends a ticket as text. `jobs` are ids of jobs, or of sweeps, which take in their trials. With
 * none it covers everything. Times are Unix seconds. */
enum error_code ticket_issue(const struct ticket_key *key, const char *const *jobs, size_t n_jobs,
                             int64_t expiry, struct bytes *out, struct error *err);

/* The jobs that a caller may watch. {0} is all of them. */
struct scope {
    const char *jobs; /* borrowed from the ticket */
    size_t size;
};

enum error_code ticket_verify(const struct ticket_key *key, const char *ticket, int64_t now,
                              struct scope *scope, struct error *err);

/* ERR_FORBIDDEN unless `scope` covers the job or sweep, or everything if `job` is NULL. */
enum error_code scope_check(const struct scope *scope, const char *job, struct error *err);

#endif
