#include "core/optim/schedule.h"

#include "core/base/memory.h"

#include <math.h>

enum { WARMUP, FIRST_OWN_PARAM };

/* clang-format off */
#define WARMUP_PARAM \
    [WARMUP] = {"warmup", "Epochs over which the rate rises from zero", PARAM_REAL, 0, AT_LEAST(0), NULL}
/* clang-format on */

static const struct param plain_params[] = {WARMUP_PARAM};

enum { DECAY_RATE = FIRST_OWN_PARAM };
static const struct param inverse_time_params[] = {
    WARMUP_PARAM,
    [DECAY_RATE] = {"rate", "Growth of the divisor per epoch", PARAM_REAL, 0.1, AT_LEAST(0), NULL},
};
static const struct param exponential_params[] = {
    WARMUP_PARAM,
    [DECAY_RATE] = {"rate", "Factor per epoch", PARAM_REAL, 0.95, ABOVE_UP_TO(0, 1), NULL},
};

static double inverse_time(const struct settings *schedule, uint64_t epochs)
{
    return 1 / (1 + schedule->values[DECAY_RATE] * (double)epochs);
}

static double exponential(const struct settings *schedule, uint64_t epochs)
{
    return pow(schedule->values[DECAY_RATE], (double)epochs);
}

enum { SQRT_K = FIRST_OWN_PARAM };
static const struct param inverse_sqrt_params[] = {
    WARMUP_PARAM,
    [SQRT_K] = {"k", "Factor in the first epoch", PARAM_REAL, 1, ABOVE(0), NULL},
};

static double inverse_sqrt(const struct settings *schedule, uint64_t epochs)
{
    return schedule->values[SQRT_K] / sqrt((double)epochs + 1);
}

enum { STEP_EVERY = FIRST_OWN_PARAM, STEP_FACTOR, STEP_MILESTONES };
static const struct param step_params[] = {
    WARMUP_PARAM,
    [STEP_EVERY] = {"every", "Epochs between drops", PARAM_INTEGER, 10, BETWEEN(1, 1000000), NULL},
    [STEP_FACTOR] = {"factor", "Factor at each drop", PARAM_REAL, 0.5, ABOVE_UP_TO(0, 1), NULL},
    [STEP_MILESTONES] = {"milestones", "Epochs after which to drop, in place of every", PARAM_LIST,
                         0, BETWEEN(0, 1000000), NULL},
};

static double staircase(const struct settings *schedule, uint64_t epochs)
{
    uint64_t drops = schedule->n_list ? 0 : epochs / (uint64_t)schedule->values[STEP_EVERY];
    for (size_t i = 0; i < schedule->n_list; i++)
        drops += epochs >= schedule->list[i];
    return pow(schedule->values[STEP_FACTOR], (double)drops);
}

static double cosine(double share_done)
{
    return (1 + cos(M_PI * share_done)) / 2;
}

enum { PLATEAU_FACTOR = FIRST_OWN_PARAM, PLATEAU_PATIENCE };
static const struct param plateau_params[] = {
    WARMUP_PARAM,
    [PLATEAU_FACTOR] = {"factor", "Factor at each drop", PARAM_REAL, 0.5, OPEN(0, 1), NULL},
    [PLATEAU_PATIENCE] = {"patience", "Epochs without gain to sit out", PARAM_INTEGER, 5,
                          BETWEEN(0, 1000000), NULL},
};

static void plateau(const struct settings *schedule, struct schedule_state *state, double loss)
{
    const double least_gain = 1e-4;
    if (loss < state->best_loss * (1 - least_gain)) {
        state->best_loss = loss;
        state->stale_epochs = 0;
    } else if ((double)++state->stale_epochs > schedule->values[PLATEAU_PATIENCE]) {
        state->factor *= schedule->values[PLATEAU_FACTOR];
        state->stale_epochs = 0;
    }
}

/* A schedule follows the epochs, the steps or the loss. */
struct schedule {
    struct variant variant;
    double (*by_epoch)(const struct settings *schedule, uint64_t epochs);
    double (*by_step)(double share_done);
    void (*by_loss)(const struct settings *schedule, struct schedule_state *state, double loss);
};

static const struct schedule schedules[] = {
    {.variant = VARIANT("constant", "The rate never changes", plain_params)},
    {VARIANT("inverse_time", "1 / (1 + rate * epoch)", inverse_time_params),
     .by_epoch = inverse_time},
    {VARIANT("inverse_sqrt", "k / sqrt(epoch + 1)", inverse_sqrt_params), .by_epoch = inverse_sqrt},
    {VARIANT("exponential", "rate ^ epoch", exponential_params), .by_epoch = exponential},
    {VARIANT("step", "Drops at fixed epochs", step_params), .by_epoch = staircase},
    {VARIANT("cosine", "Half a cosine wave, down to zero at the job's end", plain_params),
     .by_step = cosine},
    {VARIANT("plateau", "Drops when the loss stops falling", plateau_params), .by_loss = plateau},
};

const struct variant *schedule_variant(size_t index)
{
    return index < COUNT(schedules) ? &schedules[index].variant : NULL;
}

struct schedule_state schedule_start(const struct settings *schedule)
{
    const struct schedule *row = &schedules[schedule->index];
    return (struct schedule_state){.factor = row->by_epoch ? row->by_epoch(schedule, 0) : 1,
                                   .best_loss = INFINITY};
}

void schedule_end_epoch(const struct settings *schedule, struct schedule_state *state,
                        uint64_t epochs, double loss)
{
    const struct schedule *row = &schedules[schedule->index];
    if (row->by_epoch)
        state->factor = row->by_epoch(schedule, epochs);
    if (row->by_loss)
        row->by_loss(schedule, state, loss);
}

double schedule_factor(const struct settings *schedule, const struct schedule_state *state,
                       const struct schedule_span *span, uint64_t t)
{
    const struct schedule *row = &schedules[schedule->index];
    double factor = state->factor;
    if (row->by_step)
        factor *= row->by_step((double)(t - 1) / (span->steps_per_epoch * span->epochs));
    double warmup_steps = schedule->values[WARMUP] * span->steps_per_epoch;
    return (double)t < warmup_steps ? factor * (double)t / warmup_steps : factor;
}
