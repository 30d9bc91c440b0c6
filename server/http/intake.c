#include "server/http/intake.h"

#include "server/heap.h"
#include "server/http/reading.h"
#include "server/http/spool.h"

#include <inttypes.h>
#include <stdlib.h>

#define INTAKE_OF(pointer, member) \
    ((struct intake *)((char *)(pointer)-offsetof(struct intake, member)))

/* A smaller table leaves too little free memory to be worth giving back. */
enum { TRIM_BYTES = 4 << 20 };

struct intake {
    const struct intake_setup *setup;
    struct upload *upload; /* NULL until the disk is needed, and once it is taken */
    struct spool spool;
    struct reading reading;
    uint64_t size;
    bool final, taken;
    struct error no_room; /* set once the disk is down to --min-free */
    uv_work_t cleanup;

    void *context;
    void (*unblocked)(void *context);
    void (*done)(void *context, const struct error *error);
    void (*closed)(void *context);
};

static void close_files(uv_work_t *work)
{
    struct intake *intake = INTAKE_OF(work, cleanup);
    reading_close(&intake->reading);
    spool_close(&intake->spool, intake->taken);
    if (intake->spool.written >= TRIM_BYTES)
        heap_trim();
}

static void after_closing(uv_work_t *work, int status)
{
    (void)status;
    struct intake *intake = INTAKE_OF(work, cleanup);
    void (*closed)(void *context) = intake->closed;
    void *context = intake->context;
    upload_free(intake->upload);
    free(intake);
    closed(context);
}

static const struct error *failure(const struct intake *intake)
{
    if (intake->no_room.code)
        return &intake->no_room;
    if (intake->spool.failed)
        return &intake->spool.error;
    if (intake->final && reading_has_ended(&intake->reading) && intake->reading.error.code)
        return &intake->reading.error;
    return NULL;
}

/* Starts whatever is due. A callback may close the intake, so each comes last. */
static void advance(struct intake *intake)
{
    struct spool *spool = &intake->spool;
    if (intake->closed) {
        if (!spool->busy && !intake->reading.busy)
            (void)uv_queue_work(intake->setup->loop, &intake->cleanup, close_files, after_closing);
        return;
    }
    if (intake->reading.request.durable)
        (void)service_check_disk(intake->setup->service, 0, &intake->no_room);
    const struct error *error = failure(intake);
    if (!error && intake->upload) {
        spool_advance(spool);
        if (spool->written || spool->flushed)
            reading_advance(&intake->reading, spool->written, spool->flushed);
    }

    void (*done)(void *context, const struct error *error) = intake->done;
    if (done && (error || (spool->finished && reading_has_ended(&intake->reading)))) {
        intake->done = NULL;
        done(intake->context, error);
    } else if (!spool->ended && !intake_is_full(intake)) {
        intake->unblocked(intake->context);
    }
}

static void spool_progressed(struct spool *spool)
{
    advance(INTAKE_OF(spool, spool));
}

static void reading_progressed(struct reading *reading)
{
    advance(INTAKE_OF(reading, reading));
}

struct intake *intake_create(const struct intake_setup *setup, bool stored,
                             void (*unblocked)(void *context), void *context)
{
    struct intake *intake = malloc(sizeof *intake);
    if (!intake)
        return NULL;
    *intake = (struct intake){
        .setup = setup,
        .spool = {.loop = setup->loop, .progressed = spool_progressed},
        .reading = {.loop = setup->loop,
                    .progressed = reading_progressed,
                    .crew = service_crew(setup->service),
                    .threads = setup->threads,
                    .request = {.durable = stored, .max_bytes = setup->max_bytes}},
        .unblocked = unblocked,
        .context = context,
    };
    return intake;
}

static void use_upload(struct intake *intake, struct upload *upload)
{
    intake->upload = upload;
    intake->spool.path = intake->reading.source_path = upload->source_path;
    intake->spool.digest = intake->reading.request.durable ? upload->digest : NULL;
    intake->reading.request.path = upload->table_path;
}

static enum error_code use_disk(struct intake *intake, struct error *err)
{
    struct upload *upload;
    if (intake->upload)
        return ERR_NONE;
    if (upload_create(intake->setup->service, &upload, err))
        return err->code;
    use_upload(intake, upload);
    return ERR_NONE;
}

void intake_adopt(struct intake *intake, struct upload *upload)
{
    use_upload(intake, upload);
    intake->spool.written = WHOLE_FILE;
    intake->spool.ended = intake->spool.flushed = intake->spool.finished = true;
}

enum error_code intake_too_large(uint64_t max_bytes, struct error *err)
{
    return error_set(err, ERR_TOO_LARGE, NULL,
                     "the upload is larger than %" PRIu64
                     " bytes; send less, or start descentd with a higher --max-upload",
                     max_bytes);
}

enum error_code intake_append(struct intake *intake, const void *data, size_t size,
                              struct error *err)
{
    const struct error *error = failure(intake);
    if (error) {
        *err = *error;
        return err->code;
    }
    intake->size += size;
    if (intake->size > intake->setup->max_bytes)
        return intake_too_large(intake->setup->max_bytes, err);
    bytes_put(&intake->spool.waiting, data, size);
    if (intake->spool.waiting.failed)
        return error_no_memory(err);
    if (!spool_has_block(&intake->spool))
        return ERR_NONE;
    if (use_disk(intake, err))
        return err->code;
    spool_advance(&intake->spool);
    return ERR_NONE;
}

bool intake_is_full(const struct intake *intake)
{
    return spool_is_full(&intake->spool) && !failure(intake);
}

const struct bytes *intake_memory(const struct intake *intake)
{
    return intake->upload || intake->taken ? NULL : &intake->spool.waiting;
}

enum error_code intake_read(struct intake *intake, const struct read_options *options,
                            const struct read_hints *hints, bool final, struct error *err)
{
    if (hints)
        intake->reading.request.hints = hints;
    intake->final = final;
    return reading_want(&intake->reading, options, err);
}

void intake_finish(struct intake *intake, void (*done)(void *context, const struct error *error))
{
    struct error err;
    if (use_disk(intake, &err)) {
        done(intake->context, &err);
        return;
    }
    intake->spool.ended = true;
    intake->done = done;
    advance(intake);
}

const struct table *intake_table(const struct intake *intake)
{
    return intake->reading.table;
}

struct upload *intake_take(struct intake *intake)
{
    struct upload *upload = intake->upload;
    upload->table = intake->reading.table;
    intake->reading.table = NULL;
    intake->upload = NULL;
    intake->taken = true;
    return upload;
}

void intake_close(struct intake *intake, void (*closed)(void *context))
{
    intake->closed = closed;
    if (intake_memory(intake)) {
        close_files(&intake->cleanup);
        after_closing(&intake->cleanup, 0);
    } else {
        advance(intake);
    }
}
