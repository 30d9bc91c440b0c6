/* Puts each row on a side: training, validation or dropped. */
#ifndef DESCENT_FEATURES_SPLIT_H
#define DESCENT_FEATURES_SPLIT_H

#include "core/features/encode.h"

struct split_request {
    const struct binding *binding;
    enum side side;     /* of the rows that are neither dropped nor held out */
    double fraction;    /* to hold out */
    size_t time, group; /* the table's columns, or NO_COLUMN */
    uint64_t seed;
};

/* How many of `rows` to hold out. It leaves two rows, and one of each class, to train on. */
size_t split_quota(size_t rows, double fraction, size_t classes);

/* `also` names what else there is too little of, as in " or groups". */
void notice_no_validation(const char *also, size_t rows, struct notices *notices);

/* Equal cells get equal keys, and numbers keep their order. A missing cell gets 0. */
void split_keys(const struct table *table, size_t column, struct row_block block, uint64_t *keys);

struct splitter;

/* It will fill in `sides`, one for each of the table's rows. NULL if there is no room. */
struct splitter *splitter_create(const struct split_request *request, uint8_t *sides);
size_t splitter_steps(const struct splitter *splitter);
/* Take the steps in order. Each is short. False if there is no room. */
bool splitter_step(struct splitter *splitter, size_t step);
/* `splitter` may be NULL. */
void splitter_free(struct splitter *splitter);

#endif
