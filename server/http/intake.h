/*
 * A table on its way in: a small one stays in memory, and a larger one is spooled to a file and
 * read while it arrives. Everything here is called on the loop and never waits for the disk.
 */
#ifndef DESCENTD_HTTP_INTAKE_H
#define DESCENTD_HTTP_INTAKE_H

#include "server/jobs/upload.h"

struct intake_setup {
    uv_loop_t *loop;
    struct service *service;
    unsigned threads;
    uint64_t max_bytes;
};

struct intake;

/*
 * `stored` says that it is to become a dataset. `unblocked` is called when a full intake may be
 * offered more. NULL if there is no room.
 */
struct intake *intake_create(const struct intake_setup *setup, bool stored,
                             void (*unblocked)(void *context), void *context);

/* Also reports a failure of earlier bytes, as soon as no later option could mend it. */
enum error_code intake_append(struct intake *intake, const void *data, size_t size,
                              struct error *err);
bool intake_is_full(const struct intake *intake);
/* In place of any bytes: takes an upload whose source exists. */
void intake_adopt(struct intake *intake, struct upload *upload);

/* All its bytes, or NULL if they have gone to the disk. */
const struct bytes *intake_memory(const struct intake *intake);

/*
 * Says how to read it. Unless `final`, a later call may change the options, which reads it again.
 * `hints` may be NULL; they are borrowed until it is closed, and do not change.
 */
enum error_code intake_read(struct intake *intake, const struct read_options *options,
                            const struct read_hints *hints, bool final, struct error *err);

/* After the last byte and the final options. `done` runs once, unless it is closed first. */
void intake_finish(struct intake *intake, void (*done)(void *context, const struct error *error));

/* After a successful finish: borrows the table, or hands over the files with the table. */
const struct table *intake_table(const struct intake *intake);
struct upload *intake_take(struct intake *intake);

/* Stops the work, removes what was not taken, frees it and calls `closed`, perhaps at once. */
void intake_close(struct intake *intake, void (*closed)(void *context));

/* The refusal of a table of more than `max_bytes`. */
enum error_code intake_too_large(uint64_t max_bytes, struct error *err);

#endif
