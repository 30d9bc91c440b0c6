#include "core/kernels/vector/update.h"

#define DEFINE_UPDATE(name, states)                                                              \
    static void update_##name(const struct update *update, size_t offset, const float *gradient, \
                              size_t count)                                                      \
    {                                                                                            \
        struct updater updater;                                                                  \
        updater_init(&updater, update, offset);                                                  \
        for (size_t at = 0; at < count; at += LANES)                                             \
            update_vector(RULE_##name, &updater, at, vec_load(gradient + at));                   \
    }
UPDATE_RULES(DEFINE_UPDATE)

void KERNEL(update)(const struct update *update, size_t offset, const float *gradient, size_t count)
{
#define LIST_UPDATE(name, states) update_##name,
    static __typeof__(KERNEL(update)) *const updates[RULE_COUNT] = {UPDATE_RULES(LIST_UPDATE)};
    updates[update->step->rule](update, offset, gradient, count);
}
