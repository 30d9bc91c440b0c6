/* The data directory and its database, with one thread that writes and one that reads. */
#ifndef DESCENTD_STORE_STORE_H
#define DESCENTD_STORE_STORE_H

#include "server/store/db.h"
#include "server/store/errand.h"

struct store;

/*
 * Removes what interrupted work left behind, then runs `start` in a transaction on the calling
 * thread. The store keeps the loop alive only while an errand is away.
 */
enum error_code store_open(uv_loop_t *loop, const char *path, errand_query *start, void *context,
                           struct store **store, struct error *err);
/* No errand is away. The loop's next turn frees the rest. */
void store_close(struct store *store);

const struct directory *store_directory(const struct store *store);

/* It sees every write that was done before this call. */
void store_read(struct store *store, struct errand *errand, errand_query *query, errand_done *done);

/*
 * Writes are applied, and are done, in the order of these calls. One that is done without an error
 * is on the disk; one with an error changed nothing. `query` may run again after being rolled back,
 * so it sets its results afresh each time.
 */
void store_write(struct store *store, struct errand *errand, errand_query *query,
                 errand_done *done);

#endif
