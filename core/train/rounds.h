/* The stepper's insides, and the work that each of its threads does. */
#ifndef DESCENT_TRAIN_ROUNDS_H
#define DESCENT_TRAIN_ROUNDS_H

#include "core/train/gradient.h"
#include "core/train/muon.h"
#include "core/train/order.h"
#include "core/train/stepper.h"

enum { ROW_STEPS = 32 }; /* one-row steps in one call of their kernel */

/* What one thread needs for itself. */
struct worker {
    _Alignas(CACHE_LINE) struct order order;
    struct pass pass; /* when chunks are shared, all use the first worker's */
    struct hand hand;
    unsigned dealt_among;
    float *scratch;
};

struct group {
    _Alignas(CACHE_LINE) struct gradient gradient;
    double loss;
};

struct stepper {
    struct network *network;
    const struct samples *samples;
    const struct train_config *config;
    size_t rows; /* those that it trains on */
    struct gap gap;
    uint64_t seed;
    struct plan plan;
    struct schedule_span span;
    bool shuffled, bf16, row_steps;
    uint64_t dropout_key;
    float *state;
    size_t state_stride;
    float *average;    /* of the weights, not yet corrected for bias; NULL without one */
    struct muon *muon; /* NULL unless some matrices are orthogonalised */
    double *squares;   /* of each piece's gradient */
    struct worker *workers;
    unsigned n_workers;
    _Alignas(CACHE_LINE) struct touched touched;
    struct group groups[MAX_GROUPS];
};

struct run {
    struct stepper *stepper;
    struct team *team;
    struct run_limits limits;
    struct position start, end;
    size_t rounds;
};

/* A team's task, on a struct run. */
team_task rounds_run;

#endif
