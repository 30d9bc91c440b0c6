/* What the files of a worker's loop share. */
#ifndef DESCENTD_CLUSTER_WORKER_STATE_H
#define DESCENTD_CLUSTER_WORKER_STATE_H

#include "server/cluster/bulletin.h"
#include "server/cluster/worker/porter.h"
#include "server/jobs/cache.h"
#include "server/jobs/engine.h"
#include "server/jobs/scheduler.h"

#include <stddef.h>

/* A bulletin on its way to the daemon. */
struct parcel {
    struct errand errand;
    enum { PARCEL_IDLE, PARCEL_SENDING, PARCEL_FAILED } state;
    struct bulletin bulletin; /* until it is packed */
    struct bytes packed;
    uint64_t number;
    enum bulletin_kind kind;
    bool has_model, has_checkpoint, by_http;

    double seconds;          /* of processor time */
    struct directive answer; /* if it went by HTTP */
};

/* A stint has at most one bulletin under way, and gathers the next meanwhile. */
struct outbox {
    struct bulletin gathering;
    struct parcel parcel;
    double sent_at, next_model_at;
    double failing_since; /* 0 unless the parcel's last try failed */

    struct model *kept; /* NULL unless it is newer than the last that was sent */
    struct model_origin sent_origin;
    bool has_status;
    struct train_status status; /* after the last slice */
};

enum stint_phase {
    STINT_ARRIVED,
    STINT_OPENING,
    STINT_BETWEEN,
    STINT_SLICING,
    STINT_CLOSING,
    STINT_CLOSED, /* it has no trainer any more, and sends its last bulletin */
};

/* A job, for as long as this worker has it. */
struct stint {
    struct worker *worker;
    TAILQ_ENTRY(stint) link;
    struct arrival *arrival;
    struct directive directive;
    enum stint_phase phase;

    struct engine engine;
    struct claim claim;
    struct sharer sharer;
    struct tempo tempo;
    struct outbox outbox;

    bool ended, returning;    /* its trainer has ended; the worker wants to be rid of it */
    struct error trouble;     /* why the worker gives it up, if it does */
    bool dropped;             /* nothing more is sent */
    enum lease_end lease_end; /* once it is dropped */
};

#define STINT_OF(pointer, member) \
    ((struct stint *)((char *)(pointer)-offsetof(struct stint, member)))

struct worker {
    uv_loop_t *loop;
    struct porter porter;
    struct client *client; /* for bulletins, which are still sent while the porter stops */
    uv_timer_t tick;

    struct crew *crew;
    struct scheduler scheduler;
    struct cache tables;
    struct shares shares;
    TAILQ_HEAD(stints, stint) stints;

    /* It holds on to the features of the last job, which a sweep's next trial will want. */
    struct job_request last_request;
    struct sharer last_sharer;

    double busy_at, rests_until;
    bool stopping, porter_stopped;
    struct error failure;
};

/* worker.c */

/* After any change to a stint. `arrived` says that it is a new one. */
void worker_note_load(struct worker *worker, bool arrived);
void worker_keep_features(struct worker *worker, const struct sharer *sharer);

/* stint.c */

void stint_begin(struct worker *worker, struct arrival *arrival);
/* Takes whatever step is now possible. */
void stint_advance(struct stint *stint);
/* These three leave it to the caller to advance the stint. */
void stint_direct(struct stint *stint, const struct directive *directive);
void stint_drop(struct stint *stint, enum lease_end end);
/* The worker then takes no job for a while, so that this one goes to another. */
void stint_give_up(struct stint *stint, const struct error *err);
bool stint_is_held(const struct stint *stint);
bool stint_is_leaving(const struct stint *stint);

/* outbox.c */

enum error_code outbox_add_slice(struct stint *stint, struct error *err);
/* Whether the stint must wait for the daemon. */
bool outbox_lags(const struct stint *stint);
/* Sends a bulletin if there is reason to. */
void outbox_flush(struct stint *stint);
void outbox_retry(struct stint *stint);
/* Off the loop. */
void outbox_clear(struct outbox *outbox);

#endif
