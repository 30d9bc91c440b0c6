/*
 * What the daemon and a worker say to each other, bulletins aside. These are JSON. A reader refuses
 * what is not whole, and its result holds no reference to the document.
 */
#ifndef DESCENTD_CLUSTER_MESSAGES_H
#define DESCENTD_CLUSTER_MESSAGES_H

#include "api/job_request.h"
#include "server/cluster/digest.h"
#include "server/jobs/platform.h"
#include "server/jobs/record.h"

/* A worker's account of itself. It greets, enrols and claims with it. */
struct worker_info {
    char id[WORKER_ID_SIZE]; /* new with each start */
    char host[72], version[32], kernels[16];
    uint64_t wire; /* tells builds apart whose bulletins are laid out differently */
    struct platform platform;
    unsigned threads;
    uint64_t memory;
};

/* Of this process. */
enum error_code worker_info_make(struct worker_info *info, unsigned threads, uint64_t memory,
                                 struct error *err);
json_t *worker_info_json(const struct worker_info *info);
/* One of another version is ERR_WRONG_STATE. */
enum error_code worker_info_read(json_t *json, struct worker_info *info, struct error *err);

/* The daemon's answer to a greeting. */
struct welcome {
    char cluster[ID_SIZE];
    double lease;
};

json_t *welcome_json(const struct welcome *welcome);
enum error_code welcome_read(json_t *json, struct welcome *welcome, struct error *err);

/* A message of the work queue. A job that is put in the queue again has a new offer. */
struct offer {
    char job[ID_SIZE], id[ID_SIZE];
};

json_t *offer_json(const struct offer *offer);
enum error_code offer_read(json_t *json, struct offer *offer, struct error *err);

/* A worker's claim to an offer that JetStream has delivered to it. */
struct bid {
    struct offer offer;
    uint64_t deliveries;
    bool full; /* the job would have to share a thread */
    struct worker_info worker;
};

json_t *bid_json(const struct bid *bid);
enum error_code bid_read(json_t *json, struct bid *bid, struct error *err);

/* Says whose work something is. The daemon takes only that of a job's latest claim. */
struct fence {
    struct offer offer;
    uint64_t attempt;
};

bool fence_equal(const struct fence *a, const struct fence *b);

/* Each overrides those before it. */
enum directive_command {
    DIRECT_TRAIN,
    DIRECT_RETURN, /* send the job back, with its model and a checkpoint */
    DIRECT_FORGET, /* nothing more is wanted of the attempt, nor of its offer */
    DIRECT_YIELD,  /* another attempt has the offer */
    DIRECT_COUNT,
};

/* All that the daemon wants of an attempt, so that a later one makes up for any that was lost. */
struct directive {
    struct fence fence;
    enum directive_command command;
    uint64_t applied; /* bulletins */
    uint64_t hold_at; /* as in the engine */
    bool alone;       /* the job may be what kills workers, so it is to have no company */
    uint64_t serial;  /* rises with each change */
};

json_t *directive_json(const struct directive *directive);
enum error_code directive_read(json_t *json, struct directive *directive, struct error *err);

enum input_role {
    INPUT_TABLE,
    INPUT_VALIDATION, /* its source */
    INPUT_FROM,
    INPUT_CHECKPOINT,
    INPUT_FALLBACK,
    INPUT_COUNT,
};

/* The answer to a claim: all that the trainer starts from. */
struct grant {
    struct directive directive;
    struct job_request request;
    struct read_options validation_options;
    struct digest inputs[INPUT_COUNT];
    uint64_t events_stored, clock_step;
    bool after_crash;
};

/* The two parts of its JSON. The second is known only once the files have been hashed. */
json_t *grant_terms_json(const struct grant *grant);
json_t *grant_inputs_json(const struct digest inputs[INPUT_COUNT], const char *validation_options);
/* Free it also after a failure. */
enum error_code grant_read(json_t *json, struct grant *grant, struct error *err);
void grant_free(struct grant *grant);

#endif
