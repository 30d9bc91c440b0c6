/* Bytes from the loop into a file, written, hashed and synced on the pool. */
#ifndef DESCENTD_HTTP_SPOOL_H
#define DESCENTD_HTTP_SPOOL_H

#include "core/descent.h"

#include <gnutls/crypto.h>
#include <uv.h>

/* Starts as {0} with the first group set. Others read it only where `busy` allows. */
struct spool {
    uv_loop_t *loop;
    void (*progressed)(struct spool *spool); /* on the loop, after each step on the pool */
    const char *path;                        /* may wait until the first step */
    uint8_t *digest;                         /* if set, the file is hashed into it and synced */

    /* The loop's. */
    struct bytes waiting;
    uint64_t written;
    bool busy, ended, flushed, finished, failed;

    /* The pool's while `busy`. */
    uv_work_t work;
    struct bytes writing;
    bool opened;
    int file;
    gnutls_hash_hd_t hash;
    struct error error;
};

/* Whether enough is waiting that the sender should pause. */
bool spool_is_full(const struct spool *spool);
/* Whether enough is waiting to be worth a step. */
bool spool_has_block(const struct spool *spool);
/* Starts the next step, if one is due and none is running. */
void spool_advance(struct spool *spool);
/* Off the loop, when it is not busy. Removes the file unless `keep` is set. */
void spool_close(struct spool *spool, bool keep);

#endif
