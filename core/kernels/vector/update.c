#include "core/kernels/vector/entries.h"

#include "core/optim/rules.h"

/* A macro, because a rule must be inlined and its state kept in registers. */
#define DEFINE_UPDATE(name, states)                                                                \
    static void update_##name(const struct update *update, size_t offset, const float *gradient,   \
                              size_t count)                                                        \
    {                                                                                              \
        const struct step step = *update->step;                                                    \
        const float penalty = update->decays ? step.penalty : 0;                                   \
        const float shrink = update->decays ? step.shrink : 1;                                     \
        const size_t stride = update->state_stride;                                                \
        float *weights = update->weights + offset, *stored = update->state + offset;               \
        for (size_t at = 0; at < count; at += LANES) {                                             \
            vec state[MAX_RULE_STATES];                                                            \
            UNROLLED                                                                               \
            for (int i = 0; i < (states); i++)                                                     \
                state[i] = vec_load(stored + i * stride + at);                                     \
            vec w = vec_load(weights + at);                                                        \
            vec g = vec_fma(vec_load(gradient + at), vec_splat(step.gradient_scale), penalty * w); \
            vec_store(weights + at, rule_##name(shrink * w, g, state, &step));                     \
            UNROLLED                                                                               \
            for (int i = 0; i < (states); i++)                                                     \
                vec_store(stored + i * stride + at, state[i]);                                     \
        }                                                                                          \
    }
UPDATE_RULES(DEFINE_UPDATE)

void KERNEL(update)(const struct update *update, size_t offset, const float *gradient, size_t count)
{
#define LIST_UPDATE(name, states) update_##name,
    static __typeof__(KERNEL(update)) *const updates[RULE_COUNT] = {UPDATE_RULES(LIST_UPDATE)};
    updates[update->step->rule](update, offset, gradient, count);
}
