/* Drives a table reader on the pool, in slices, behind a file that may still be growing. */
#ifndef DESCENTD_HTTP_READING_H
#define DESCENTD_HTTP_READING_H

#include "server/jobs/crew.h"

#include <uv.h>

/* Stands for the size of a file that was whole from the start. */
#define WHOLE_FILE UINT64_MAX

/* Starts as {0} with the first group set. Others read it only where `busy` allows. */
struct reading {
    uv_loop_t *loop;
    void (*progressed)(struct reading *reading); /* on the loop, after each slice */
    struct crew *crew;
    unsigned threads;
    const char *source_path;     /* may wait until the first slice */
    struct read_request request; /* but for its options */

    /* The loop's. */
    struct bytes wanted; /* the options, printed */
    bool busy, outdated;

    /* The pool's while `busy`. */
    uv_work_t work;
    struct read_options options, next_options;
    bool restart, complete, opened;
    uint64_t available;
    int source;
    struct reader *reader;
    struct table *table;
    struct error error;
};

/* Copies `options`. If they differ from the last, the reading starts again. */
enum error_code reading_want(struct reading *reading, const struct read_options *options,
                             struct error *err);
/* Starts the next slice over the source's first `available` bytes, if one is due. */
void reading_advance(struct reading *reading, uint64_t available, bool complete);
/* Whether `table` or `error` holds the outcome for the wanted options. */
bool reading_has_ended(const struct reading *reading);
/* Off the loop, when it is not busy. Removes the table's file unless `table` was taken. */
void reading_close(struct reading *reading);

#endif
