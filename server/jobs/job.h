/* A job that has not ended, as the loop holds it. */
#ifndef DESCENTD_JOBS_JOB_H
#define DESCENTD_JOBS_JOB_H

#include "server/jobs/engine.h"
#include "server/jobs/state.h"

#include <stddef.h>

enum job_phase {
    JOB_PARKED,  /* it holds no tables and no trainer */
    JOB_OPENING, /* its tables */
    JOB_BETWEEN, /* two slices */
    JOB_SLICING,
    JOB_PARKING,
    JOB_AWAY, /* its slices, if it has any, come from elsewhere */
};

/* Changes that reach the disk together, along with the job's record. */
struct changes {
    struct bytes events;
    struct file_names adopted, dropped;
    unsigned statuses; /* how often the status changed */
    bool urgent;       /* the job waits for its record to be stored */
};

/* A job has at most one write under way, and gathers the next meanwhile. */
struct journal {
    struct errand errand;
    enum { JOURNAL_IDLE, JOURNAL_WRITING, JOURNAL_FAILED } state;
    struct changes gathering, writing;
    double written_at;
    unsigned failures; /* of the write under way */
    bool used_reserve; /* it took what was left of a full disk */

    /* The record as it was when the write began. */
    enum job_status status;
    struct file_name model, checkpoint, fallback;
    bool comes_to_rest; /* the job is paused, or has ended or is about to */
    struct bytes record;
    struct runs runs;
};

/* A caller who waits for the job to be in some state. */
struct order {
    TAILQ_ENTRY(order) link;
    struct caller caller;
    enum job_status wanted; /* JOB_QUEUED stands for any that runs */
    double given_at;
};

TAILQ_HEAD(orders, order);

struct job {
    struct service *service;
    TAILQ_ENTRY(job) link;
    struct record record;  /* it runs ahead of the disk */
    enum job_status shown; /* the status that is committed */
    uint64_t first_seq;    /* 0 if it is not known */
    struct journal journal;

    enum job_phase phase;
    enum job_status outcome; /* JOB_SUCCEEDED or JOB_FAILED once that is known, else JOB_QUEUED */
    struct engine engine;
    struct claim claim;
    struct reservation reservation;
    struct sharer sharer;
    struct posting *posting; /* belongs to the service's `elsewhere` */

    struct model *kept; /* NULL if there is none yet, or if only the disk has it */
    bool kept_is_unsaved, saving;
    struct snapshot snapshot;
    struct tempo tempo;
    uint64_t step; /* that its trainer is at, which in a replay is behind the record */
    bool restored; /* it has not been opened since the daemon started */

    struct sweep *sweep; /* NULL unless it is a trial */
    size_t rungs_passed;
    bool held;     /* at the next rung, until it is judged */
    bool has_news; /* for its sweep */

    struct orders orders; /* cancel, pause and resume, carried out in turn */
    struct orders waits;
    struct listeners listeners;
};

/* Another place for jobs to train in. */
struct elsewhere {
    /* Whether a parked job that is to run goes away, and not to the service's own threads. */
    bool (*take)(struct elsewhere *elsewhere, struct job *job);
    /* Gives training_absorb the slices that have come in for a job that is away. */
    void (*collect)(struct job *job);
    /* Passes on whether the job is to rest. True once it is back, and may be parked. */
    bool (*steer)(struct job *job, bool resting);
    /* Frees its posting. */
    void (*forget)(struct job *job);
};

#define JOB_OF(pointer, member) ((struct job *)((char *)(pointer)-offsetof(struct job, member)))

/* job.c: the life cycle. */

/* With an empty record. NULL if there is no room. */
struct job *job_create(struct service *service);
/* Lets its id find it. It does nothing until it is advanced. */
bool job_register(struct job *job);
void job_unregister(struct job *job);
/* None of its errands is away. */
void job_free(struct job *job);

struct job *job_find(struct service *service, const char *id);
struct job_view job_view(const struct job *job);

