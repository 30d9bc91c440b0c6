/*
 * How a batch is cut up. It follows from the network, the data and the batch size alone, never from
 * the number of threads, so every sum is added in the same order on any of them.
 *
 * A batch is taken a chunk of rows at a time. With one group, all threads share each chunk: they
 * split its rows on the way forward and back, and then the weights, piece by piece. A small model
 * has too few pieces for that, so there the chunks are dealt out to several groups, each of which
 * is one thread's work and has a gradient of its own; these are added up when the batch ends.
 */
#ifndef DESCENT_TRAIN_PLAN_H
#define DESCENT_TRAIN_PLAN_H

#include "core/model/layout.h"

enum { MAX_GROUPS = 16 };

enum piece_kind { PIECE_MATRIX, PIECE_BIAS, PIECE_SCALES, PIECE_EMBEDDING, PIECE_LOOKUP };

/* Contiguous weights whose gradient one thread works out and applies. */
struct piece {
    enum piece_kind kind;
    size_t layer; /* or, of an embedding, its number */
    size_t number;
    size_t first_row, rows; /* of the look-up table or a matrix; all, if it spans panels */
    size_t first_column, width;
    size_t at, count;
    double cost;
};

struct plan {
    size_t batch_rows, chunk_rows, groups;
    bool single;   /* a linear model with one output, which has a kernel of its own */
    bool shared;   /* threads share each chunk */
    bool skips;    /* only the look-up rows that a batch touches are updated */
    bool few_rows; /* too few to be worth repacking the weights for */
    unsigned max_threads;
    struct piece *pieces;
    size_t n_pieces, capacity;
};

struct plan_terms {
    size_t batch_rows;
    bool may_skip; /* a step leaves a weight alone whose gradient is zero */
    bool alone;    /* only one thread will ever follow the plan */
};

/* A bound on `groups`, for before there is a network. */
size_t plan_most_groups(size_t weights, size_t batch_rows);

bool plan_init(struct plan *plan, const struct network *network, const struct samples *samples,
               struct plan_terms terms);
void plan_clear(struct plan *plan);

/* One thread's part of the weights. */
struct hand {
    struct piece *pieces; /* has room for all of the plan's */
    size_t n_pieces;
    /*
     * A first layer with many inputs outweighs its outputs. Threads then split it by columns on the
     * way forward too, so its weights never leave the core that updates them. Otherwise 0.
     */
    size_t first_column, columns;
};

void plan_deal(const struct plan *plan, const struct network *network, unsigned member,
               unsigned members, struct hand *hand);

#endif
