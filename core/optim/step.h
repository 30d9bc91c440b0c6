/* One optimizer step, boiled down to a rule and the numbers that it needs. */
#ifndef DESCENT_OPTIM_STEP_H
#define DESCENT_OPTIM_STEP_H

/* Each rule of rules.h, with how many values of state it keeps for a weight. */
#define UPDATE_RULES(X) \
    X(sgd, 0)           \
    X(velocity, 1)      \
    X(adagrad, 1)       \
    X(rmsprop, 1)       \
    X(adadelta, 2)      \
    X(adam, 2)          \
    X(amsgrad, 3)       \
    X(nadam, 2)         \
    X(adamax, 2)        \
    X(lion, 1)          \
    X(schedule_free, 2)

#define RULE_ENUMERATOR(name, states) RULE_##name,
enum rule { UPDATE_RULES(RULE_ENUMERATOR) RULE_COUNT };
#undef RULE_ENUMERATOR

enum { MAX_RULE_STATES = 3 };

static inline unsigned rule_states(enum rule rule)
{
#define RULE_STATES(name, states) states,
    static const unsigned states[RULE_COUNT] = {UPDATE_RULES(RULE_STATES)};
#undef RULE_STATES
    return states[rule];
}

struct step {
    enum rule rule;
    float lr;
    float beta1, rest1;  /* of the average gradient */
    float beta2, rest2;  /* of the average square */
    float lr_gradient;   /* Nesterov's step along the fresh gradient */
    float root_unbiased; /* undoes the bias of the average square's root */
    float eps;
    float share;          /* of this step's point in a schedule-free average */
    float gradient_scale; /* 1 unless the gradient is clipped */
    float penalty;        /* decay that is added to the gradient */
    float shrink;         /* decay that multiplies the weight; 1 for none */
    float pull;           /* decay that the rule applies itself */
};

#endif
