/* A client's key for a request that creates something, so that sending it again creates nothing. */
#ifndef DESCENTD_JOBS_IDEMPOTENCY_H
#define DESCENTD_JOBS_IDEMPOTENCY_H

#include "server/jobs/service.h"
#include "server/store/db.h"
#include "server/store/id.h"

#define IDEMPOTENCY_HEADER "Idempotency-Key"

enum { MAX_IDEMPOTENCY_KEY = 255 };

/* {0} is no key, with which the functions below do nothing. */
struct idempotency {
    char key[MAX_IDEMPOTENCY_KEY + 1];
    uint8_t fingerprint[DIGEST_SIZE]; /* of all that was mixed in */
};

/* Makes these bytes part of what a repeat must match. On any thread. */
enum error_code idempotency_mix(struct idempotency *once, const void *data, size_t size,
                                struct error *err);

/*
 * In the write that creates `id`: keeps the key, or refuses if it is taken. A trigger in the schema
 * drops the key along with `id`.
 */
void idempotency_store(const struct idempotency *once, const char *id, struct db *db);

typedef void service_getter(struct service *service, const char *id, struct caller caller);

/*
 * Stands in for the caller of a creation. If that is refused for any reason and the key is stored,
 * `caller` gets what `get` says of the key's resource, or is told that the request was another.
 * Returns false, having told `caller`, if there is no room.
 */
bool idempotency_guard(struct service *service, const struct idempotency *once, service_getter *get,
                       struct caller *caller);

#endif
