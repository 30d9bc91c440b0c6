#include "server/http/reading.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Bounds how long a hang-up or a stop waits, and how long training goes without the helpers. */
static const double SLICE_SECONDS = 0.05;

enum error_code reading_want(struct reading *reading, const struct read_options *options,
                             struct error *err)
{
    struct bytes printed = {0};
    read_options_print(options, &printed);
    if (printed.failed) {
        bytes_free(&printed);
        return error_no_memory(err);
    }
    reading->outdated |= !reading->wanted.data || strcmp(reading->wanted.data, printed.data) != 0;
    bytes_free(&reading->wanted);
    reading->wanted = printed;
    return ERR_NONE;
}

static void discard_progress(struct reading *reading)
{
    reader_free(reading->reader);
    if (reading->table)
        (void)unlink(reading->request.path);
    table_release(reading->table);
    read_options_free(&reading->options);
    reading->reader = NULL;
    reading->table = NULL;
}

static enum error_code restart(struct reading *reading)
{
    discard_progress(reading);
    reading->options = reading->next_options;
    reading->next_options = (struct read_options){0};
    reading->request.options = &reading->options;
    if (!reading->opened) {
        reading->source = open(reading->source_path, O_RDONLY | O_CLOEXEC);
        reading->opened = reading->source >= 0;
    }
    if (!reading->opened)
        return error_system(&reading->error, errno, "opening the upload");
    return reader_create(&reading->request, reading->source, &reading->reader, &reading->error);
}

static void read_slice(uv_work_t *work)
{
    struct reading *reading = work->data;
    if (reading->error.code || (reading->restart && restart(reading)))
        return;
    if (reading->available == WHOLE_FILE) {
        struct stat status;
        if (fstat(reading->source, &status)) {
            error_system(&reading->error, errno, "measuring the upload");
            return;
        }
        reading->available = (uint64_t)status.st_size;
    }
    struct team *team = crew_borrow(reading->crew, reading->threads);
    if (!reader_advance(reading->reader, reading->available, reading->complete,
                        clock_seconds() + SLICE_SECONDS, team, &reading->table, &reading->error))
        reading->error.code = ERR_NONE;
    crew_return(team);
    if (reading->table || reading->error.code) {
        reader_free(reading->reader);
        reading->reader = NULL;
    }
}

static void after_slice(uv_work_t *work, int status)
{
    (void)status;
    struct reading *reading = work->data;
    reading->busy = false;
    reading->progressed(reading);
}

bool reading_has_ended(const struct reading *reading)
{
    return !reading->busy && !reading->outdated && (reading->table || reading->error.code);
}

void reading_advance(struct reading *reading, uint64_t available, bool complete)
{
    if (reading->busy || !reading->wanted.data || reading_has_ended(reading) ||
        !(reading->outdated || complete || reader_has_work(reading->reader, available)))
        return;
    reading->restart = reading->outdated;
    if (reading->outdated) {
        reading->outdated = false;
        read_options_free(&reading->next_options);
        reading->error.code =
            read_options_parse(&reading->next_options, reading->wanted.data, &reading->error);
    }
    reading->available = available;
    reading->complete = complete;
    reading->busy = true;
    reading->work.data = reading;
    (void)uv_queue_work(reading->loop, &reading->work, read_slice, after_slice);
}

void reading_close(struct reading *reading)
{
    discard_progress(reading);
    read_options_free(&reading->next_options);
    bytes_free(&reading->wanted);
    if (reading->opened)
        (void)close(reading->source);
}
