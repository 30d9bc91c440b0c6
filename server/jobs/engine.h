/* The part of a job that works on the pool: its slices, and the writing of its files. */
#ifndef DESCENTD_JOBS_ENGINE_H
#define DESCENTD_JOBS_ENGINE_H

#include "server/jobs/inputs.h"
#include "server/jobs/record.h"
#include "server/jobs/share.h"
#include "server/jobs/tempo.h"

struct engine {
    struct errand errand;
    struct inputs inputs;
    struct trainer *trainer; /* made by the first slice */

    /* What the trainer starts from. */
    const char *id;
    const struct train_config *config;
    const struct directory *directory;
    struct crew *crew;
    struct features *shared;                         /* retained; NULL to fit them */
    struct file_name checkpoint_file, fallback_file; /* one that will not serve is cleared */
    struct file_name from_file;                      /* empty unless it continues another job */
    uint64_t events_stored, clock_step;

    /* The next slice's terms. */
    unsigned threads;
    double seconds;
    bool take_checkpoint;
    uint64_t hold_at; /* as trainer_hold_at takes it */

    /* What it did. */
    struct slice slice;
    bool advanced; /* `slice` is set */
    struct bytes events, checkpoint;
    double served, checkpoint_seconds;
    unsigned threads_wanted;
};

void engine_set_terms(struct engine *engine, const struct sharer *sharer, const struct tempo *tempo,
                      unsigned threads);
/* An errand_work. */
void engine_slice(void *engine, struct error *err);
/* Sets `events` to those of `slice`, as the log stores them. */
enum error_code engine_record_events(struct engine *engine, struct error *err);
/* Its trainer's, or without a trainer the one that it was given, if any. Off the loop. */
enum error_code engine_last_checkpoint(struct engine *engine, struct bytes *out, struct error *err);
/* Gives back all its memory. Best done off the loop. */
void engine_clear(struct engine *engine);

/* And gives its memory back to the system. */
void model_release_on_pool(uv_loop_t *loop, struct model *model);

/* The processor time that the calling thread has used. */
double thread_seconds(void);

/* A model and a checkpoint on their way to the spool. Either may be absent. */
struct snapshot {
    struct errand errand;
    const struct folder *spool;
    struct model *model; /* retained */
    struct model_origin origin;
    struct bytes checkpoint; /* taken already */
    struct engine *engine;   /* if set, it is cleared */
    bool take_checkpoint;    /* of that engine, first */
    uint64_t step;           /* of the checkpoint */
    bool ending;
    bool exiting; /* the process is, so trimming its heap would only hold that up */

    /* Both files or neither. */
    struct job_file model_file, checkpoint_file;
    double seconds; /* of processor time */
};

/* An errand_work. It releases all that the snapshot holds. */
void snapshot_write(void *snapshot, struct error *err);

#endif
