#include "core/train/order.h"

#include "core/base/memory.h"
#include "core/base/random.h"

#include <stdlib.h>
#include <string.h>

enum { EXTRA_IDS = 512 };

bool order_init(struct order *order, const struct kernels *kernels, size_t rows, struct gap gap,
                bool shuffled, uint64_t seed, size_t span)
{
    *order = (struct order){.kernels = kernels,
                            .rows = rows,
                            .gap = gap,
                            .shuffled = shuffled,
                            .key = random_key(seed, RANDOM_SHUFFLE),
                            .epoch = UINT64_MAX,
                            .ids = array_alloc(span + EXTRA_IDS + MAX_LANES, sizeof(uint32_t))};
    return order->ids != NULL;
}

void order_free(struct order *order)
{
    free(order->ids);
}

void order_enter_epoch(struct order *order, uint64_t epoch)
{
    if (order->epoch == epoch || !order->shuffled)
        return;
    order->epoch = epoch;
    order->shuffle = shuffle_create((uint32_t)order->rows, random_at(order->key, epoch));
    order->first = order->end = 0;
}

void order_move_window(struct order *order, size_t first, size_t end)
{
    size_t kept = first >= order->first && first < order->end ? order->end - first : 0;
    if (kept)
        memmove(order->ids, order->ids + (first - order->first), kept * sizeof *order->ids);
    order->first = first;
    order->end = size_min(end + EXTRA_IDS, order->rows);
    size_t count = order->end - first;
    if (order->shuffled)
        order->kernels->shuffle(&order->shuffle, first + kept, count - kept, order->ids + kept);
    else
        for (size_t i = kept; i < count; i++)
            order->ids[i] = (uint32_t)(first + i);
    const uint32_t gap_first = (uint32_t)order->gap.first, gap_rows = (uint32_t)order->gap.rows;
    for (size_t i = kept; gap_rows && i < count; i++)
        order->ids[i] += gap_rows & -(uint32_t)(order->ids[i] >= gap_first);
}
