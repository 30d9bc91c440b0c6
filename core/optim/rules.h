/*
 * The update rules, written once for every back end. The includer defines `vec`, `vec_sqrt`,
 * `vec_max`, `vec_abs`, `vec_sign` and `INLINE`. Each rule takes weights `w`, their gradient `g`
 * and their state, and returns the new weights.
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

INLINE vec unbiased_root(vec s, const struct step *k)
{
    return vec_sqrt(s) * k->root_unbiased + k->eps;
}

INLINE vec adam_move(vec w, vec g, vec *state, vec s, const struct step *k)
{
    vec v = state[0] = AVERAGE_IN(state[0], g, k->beta1, k->rest1);
    return w - k->lr * (v / unbiased_root(s, k));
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

INLINE vec rule_nadam(vec w, vec g, vec *state, const struct step *k)
{
    vec v = state[0] = AVERAGE_IN(state[0], g, k->beta1, k->rest1);
    vec s = state[1] = AVERAGE_IN(state[1], g * g, k->beta2, k->rest2);
    return w - (k->lr * v + k->lr_gradient * g) / unbiased_root(s, k);
}

INLINE vec rule_adamax(vec w, vec g, vec *state, const struct step *k)
{
    vec v = state[0] = AVERAGE_IN(state[0], g, k->beta1, k->rest1);
    vec u = state[1] = vec_max(k->beta2 * state[1], vec_abs(g) + k->eps);
    return w - k->lr * (v / u);
}

INLINE vec rule_lion(vec w, vec g, vec *state, const struct step *k)
{
    vec direction = vec_sign(AVERAGE_IN(state[0], g, k->beta1, k->rest1));
    state[0] = AVERAGE_IN(state[0], g, k->beta2, k->rest2);
    return w - k->lr * direction;
}

/*
 * The point z takes the steps, x is its average, and the weights lie between them, at
 * beta1 x + rest1 z. The first state is z - x, which starts at zero as all state does.
 */
INLINE vec rule_schedule_free(vec w, vec g, vec *state, const struct step *k)
{
    vec s = state[1] = AVERAGE_IN(state[1], g * g, k->beta2, k->rest2);
    vec z_move = -k->lr * (g / unbiased_root(s, k) + k->pull * w);
    vec lead = state[0] + z_move;
    vec x_move = k->share * lead;
    state[0] = lead - x_move;
    return w + AVERAGE_IN(x_move, z_move, k->beta1, k->rest1);
}

#endif
