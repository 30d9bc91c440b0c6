#include "core/optim/optimizer.h"

#include "core/base/memory.h"
#include "core/optim/average.h"

/* clang-format off */
#define RATE_AND_DECAY(lr, decay)                                                         \
    [OPTIMIZER_LR] = {"lr", "Learning rate", PARAM_REAL, (lr), ABOVE(0), NULL},           \
    [OPTIMIZER_WEIGHT_DECAY] = {"weight_decay", "Pull of the weight matrices towards zero", \
                                PARAM_REAL, (decay), AT_LEAST(0), NULL}
#define DECAY_RATE(name, what, value) \
    {name, "Decay of the average " what, PARAM_REAL, (value), HALF_OPEN(0, 1), NULL}
#define EPS(value) {"eps", "Keeps the divisor above zero", PARAM_REAL, (value), ABOVE(0), NULL}
#define SWITCH(title, text, value) \
    {.name = (title), .summary = (text), .kind = PARAM_BOOLEAN, .fallback = (value)}
/* clang-format on */

enum { FIRST_OWN_PARAM = OPTIMIZER_WEIGHT_DECAY + 1 };

static const struct param sgd_params[] = {RATE_AND_DECAY(0.01, 0)};

static void prepare_sgd(const double *values, uint64_t t, double lr, struct step *step)
{
    (void)values, (void)t, (void)lr;
    step->rule = RULE_sgd;
}

enum { MOMENTUM_BETA = FIRST_OWN_PARAM, MOMENTUM_FORM };
enum { FORM_AVERAGE, FORM_CLASSICAL };
static const char *const forms[] = {"average", "classical", NULL};
static const struct param momentum_params[] = {
    RATE_AND_DECAY(0.01, 0),
    [MOMENTUM_BETA] = DECAY_RATE("beta", "gradient", 0.9),
    [MOMENTUM_FORM] = {.name = "form",
                       .summary = "average: the velocity is an average of gradients. classical: "
                                  "it is a sum of steps, as in PyTorch and Keras",
                       .kind = PARAM_CHOICE,
                       .fallback = FORM_AVERAGE,
                       .choices = forms},
};

static void prepare_momentum(const double *values, uint64_t t, double lr, struct step *step)
{
    (void)t;
    bool classical = values[MOMENTUM_FORM] == FORM_CLASSICAL;
    step->rule = RULE_velocity;
    step->beta1 = (float)values[MOMENTUM_BETA];
    step->rest1 = (float)(classical ? lr : 1 - values[MOMENTUM_BETA]);
    step->lr = (float)(classical ? 1 : lr);
}

/* Nesterov steps along what the velocity would be after this gradient came once more. */
static void prepare_nag(const double *values, uint64_t t, double lr, struct step *step)
{
    prepare_momentum(values, t, lr, step);
    step->lr_gradient = step->lr * step->rest1;
    step->lr *= step->beta1;
}

enum { ADAGRAD_EPS = FIRST_OWN_PARAM };
static const struct param adagrad_params[] = {RATE_AND_DECAY(0.01, 0), [ADAGRAD_EPS] = EPS(1e-5)};

static void prepare_adagrad(const double *values, uint64_t t, double lr, struct step *step)
{
    (void)t, (void)lr;
    step->rule = RULE_adagrad;
    step->eps = (float)values[ADAGRAD_EPS];
}

enum { SQUARES_RHO = FIRST_OWN_PARAM, SQUARES_EPS };
static const struct param rmsprop_params[] = {
    RATE_AND_DECAY(0.001, 0),
    [SQUARES_RHO] = DECAY_RATE("rho", "squared gradient", 0.9),
    [SQUARES_EPS] = EPS(1e-8),
};
static const struct param adadelta_params[] = {
    RATE_AND_DECAY(1, 0),
    [SQUARES_RHO] = DECAY_RATE("rho", "squared gradient and squared update", 0.9),
    [SQUARES_EPS] = EPS(1e-6),
};

static void prepare_rmsprop(const double *values, uint64_t t, double lr, struct step *step)
{
    (void)t, (void)lr;
    step->rule = RULE_rmsprop;
    step->beta2 = (float)values[SQUARES_RHO];
    step->rest2 = (float)(1 - values[SQUARES_RHO]);
    step->eps = (float)values[SQUARES_EPS];
}

