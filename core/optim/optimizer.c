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

struct moment {
    uint64_t t;
    double lr;
    const struct optimizer_history *history;
};

static const struct param sgd_params[] = {RATE_AND_DECAY(0.01, 0)};

static void prepare_sgd(const double *values, struct moment now, struct step *step)
{
    (void)values, (void)now;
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

static void prepare_momentum(const double *values, struct moment now, struct step *step)
{
    bool classical = values[MOMENTUM_FORM] == FORM_CLASSICAL;
    step->rule = RULE_velocity;
    step->beta1 = (float)values[MOMENTUM_BETA];
    step->rest1 = (float)(classical ? now.lr : 1 - values[MOMENTUM_BETA]);
    step->lr = (float)(classical ? 1 : now.lr);
}

/* Nesterov steps along what the velocity would be after this gradient came once more. */
static void prepare_nag(const double *values, struct moment now, struct step *step)
{
    prepare_momentum(values, now, step);
    step->lr_gradient = step->lr * step->rest1;
    step->lr *= step->beta1;
}

enum { ADAGRAD_EPS = FIRST_OWN_PARAM };
static const struct param adagrad_params[] = {RATE_AND_DECAY(0.01, 0), [ADAGRAD_EPS] = EPS(1e-5)};

static void prepare_adagrad(const double *values, struct moment now, struct step *step)
{
    (void)now;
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

static void prepare_rmsprop(const double *values, struct moment now, struct step *step)
{
    (void)now;
    step->rule = RULE_rmsprop;
    step->beta2 = (float)values[SQUARES_RHO];
    step->rest2 = (float)(1 - values[SQUARES_RHO]);
    step->eps = (float)values[SQUARES_EPS];
}

static void prepare_adadelta(const double *values, struct moment now, struct step *step)
{
    prepare_rmsprop(values, now, step);
    step->rule = RULE_adadelta;
}

enum { ADAM_BETA1 = FIRST_OWN_PARAM, ADAM_BETA2, ADAM_EPS, ADAM_BIAS_CORRECTION, ADAM_AMSGRAD };
#define ADAM_AVERAGES                                    \
    [ADAM_BETA1] = DECAY_RATE("beta1", "gradient", 0.9), \
    [ADAM_BETA2] = DECAY_RATE("beta2", "squared gradient", 0.999), [ADAM_EPS] = EPS(1e-8)
#define ADAM_PARAMS(decay)                                                                         \
    RATE_AND_DECAY(0.001, decay), ADAM_AVERAGES,                                                   \
        [ADAM_BIAS_CORRECTION] = SWITCH("bias_correction", "Undo the averages' start at zero", 1), \
        [ADAM_AMSGRAD] = SWITCH("amsgrad", "Divide by the largest average square so far", 0)
static const struct param adam_params[] = {ADAM_PARAMS(0)};
static const struct param adamw_params[] = {ADAM_PARAMS(0.01)};

/* `adam` holds beta1, beta2 and eps. */
static void set_averages(const double *adam, struct step *step)
{
    step->beta1 = (float)adam[0];
    step->rest1 = (float)(1 - adam[0]);
    step->beta2 = (float)adam[1];
    step->rest2 = (float)(1 - adam[1]);
    step->eps = (float)adam[2];
    step->root_unbiased = 1;
}

static void set_unbiased_averages(const double *adam, struct moment now, struct step *step)
{
    set_averages(adam, step);
    step->lr = (float)(now.lr / average_correction(adam[0], now.t));
    step->root_unbiased = (float)(1 / sqrt(average_correction(adam[1], now.t)));
}

static void prepare_adam(const double *values, struct moment now, struct step *step)
{
    step->rule = values[ADAM_AMSGRAD] != 0 ? RULE_amsgrad : RULE_adam;
    if (values[ADAM_BIAS_CORRECTION] != 0)
        set_unbiased_averages(values + ADAM_BETA1, now, step);
    else
        set_averages(values + ADAM_BETA1, step);
}

enum { NADAM_MOMENTUM_DECAY = ADAM_EPS + 1 };
static const struct param nadam_params[] = {
    RATE_AND_DECAY(0.002, 0),
    ADAM_AVERAGES,
    [NADAM_MOMENTUM_DECAY] = {"momentum_decay", "How fast momentum rises from half of beta1",
                              PARAM_REAL, 0.004, AT_LEAST(0), NULL},
};

static double nadam_momentum(const double *values, uint64_t t)
{
    return values[ADAM_BETA1] *
           (1 - 0.5 * exp(log(0.96) * values[NADAM_MOMENTUM_DECAY] * (double)t));
}

/* Below this logarithm a product is nothing beside 1, and is not followed further. */
#define VANISHED (-40.0)

static void advance_nadam(const double *values, uint64_t t, double lr,
                          struct optimizer_history *history)
{
    (void)lr;
    if (history->sum > VANISHED)
        history->sum = fmax(history->sum + log(nadam_momentum(values, t)), VANISHED);
}

static void prepare_nadam(const double *values, struct moment now, struct step *step)
{
    const double product = now.history->sum > VANISHED ? exp(now.history->sum) : 0;
    const double next = nadam_momentum(values, now.t + 1);
    set_unbiased_averages(values + ADAM_BETA1, now, step);
    step->rule = RULE_nadam;
    step->lr = (float)(now.lr * next / (1 - product * next));
    step->lr_gradient = (float)(now.lr * (1 - nadam_momentum(values, now.t)) / (1 - product));
}

static const struct param radam_params[] = {RATE_AND_DECAY(0.001, 0), ADAM_AVERAGES};

static void prepare_radam(const double *values, struct moment now, struct step *step)
{
    /* About how many samples the average square spans, by now and in the end. */
    const double correction = average_correction(values[ADAM_BETA2], now.t);
    const double most = 2 / (1 - values[ADAM_BETA2]) - 1;
    const double span = most - 2 * (double)now.t * (1 - correction) / correction;
    set_unbiased_averages(values + ADAM_BETA1, now, step);
    step->rule = RULE_adam;
    if (span > 5) {
        double trust = (span - 4) * (span - 2) * most / ((most - 4) * (most - 2) * span);
        step->lr *= (float)sqrt(trust * correction);
        step->root_unbiased = 1; /* PyTorch adds eps to the root as it is */
    } else {
        /* Too few to go by, so the divisor is 1. */
        step->root_unbiased = 0;
        step->eps = 1;
    }
}

static const struct param adamax_params[] = {
    RATE_AND_DECAY(0.002, 0),
    [ADAM_BETA1] = DECAY_RATE("beta1", "gradient", 0.9),
    [ADAM_BETA2] = {"beta2", "Decay of the largest gradient", PARAM_REAL, 0.999, HALF_OPEN(0, 1),
                    NULL},
    [ADAM_EPS] = EPS(1e-8),
};

static void prepare_adamax(const double *values, struct moment now, struct step *step)
{
    set_unbiased_averages(values + ADAM_BETA1, now, step);
    step->rule = RULE_adamax;
}

static const struct param lion_params[] = {
    RATE_AND_DECAY(1e-4, 0),
    [ADAM_BETA1] = {"beta1", "The average gradient's share in the step", PARAM_REAL, 0.9,
                    HALF_OPEN(0, 1), NULL},
    [ADAM_BETA2] = DECAY_RATE("beta2", "gradient", 0.99),
};

static void prepare_lion(const double *values, struct moment now, struct step *step)
{
    (void)now;
    set_averages((double[]){values[ADAM_BETA1], values[ADAM_BETA2], 0}, step);
    step->rule = RULE_lion;
}

enum { FREE_WEIGHT_LR_POWER = ADAM_EPS + 1 };
static const struct param schedule_free_params[] = {
    RATE_AND_DECAY(0.0025, 0),
    [ADAM_BETA1] = {"beta1", "The averaged point's share in where the gradient is taken",
                    PARAM_REAL, 0.9, OPEN(0, 1), NULL},
    [ADAM_BETA2] = DECAY_RATE("beta2", "squared gradient", 0.999),
    [ADAM_EPS] = EPS(1e-8),
    [FREE_WEIGHT_LR_POWER] =
        {"weight_lr_power",
         "A point counts in the average by this power of the highest rate so far", PARAM_REAL, 2,
         BETWEEN(0, 4), NULL},
};

static double point_weight(const double *values, const struct optimizer_history *history)
{
    const double peak = history->peak_lr, power = values[FREE_WEIGHT_LR_POWER];
    /* pow would take as long as a one-row step does. */
    return power == 2 ? peak * peak : pow(peak, power);
}

static void advance_schedule_free(const double *values, uint64_t t, double lr,
                                  struct optimizer_history *history)
{
    (void)t;
    history->peak_lr = fmax(history->peak_lr, lr);
    history->sum += point_weight(values, history);
}

static void prepare_schedule_free(const double *values, struct moment now, struct step *step)
{
    const double total = now.history->sum;
    set_unbiased_averages(values + ADAM_BETA1, now, step);
    step->rule = RULE_schedule_free;
    step->lr = (float)now.lr;
    step->share = total > 0 ? (float)(point_weight(values, now.history) / total) : 0;
    step->pull = (float)values[OPTIMIZER_WEIGHT_DECAY];
    step->shrink = 1;
}

enum {
    MUON_MOMENTUM = FIRST_OWN_PARAM,
    MUON_NESTEROV,
    MUON_NS_STEPS,
    MUON_NS_A,
    MUON_NS_B,
    MUON_NS_C,
    MUON_EPS,
    MUON_ADJUST_LR_FN,
    MUON_FIRST_LAYER,
    MUON_ADAMW_LR_SCALE,
    MUON_ADAMW_BETA1,
    MUON_ADAMW_BETA2,
    MUON_ADAMW_EPS,
};
enum { ADJUST_ORIGINAL, ADJUST_MATCH_RMS_ADAMW };
static const char *const adjustments[] = {"original", "match_rms_adamw", NULL};
/* clang-format off */
#define COEFFICIENT(name, power, value) \
    {name, "A round's coefficient of the " power " power", PARAM_REAL, (value), BETWEEN(-100, 100), NULL}
/* clang-format on */
static const struct param muon_params[] = {
    RATE_AND_DECAY(0.001, 0),
    [MUON_MOMENTUM] = DECAY_RATE("momentum", "gradient", 0.95),
    [MUON_NESTEROV] = SWITCH("nesterov", "Mix the fresh gradient in once more", 1),
    [MUON_NS_STEPS] = {"ns_steps", "Newton-Schulz rounds", PARAM_INTEGER, 5, BETWEEN(0, 99), NULL},
    [MUON_NS_A] = COEFFICIENT("ns_a", "first", 3.4445),
    [MUON_NS_B] = COEFFICIENT("ns_b", "third", -4.775),
    [MUON_NS_C] = COEFFICIENT("ns_c", "fifth", 2.0315),
    [MUON_EPS] = EPS(1e-7),
    [MUON_ADJUST_LR_FN] = {.name = "adjust_lr_fn",
                           .summary = "How a matrix's shape scales its rate. match_rms_adamw lets "
                                      "a rate that suits adamw carry over",
                           .kind = PARAM_CHOICE,
                           .fallback = ADJUST_ORIGINAL,
                           .choices = adjustments},
    [MUON_FIRST_LAYER] =
        SWITCH("first_layer", "Orthogonalise the first hidden layer's matrix too", 1),
    [MUON_ADAMW_LR_SCALE] = {"adamw_lr_scale", "The other weights' rate, as a multiple of lr",
                             PARAM_REAL, 1, ABOVE(0), NULL},
    [MUON_ADAMW_BETA1] = DECAY_RATE("adamw_beta1", "gradient of the other weights", 0.9),
    [MUON_ADAMW_BETA2] = DECAY_RATE("adamw_beta2", "squared gradient of the other weights", 0.999),
    [MUON_ADAMW_EPS] = {"adamw_eps", "Keeps the other weights' divisor above zero", PARAM_REAL,
                        1e-8, ABOVE(0), NULL},
};
_Static_assert(COUNT(muon_params) <= MAX_PARAMS, "settings have room for the longest list");

/* AdamW, for the weights that are not orthogonalised. */
static void prepare_muon(const double *values, struct moment now, struct step *step)
{
    now.lr *= values[MUON_ADAMW_LR_SCALE];
    set_unbiased_averages(values + MUON_ADAMW_BETA1, now, step);
    step->rule = RULE_adam;
    step->shrink = (float)(1 - now.lr * values[OPTIMIZER_WEIGHT_DECAY]);
}

struct optimizer {
    struct variant variant;
    void (*prepare)(const double *values, struct moment now, struct step *step);
    /* NULL for one that needs no history. */
    void (*advance)(const double *values, uint64_t t, double lr, struct optimizer_history *history);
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
    {VARIANT("nadam", "Adam with Nesterov's momentum", nadam_params), .prepare = prepare_nadam,
     .advance = advance_nadam},
    {VARIANT("radam", "Adam that holds back until its average square is reliable", radam_params),
     .prepare = prepare_radam},
    {VARIANT("adamax", "Adam that divides by the largest recent gradient", adamax_params),
     .prepare = prepare_adamax},
    {VARIANT("muon", "Orthogonalised momentum for hidden matrices, AdamW for the rest",
             muon_params),
     .prepare = prepare_muon, .decouples_decay = true},
    {VARIANT("lion", "Steps of one size, by the sign of the momentum", lion_params),
     .prepare = prepare_lion, .decouples_decay = true},
    {VARIANT("schedule_free", "AdamW that averages its points in place of lowering the rate",
             schedule_free_params),
     .prepare = prepare_schedule_free, .advance = advance_schedule_free, .decouples_decay = true},
};

const struct variant *optimizer_variant(size_t index)
{
    return index < COUNT(optimizers) ? &optimizers[index].variant : NULL;
}

void optimizer_advance(const struct settings *optimizer, uint64_t t, double lr,
                       struct optimizer_history *history)
{
    if (optimizers[optimizer->index].advance)
        optimizers[optimizer->index].advance(optimizer->values, t, lr, history);
}

void optimizer_step(const struct settings *optimizer, uint64_t t, double lr,
                    const struct optimizer_history *history, struct step *step)
{
    const struct optimizer *row = &optimizers[optimizer->index];
    double decay = optimizer->values[OPTIMIZER_WEIGHT_DECAY];
    *step = (struct step){
        .lr = (float)lr,
        .gradient_scale = 1,
        .penalty = row->decouples_decay ? 0 : (float)decay,
        .shrink = row->decouples_decay ? (float)(1 - lr * decay) : 1,
    };
    row->prepare(optimizer->values, (struct moment){t, lr, history}, step);
}

size_t optimizer_states(const struct settings *optimizer)
{
    struct step step;
    optimizer_step(optimizer, 1, 1, &(struct optimizer_history){0}, &step);
    return rule_states(step.rule);
}

bool optimizer_rests_on_zero(const struct settings *optimizer)
{
    return optimizers[optimizer->index].rests_on_zero &&
           optimizer->values[OPTIMIZER_WEIGHT_DECAY] == 0;
}

double optimizer_lead(const struct settings *optimizer)
{
    bool averages = optimizers[optimizer->index].prepare == prepare_schedule_free;
    return averages ? 1 - optimizer->values[ADAM_BETA1] : 0;
}

bool optimizer_muon(const struct settings *optimizer, struct muon_settings *settings)
{
    const double *values = optimizer->values;
    if (optimizers[optimizer->index].prepare != prepare_muon)
        return false;
    *settings = (struct muon_settings){
        .momentum = values[MUON_MOMENTUM],
        .decay = values[OPTIMIZER_WEIGHT_DECAY],
        .eps = values[MUON_EPS],
        .a = values[MUON_NS_A],
        .b = values[MUON_NS_B],
        .c = values[MUON_NS_C],
        .rounds = (unsigned)values[MUON_NS_STEPS],
        .nesterov = values[MUON_NESTEROV] != 0,
        .matches_adamw = values[MUON_ADJUST_LR_FN] == ADJUST_MATCH_RMS_ADAMW,
        .first_layer = values[MUON_FIRST_LAYER] != 0,
    };
    return true;
}
