#include "server/jobs/tempo.h"

#include <math.h>

/* A job's first slices are shorter, so that its first loss is seen at once. */
static const double FIRST_SLICE_SECONDS = 0.002, SLICE_SECONDS = 0.020;
/* Checkpoints are at least this far apart, and further if they would take more than this share. */
static const double CHECKPOINT_SECONDS = 2, CHECKPOINT_SHARE = 0.01;
/* After a crash they start closer, so that a daemon which keeps being killed still gets on. */
static const double FIRST_CHECKPOINT_SECONDS = 0.01;
/* Each commit takes a core from training for a moment, so a job's are spaced out as it ages. */
static const double MAX_DELAY_SECONDS = 0.05, DELAY_SHARE = 0.1;

void tempo_start(struct tempo *tempo, bool after_crash)
{
    tempo->checkpoint_spacing = after_crash ? FIRST_CHECKPOINT_SECONDS : CHECKPOINT_SECONDS;
    tempo->next_checkpoint = tempo->trained + tempo->checkpoint_spacing;
}

double tempo_slice_seconds(const struct tempo *tempo)
{
    return fmin(fmax(tempo->trained, FIRST_SLICE_SECONDS), SLICE_SECONDS);
}

double tempo_event_delay(const struct tempo *tempo)
{
    return fmin(tempo->trained * DELAY_SHARE, MAX_DELAY_SECONDS);
}

bool tempo_wants_checkpoint(const struct tempo *tempo)
{
    return tempo->trained >= tempo->next_checkpoint;
}

void tempo_checkpoint_taken(struct tempo *tempo, double seconds)
{
    tempo->next_checkpoint = tempo->trained + seconds / CHECKPOINT_SHARE;
}

void tempo_checkpoint_saved(struct tempo *tempo, double seconds)
{
    tempo->checkpoint_spacing = fmin(2 * tempo->checkpoint_spacing, CHECKPOINT_SECONDS);
    tempo->next_checkpoint += fmax(tempo->checkpoint_spacing, seconds / CHECKPOINT_SHARE);
}
