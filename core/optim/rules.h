/*
 * The update rules, written once for every back end. The includer defines `vec`, `vec_sqrt`,
 * `vec_max` and `INLINE`. Each rule takes weights `w`, their gradient `g` and their state, and
 * returns the new weights.
 */
#ifndef DESCENT_OPTIM_RULES_H
#define DESCENT_OPTIM_RULES_H

#include "core/optim/average.h"
#include "core/optim/step.h"

INLINE vec rule_sgd(vec w, vec g, const vec *state, const struct step *k)
{
    (void)state;
    return w - k->lr * g;
}

/* Momentum and Nesterov, in both forms. */
INLINE vec rule_velocity(vec w, vec g, vec *state, const struct step *k)
{
    vec v = state[0] = AVERAGE_IN(state[0], g, k->beta1, k->rest1);
    return w - (k->lr * v + k->lr_gradient * g);
}

INLINE vec rule_adagrad(vec w, vec g, vec *state, const struct step *k)
{
    vec s = state[0] += g * g;
    return w - k->lr * (g / (vec_sqrt(s) + k->eps));
}

INLINE vec rule_rmsprop(vec w, vec g, vec *state, const struct step *k)
{
    vec s = state[0] = AVERAGE_IN(state[0], g * g, k->beta2, k->rest2);
    return w - k->lr * (g / (vec_sqrt(s) + k->eps));
}

INLINE vec rule_adadelta(vec w, vec g, vec *state, const struct step *k)
{
    vec s = state[0] = AVERAGE_IN(state[0], g * g, k->beta2, k->rest2);
    vec d = g * vec_sqrt((state[1] + k->eps) / (s + k->eps));
    state[1] = AVERAGE_IN(state[1], d * d, k->beta2, k->rest2);
    return w - k->lr * d;
}

INLINE vec adam_move(vec w, vec g, vec *state, vec s, const struct step *k)
{
    vec v = state[0] = AVERAGE_IN(state[0], g, k->beta1, k->rest1);
    return w - k->lr * (v / (vec_sqrt(s) * k->root_unbiased + k->eps));
}

INLINE vec rule_adam(vec w, vec g, vec *state, const struct step *k)
{
    state[1] = AVERAGE_IN(state[1], g * g, k->beta2, k->rest2);
    return adam_move(w, g, state, state[1], k);
}

INLINE vec rule_amsgrad(vec w, vec g, vec *state, const struct step *k)
{
    state[1] = AVERAGE_IN(state[1], g * g, k->beta2, k->rest2);
    state[2] = vec_max(state[2], state[1]);
    return adam_move(w, g, state, state[2], k);
}

#endif
