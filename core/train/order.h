/* The order in which an epoch visits the rows, worked out a window at a time by each thread. */
#ifndef DESCENT_TRAIN_ORDER_H
#define DESCENT_TRAIN_ORDER_H

#include "core/kernels/kernels.h"

/* Rows that training passes over. */
struct gap {
    size_t first, rows;
};

struct order {
    const struct kernels *kernels;
    size_t rows; /* without the gap */
    struct gap gap;
    bool shuffled;
    uint64_t key, epoch;
    struct shuffle shuffle;
    uint32_t *ids; /* the rows at positions `first` to before `end` */
    size_t first, end;
};

/* `span` is the most positions that will be asked for at once. */
bool order_init(struct order *order, const struct kernels *kernels, size_t rows, struct gap gap,
                bool shuffled, uint64_t seed, size_t span);
void order_free(struct order *order);
void order_enter_epoch(struct order *order, uint64_t epoch);
void order_move_window(struct order *order, size_t first, size_t end);

/* The rows at positions `first` to before `end`, which is at most the number of rows. */
static inline const uint32_t *order_ids(struct order *order, size_t first, size_t end)
{
    if (first < order->first || end > order->end)
        order_move_window(order, first, end);
    return order->ids + (first - order->first);
}

#endif
