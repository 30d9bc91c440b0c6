/*
 * The event log. It is kept in runs, which are events of one job with consecutive seqs, so that
 * storing and announcing cost little for each event. The newest runs also stay in memory.
 */
#ifndef DESCENTD_JOBS_EVENT_LOG_H
#define DESCENTD_JOBS_EVENT_LOG_H

#include "server/jobs/record.h"

#include <sys/queue.h>

/* Events on their way to the log are a `struct bytes` of records, each behind its size. */
size_t events_begin_record(struct bytes *events);
/* `start` is what events_begin_record gave before the record was appended. */
void events_end_record(struct bytes *events, size_t start);
/* Steps over the next record. It is empty and `events` has failed if there is none. */
struct bytes_reader events_next_record(struct bytes_reader *events);

struct run {
    STAILQ_ENTRY(run) link;
    uint64_t first, last;
    char job[ID_SIZE];
    const char *name; /* the job's, or NULL */
    size_t size;
    char records[];
};

STAILQ_HEAD(runs, run);

void runs_free(struct runs *runs);

/* Numbers and stores events of the job, of which it reads only what never changes. Sets `runs`. */
void log_append(struct db *db, const struct record *job, const struct bytes *events,
                struct runs *runs);
/* The first run that ends after `seq`, or NULL. */
struct run *log_read_run(struct db *db, uint64_t seq);
/* The highest seq ever given. */
uint64_t log_read_head(struct db *db);

enum { TAIL_RUNS = 8192 };

/* Every committed event after `floor`, up to `head`. */
struct tail {
    uint64_t floor, head;
    struct run *ring[TAIL_RUNS];
    size_t oldest, count, bytes;
};

/* Takes runs that have just been committed. */
void tail_extend(struct tail *tail, struct runs *runs);
/* The run that holds the event after `seq`, which is at least `floor` and below `head`. */
const struct run *tail_find(const struct tail *tail, uint64_t seq);
void tail_clear(struct tail *tail);

#endif
