#include "server/jobs/idempotency.h"

#include "server/jobs/call.h"
#include "server/jobs/state.h"

#include <gnutls/crypto.h>
#include <stdlib.h>
#include <string.h>

enum error_code idempotency_mix(struct idempotency *once, const void *data, size_t size,
                                struct error *err)
{
    uint8_t mixed[DIGEST_SIZE];
    if (!once->key[0])
        return ERR_NONE;
    if (gnutls_hmac_fast(GNUTLS_MAC_SHA256, once->fingerprint, DIGEST_SIZE, data, size, mixed))
        return error_set(err, ERR_IO, NULL, "GnuTLS could not hash the request");
    memcpy(once->fingerprint, mixed, DIGEST_SIZE);
    return ERR_NONE;
}

static sqlite3_stmt *find_key(const struct idempotency *once, struct db *db)
{
    return DB_RUN(db, "SELECT resource, fingerprint = ?2 FROM idempotency WHERE key = ?1",
                  sql_text(once->key), sql_blob(once->fingerprint, DIGEST_SIZE));
}

void idempotency_store(const struct idempotency *once, const char *id, struct db *db)
{
    if (!once->key[0])
        return;
    if (find_key(once, db))
        db_refuse(db, ERR_WRONG_STATE, IDEMPOTENCY_HEADER,
                  "what this " IDEMPOTENCY_HEADER " made has just been deleted; send it again");
    DB_RUN(db, "INSERT INTO idempotency VALUES (?1, ?2, ?3)", sql_text(once->key),
           sql_blob(once->fingerprint, DIGEST_SIZE), sql_text(id));
}

struct guard {
    struct call call; /* its id becomes the key's resource */
    struct idempotency once;
    service_getter *get;
    struct error refusal;
};

static void read_key(void *errand, struct db *db)
{
    struct guard *guard = errand;
    sqlite3_stmt *row = find_key(&guard->once, db);
    if (!row)
        db_fail(db, &guard->refusal);
    else if (row_integer(row, 1))
        text_format(guard->call.id, sizeof guard->call.id, "%s", row_text(row, 0));
    else
        db_refuse(db, ERR_INVALID, IDEMPOTENCY_HEADER,
                  "this " IDEMPOTENCY_HEADER " came with another request, which made %s; "
                  "give each new request a key of its own",
                  row_text(row, 0));
}

static void key_read(void *errand)
{
    struct guard *guard = errand;
    struct call *call = &guard->call;
    if (call->errand.error.code)
        answer_error(call->caller, &call->errand.error);
    else
        guard->get(call->service, call->id, call->caller);
    free(guard);
}

static void creation_answered(void *context, const struct answer *answer)
{
    struct guard *guard = context;
    if (answer->error) {
        guard->refusal = *answer->error;
        store_read(guard->call.service->store, &guard->call.errand, read_key, key_read);
        return;
    }
    guard->call.caller.done(guard->call.caller.context, answer);
    free(guard);
}

bool idempotency_guard(struct service *service, const struct idempotency *once, service_getter *get,
                       struct caller *caller)
{
    if (!once->key[0])
        return true;
    struct guard *guard = call_create(sizeof *guard, service, "", *caller);
    if (!guard)
        return false;
    guard->once = *once;
    guard->get = get;
    *caller = (struct caller){creation_answered, guard};
    return true;
}
