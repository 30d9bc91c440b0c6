/*
 * Which trials a sweep runs and which it stops early. Every answer is a function of the seed and of
 * lower-numbered trials, and is withheld while their unknown results could still change it. So the
 * order in which trials get their turns decides nothing.
 */
#ifndef DESCENT_SEARCH_SEARCH_H
#define DESCENT_SEARCH_SEARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_TRIALS = 1000, MAX_DIMENSIONS = 16, MAX_RUNGS = 8, MAX_SCOUTS = 9 };

enum dimension_kind { DIMENSION_UNIFORM, DIMENSION_LOG, DIMENSION_LIST };

struct dimension {
    enum dimension_kind kind;
    size_t count;     /* a list's items, or the values that a grid takes from a range */
    double low, high; /* of a range, both included */
    bool whole;       /* the range holds whole numbers */
};

/* A range's value at a coordinate: a whole number, or one of four significant digits. */
double dimension_value(const struct dimension *dimension, double coordinate);

/* The other way. A value beyond an end gives that end. */
double dimension_coordinate(const struct dimension *dimension, double value);

enum sampler { SAMPLER_GRID, SAMPLER_RANDOM, SAMPLER_TPE };

struct search {
    enum sampler sampler;
    uint64_t seed;
    size_t trials, parallelism;
    size_t n_dimensions;
    struct dimension dimensions[MAX_DIMENSIONS];
    bool skipped[MAX_TRIALS]; /* the points of a grid that get no trial */
    /*
     * TPE's first trials, as indexes into lists and values in ranges. They are pruned at the last
     * rung only, so that a kind of model that starts slowly is seen for what it is.
     */
    size_t n_scouts;
    double scouts[MAX_SCOUTS][MAX_DIMENSIONS];
    /*
     * In a race the first dimension is a list of entrants, which take the trials in turn. Each is
     * searched and pruned among its own trials alone.
     */
    bool is_race;
    size_t n_rungs;
    uint64_t rungs[MAX_RUNGS]; /* the epochs after which a trial may be pruned, rising */
};

static inline size_t search_entrants(const struct search *search)
{
    return search->is_race ? search->dimensions[0].count : 1;
}

/* The points of the whole grid; any number above MAX_TRIALS stands for all of those. */
size_t search_grid_size(const struct search *search);
/* Sets the rungs for trials of up to this many epochs. */
void search_place_rungs(struct search *search, uint64_t epochs);

struct trial {
    double point[MAX_DIMENSIONS]; /* an index into a list, or from 0 to 1 along a range */
    double score;                 /* its loss so far; INFINITY if it has none or has failed */
    size_t n_rungs;               /* that it has reached */
    double at_rung[MAX_RUNGS];    /* its score there */
    bool ended;
};

/* Sets the point of trial `number` from `trials`, those before it. False if it is too early. */
bool search_propose(const struct search *search, const struct trial *trials, size_t number,
                    double point[MAX_DIMENSIONS]);

enum judgement { JUDGEMENT_WAIT, JUDGEMENT_KEEP, JUDGEMENT_PRUNE };

/* Whether trial `number` goes on from the last rung that it has reached. */
enum judgement search_judge(const struct search *search, const struct trial *trials, size_t number);

/* Writes the numbers of the first `count` trials, best first. A tie goes to the earlier one. */
void search_rank(const struct trial *trials, size_t count, size_t *order);

#endif
