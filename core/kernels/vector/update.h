/* One vector of weights through an optimizer step. */
#ifndef DESCENT_KERNELS_UPDATE_H
#define DESCENT_KERNELS_UPDATE_H

#include "core/kernels/vector/entries.h"

/* -1, 0 or 1. A NaN comes through. */
INLINE vec vec_sign(vec value)
{
    return vec_select(vec_abs(value) > 0.0F, vec_with_sign(vec_splat(1), value), value);
}

#include "core/optim/rules.h"

/* A copy of an update that stores cannot alias. Weights that do not decay have a step without. */
struct updater {
    struct step step;
    float *weights, *state;
    size_t state_stride;
    bool plain; /* no clipping and no decay */
};

INLINE void updater_init(struct updater *updater, const struct update *update, size_t offset)
{
    updater->step = *update->step;
    if (!update->decays) {
        updater->step.penalty = updater->step.pull = 0;
        updater->step.shrink = 1;
    }
    updater->weights = update->weights + offset;
    updater->state = update->state + offset;
    updater->state_stride = update->state_stride;
    updater->plain = updater->step.gradient_scale == 1 && updater->step.penalty == 0 &&
                     updater->step.shrink == 1;
}

/* `rule` is a constant, so all but one case falls away. */
INLINE void update_vector(enum rule rule, const struct updater *u, size_t at, vec g)
{
    vec w = vec_load(u->weights + at);
    if (!u->plain) {
        g = vec_fma(g, vec_splat(u->step.gradient_scale), u->step.penalty * w);
        w *= u->step.shrink;
    }
    vec state[MAX_RULE_STATES];
    UNROLLED
    for (unsigned i = 0; i < rule_states(rule); i++)
        state[i] = vec_load(u->state + i * u->state_stride + at);
#define APPLY_RULE(name, states) \
    if (rule == RULE_##name)     \
        w = rule_##name(w, g, state, &u->step);
    UPDATE_RULES(APPLY_RULE)
    vec_store(u->weights + at, w);
    UNROLLED
    for (unsigned i = 0; i < rule_states(rule); i++)
        vec_store(u->state + i * u->state_stride + at, state[i]);
}

#endif