/* Takes whatever step is now possible. Call it after anything that the job may be waiting for. */
void job_advance(struct job *job);
/* Its write has been committed. If that was its last, the job is freed. */
void job_committed(struct job *job);
/* The first failure is the one that is reported. */
void job_fail(struct job *job, const struct error *err);
/* A notice from the service. In the job's list it replaces any other with that code. */
void job_notify(struct job *job, const char *code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Lets go of the model in memory, so that the job speaks of the stored one. */
void job_fall_back(struct job *job);

/* recovery.c: crashes. */

/* Registers the jobs that have not ended. One whose record is damaged fails. */
void recovery_restore_jobs(struct service *service, struct db *db);
/* Where the job is about to run. */
void recovery_note_platform(struct job *job, const struct platform *platform);
/* A job whose attempts keep ending with the daemon, and without progress, is paused. */
void recovery_begin_attempt(struct job *job);
void recovery_note_progress(struct job *job);
/* Stores at once that its earlier attempts do not count against it. */
void recovery_clear_suspicion(struct job *job);
void recovery_end_attempt(struct job *job);
/* Whether a cancel or a pause waits for a replay to reach the best model of the job's stream. */
bool recovery_delays(const struct job *job, double ordered_at);
/* Tells if the job ends without that model. */
void recovery_note_end(struct job *job);

/* training.c: slices and snapshots. */

/* Sets what the job's next trainer starts from, wherever that is made. */
void training_begin(struct job *job, const struct platform *platform);
void training_open(struct job *job);
/* Takes in what its engine says that a slice did. */
void training_absorb(struct job *job);
/* Starts slices while there are idle threads and jobs that wait for them. */
void training_dispatch(struct service *service);
/* Saves the job's model, and its checkpoint unless it has failed, and gives its memory back. */
void training_park(struct job *job, bool ending);

/* journal.c: what the job writes. */

void journal_set_status(struct job *job, enum job_status status);
void journal_add_events(struct job *job, const struct bytes *events);
/* `file` is in the spool, or empty to leave the job without one. False fails the job. */
bool journal_replace_file(struct job *job, struct job_file *current, struct job_file file);
/* The one that the job has becomes its fallback. */
void journal_add_checkpoint(struct job *job, struct job_file file, uint64_t step);
/* Holds the job until its record is stored. */
void journal_insist(struct job *job);
/* In a moment, advances every job and sweep, and repeats the writes that failed. */
void journal_retry_after(struct service *service, unsigned failures);
void journal_retry_later(const struct job *job);
/* Starts a write if there is reason to. */
void journal_flush(struct job *job);
/* Whether the job must wait for the writer. */
bool journal_lags(const struct job *job);
/* The reason, if its writes have kept failing for a while. Else NULL. */
const struct error *journal_obstacle(const struct job *job);
bool journal_status_is_stored(const struct job *job);
/* Whether the files that its record names have left the spool. */
bool journal_files_are_stored(const struct job *job);
/* Adds committed runs to the tail and wakes those who listen. */
void journal_publish(struct job *job);
void journal_free(struct journal *journal);

/* orders.c: callers who wait. */

/* If there is no room, the caller is told. */
void orders_add(struct orders *orders, enum job_status wanted, struct caller caller);
/* Removes it, for the one who takes it to answer. */
struct order orders_take(struct orders *orders, struct order *order);
/* Answers the wait that has this context, if there is one, with an error. */
void orders_abandon(struct orders *waits, const void *context);
void orders_refuse(struct orders *orders, const struct error *err);
/* Answers the orders at the front that are carried out and stored, or that never can be. */
void orders_answer(struct job *job);
/* Answers all of these: with `err`, or if that is NULL with the job. */
void orders_dismiss(struct job *job, struct orders *orders, const struct error *err);
void orders_refuse_waits(struct job *job);

/* series.c: what is told of jobs, in the log and in /metrics. */

/* Its record has a new status. */
void job_note_change(struct job *job);

/* results.c: what a job leaves behind. */

/*
 * In a write: deletes all that is stored of a job, unless it has not ended or has an alias. The
 * caller shrinks the database, and has the cache forget the model once that is committed.
 */
void job_remove(struct db *db, const char *id);

/* trial.c: a job's dealings with its sweep. For a job that is no trial these do nothing. */

/* The epoch at which its next slice is to stop; 0 for none. */
uint64_t trial_hold(const struct job *job);
void trial_absorb(struct job *job, const struct slice *slice);
/* Tells its sweep if it has reached a rung or its end. */
void trial_report(struct job *job);
/* Has its sweep hold its features, for a moment in which none of its trials is open. */
void trial_pass_on_features(struct job *job);
/* It has ended, and is about to leave memory. */
void trial_retire(struct job *job);

#endif
