/* How long a job's slices are, and when it takes a checkpoint, wherever it trains. */
#ifndef DESCENTD_JOBS_TEMPO_H
#define DESCENTD_JOBS_TEMPO_H

#include <stdbool.h>

/* Starts as {0}. All are seconds spent in slices. */
struct tempo {
    double trained, next_checkpoint, checkpoint_spacing;
};

/* The job is about to get a new trainer. */
void tempo_start(struct tempo *tempo, bool after_crash);

double tempo_slice_seconds(const struct tempo *tempo);
/* How long, by the clock, its events may wait for company before they are passed on. */
double tempo_event_delay(const struct tempo *tempo);

bool tempo_wants_checkpoint(const struct tempo *tempo);
/* Each is given the processor time that the step took. */
void tempo_checkpoint_taken(struct tempo *tempo, double seconds);
void tempo_checkpoint_saved(struct tempo *tempo, double seconds);

#endif
