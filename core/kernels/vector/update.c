#include "core/kernels/vector/update.h"

/* Floats. Taking a line over from a core on another die lasts as long as updating these does. */
enum { CLAIM_AHEAD = 512 };

#define DEFINE_UPDATE(name, states)                                                              \
    static void update_##name(const struct update *update, size_t offset, const float *gradient, \
                              size_t count)                                                      \
    {                                                                                            \
        struct updater updater;                                                                  \
        updater_init(&updater, update, offset);                                                  \
        const bool contended = update->contended;                                                \
        for (size_t at = 0; contended && at < size_min(count, CLAIM_AHEAD); at += LINE_FLOATS)   \
            __builtin_prefetch(updater.weights + at, 1);                                         \
        for (size_t at = 0; at < count; at += LANES) {                                           \
            if (contended && at + CLAIM_AHEAD < count)                                           \
                __builtin_prefetch(updater.weights + at + CLAIM_AHEAD, 1);                       \
            update_vector(RULE_##name, &updater, at, vec_load(gradient + at));                   \
        }                                                                                        \
    }
UPDATE_RULES(DEFINE_UPDATE)

void KERNEL(update)(const struct update *update, size_t offset, const float *gradient, size_t count)
{
#define LIST_UPDATE(name, states) update_##name,
    static __typeof__(KERNEL(update)) *const updates[RULE_COUNT] = {UPDATE_RULES(LIST_UPDATE)};
    updates[update->step->rule](update, offset, gradient, count);
}
