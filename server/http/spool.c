#include "server/http/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { BLOCK_BYTES = 256 << 10, FULL_BYTES = 2 << 20, WRITEBACK_BYTES = 8 << 20 };

static const char doing[] = "storing the upload";

bool spool_is_full(const struct spool *spool)
{
    return spool->waiting.size >= FULL_BYTES;
}

bool spool_has_block(const struct spool *spool)
{
    return spool->waiting.size >= BLOCK_BYTES;
}

static enum error_code open_file(struct spool *spool)
{
    spool->file = open(spool->path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (spool->file < 0)
        return error_system(&spool->error, errno, doing);
    spool->opened = true;
    if (spool->digest && gnutls_hash_init(&spool->hash, GNUTLS_DIG_SHA256)) {
        spool->hash = NULL;
        return error_no_memory(&spool->error);
    }
    return ERR_NONE;
}

/* Keeps the disk busy during the transfer, so that the final sync has little left to do. */
static void start_writeback(const struct spool *spool)
{
    uint64_t from = spool->written / WRITEBACK_BYTES * WRITEBACK_BYTES;
    if (spool->written + spool->writing.size >= from + WRITEBACK_BYTES)
        (void)sync_file_range(spool->file, (off_t)from, WRITEBACK_BYTES, SYNC_FILE_RANGE_WRITE);
}

static void write_block(uv_work_t *work)
{
    struct spool *spool = work->data;
    const struct bytes *block = &spool->writing;
    if ((!spool->opened && open_file(spool)) ||
        file_write(spool->file, block->data, block->size, doing, &spool->error) || !spool->hash)
        return;
    start_writeback(spool);
    if (block->size && gnutls_hash(spool->hash, block->data, block->size))
        error_set(&spool->error, ERR_IO, NULL, "GnuTLS could not hash the upload");
}

static void sync_file(uv_work_t *work)
{
    struct spool *spool = work->data;
    gnutls_hash_output(spool->hash, spool->digest);
    if (fsync(spool->file))
        error_system(&spool->error, errno, doing);
}

static void after_step(uv_work_t *work, int status)
{
    (void)status;
    struct spool *spool = work->data;
    bool synced = spool->flushed;
    spool->busy = false;
    spool->failed = spool->error.code != ERR_NONE;
    if (!spool->failed) {
        spool->written += spool->writing.size;
        spool->writing.size = 0;
        spool->flushed = spool->ended && !spool->waiting.size;
        spool->finished = spool->flushed && (synced || !spool->digest);
    }
    spool->progressed(spool);
}

void spool_advance(struct spool *spool)
{
    if (spool->busy || spool->failed || spool->finished ||
        !(spool->ended || spool_has_block(spool)))
        return;
    struct bytes emptied = spool->writing;
    spool->writing = spool->waiting;
    spool->waiting = emptied;
    spool->busy = true;
    spool->work.data = spool;
    (void)uv_queue_work(spool->loop, &spool->work, spool->flushed ? sync_file : write_block,
                        after_step);
}

void spool_close(struct spool *spool, bool keep)
{
    if (spool->hash)
        gnutls_hash_deinit(spool->hash, NULL);
    if (spool->opened)
        (void)close(spool->file);
    if (spool->opened && !keep)
        (void)unlink(spool->path);
    bytes_free(&spool->waiting);
    bytes_free(&spool->writing);
}
