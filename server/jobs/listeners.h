/* The cursors to wake when a job's events are committed. */
#ifndef DESCENTD_JOBS_LISTENERS_H
#define DESCENTD_JOBS_LISTENERS_H

#include <stdint.h>
#include <sys/queue.h>

LIST_HEAD(listeners, interest);

/* The new events are in the tail, from seq `first` on. */
void listeners_wake(struct listeners *listeners, uint64_t first);
/* Their job or sweep has ended with seq `last`, and is about to leave memory. */
void listeners_dismiss(struct listeners *listeners, uint64_t last);

#endif