static void prepare_adadelta(const double *values, uint64_t t, double lr, struct step *step)
{
    prepare_rmsprop(values, t, lr, step);
    step->rule = RULE_adadelta;
}

enum { ADAM_BETA1 = FIRST_OWN_PARAM, ADAM_BETA2, ADAM_EPS, ADAM_BIAS_CORRECTION, ADAM_AMSGRAD };
#define ADAM_PARAMS(decay)                                                                         \
    RATE_AND_DECAY(0.001, decay),                                                                  \
        [ADAM_BETA1] = DECAY_RATE("beta1", "gradient", 0.9),                                       \
        [ADAM_BETA2] = DECAY_RATE("beta2", "squared gradient", 0.999), [ADAM_EPS] = EPS(1e-8),     \
        [ADAM_BIAS_CORRECTION] = SWITCH("bias_correction", "Undo the averages' start at zero", 1), \
        [ADAM_AMSGRAD] = SWITCH("amsgrad", "Divide by the largest average square so far", 0)
static const struct param adam_params[] = {ADAM_PARAMS(0)};
static const struct param adamw_params[] = {ADAM_PARAMS(0.01)};

static void prepare_adam(const double *values, uint64_t t, double lr, struct step *step)
{
    step->rule = values[ADAM_AMSGRAD] != 0 ? RULE_amsgrad : RULE_adam;
    step->beta1 = (float)values[ADAM_BETA1];
    step->rest1 = (float)(1 - values[ADAM_BETA1]);
    step->beta2 = (float)values[ADAM_BETA2];
    step->rest2 = (float)(1 - values[ADAM_BETA2]);
    step->eps = (float)values[ADAM_EPS];
    step->root_unbiased = 1;
    if (values[ADAM_BIAS_CORRECTION] != 0) {
        step->lr = (float)(lr / average_correction(values[ADAM_BETA1], t));
        step->root_unbiased = (float)(1 / sqrt(average_correction(values[ADAM_BETA2], t)));
    }
}

struct optimizer {
    struct variant variant;
    void (*prepare)(const double *values, uint64_t t, double lr, struct step *step);
    bool decouples_decay;
    bool rests_on_zero;
};

static const struct optimizer optimizers[] = {
    {VARIANT("sgd", "Plain gradient descent", sgd_params), .prepare = prepare_sgd,
     .rests_on_zero = true},
    {VARIANT("momentum", "Steps along a running average of the gradient", momentum_params),
     .prepare = prepare_momentum},
    {VARIANT("nag", "Nesterov's momentum, which takes the gradient a step ahead", momentum_params),
     .prepare = prepare_nag},
    {VARIANT("adagrad", "Divides by the root of all squared gradients so far", adagrad_params),
     .prepare = prepare_adagrad, .rests_on_zero = true},
    {VARIANT("rmsprop", "Divides by the root of the recent squared gradients", rmsprop_params),
     .prepare = prepare_rmsprop},
    {VARIANT("adadelta", "RMSprop with a rate taken from its recent updates", adadelta_params),
     .prepare = prepare_adadelta},
    {VARIANT("adam", "Momentum and RMSprop together, corrected for bias", adam_params),
     .prepare = prepare_adam},
    {VARIANT("adamw", "Adam with weight decay kept apart from the gradient", adamw_params),
     .prepare = prepare_adam, .decouples_decay = true},
};

const struct variant *optimizer_variant(size_t index)
{
    return index < COUNT(optimizers) ? &optimizers[index].variant : NULL;
}

void optimizer_step(const struct settings *optimizer, uint64_t t, double lr, struct step *step)
{
    const struct optimizer *row = &optimizers[optimizer->index];
    double decay = optimizer->values[OPTIMIZER_WEIGHT_DECAY];
    *step = (struct step){
        .lr = (float)lr,
        .gradient_scale = 1,
        .penalty = row->decouples_decay ? 0 : (float)decay,
        .shrink = row->decouples_decay ? (float)(1 - lr * decay) : 1,
    };
    row->prepare(optimizer->values, t, lr, step);
}

size_t optimizer_states(const struct settings *optimizer)
{
    struct step step;
    optimizer_step(optimizer, 1, 1, &step);
    return rule_states(step.rule);
}

bool optimizer_rests_on_zero(const struct settings *optimizer)
{
    return optimizers[optimizer->index].rests_on_zero &&
           optimizer->values[OPTIMIZER_WEIGHT_DECAY] == 0;
}
