#include "core/base/random.h"
#include "core/optim/average.h"
#include "core/optim/optimizer.h"
#include "core/train/rounds.h"

#include <stdlib.h>
#include <string.h>

static void worker_free(struct worker *worker)
{
    order_free(&worker->order);
    pass_clear(&worker->pass);
    free(worker->hand.pieces);
    free(worker->scratch);
}

static bool add_worker(struct stepper *stepper)
{
    const struct plan *plan = &stepper->plan;
    const struct network *network = stepper->network;
    struct worker *worker = &stepper->workers[stepper->n_workers];
    size_t widest = 0;
    for (size_t l = stepper->bf16 || shape_has_front(&network->shape) ? 0 : 1;
         l <= network->shape.n_hidden; l++)
        widest = size_max(widest, network->layers[l].inputs);
    worker->scratch = array_alloc_zeroed(
        product_scratch(network->kernels, plan->chunk_rows, widest), sizeof(float));
    worker->hand.pieces = array_alloc(plan->n_pieces, sizeof *plan->pieces);
    size_t span = (2 * plan->groups + 1) * plan->chunk_rows + ROW_STEPS + SINGLE_ROWS_AHEAD;
    if (worker->scratch && worker->hand.pieces &&
        order_init(&worker->order, network->kernels, stepper->rows, stepper->gap, stepper->shuffled,
                   stepper->seed, span) &&
        (plan->single || pass_init(&worker->pass, network, plan->chunk_rows, true))) {
        stepper->n_workers++;
        return true;
    }
    worker_free(worker);
    *worker = (struct worker){0};
    return false;
}

enum error_code stepper_run(struct stepper *stepper, struct position *position,
                            const struct run_limits *limits, struct team *team, unsigned threads,
                            size_t *rounds, struct error *err)
{
    threads = (unsigned)size_min(threads, stepper->plan.max_threads);
    while (stepper->n_workers < threads)
        if (!add_worker(stepper))
            return error_no_memory(err);
    struct run run = {.stepper = stepper, .team = team, .limits = *limits, .start = *position};
    team_run(team, threads, rounds_run, &run);
    *position = run.end;
    *rounds = run.rounds;
    return ERR_NONE;
}

static bool allocate(struct stepper *stepper)
{
    const struct network *network = stepper->network;
    const struct plan *plan = &stepper->plan;
    /* The offset keeps a weight's values of state out of each other's cache sets. */
    stepper->state_stride = round_up(network->count, 1024) + 320;
    const size_t states = stepper_states(stepper->config);
    stepper->state = array_alloc_zeroed(size_max(states, 1) * stepper->state_stride, sizeof(float));
    if (stepper->state && stepper->config->average > 0)
        stepper->average = stepper_state(stepper, states - 1);
    stepper->squares = array_alloc(plan->n_pieces, sizeof *stepper->squares);
    stepper->workers = array_alloc_zeroed(plan->max_threads, sizeof *stepper->workers);
    bool enough = stepper->state && stepper->squares && stepper->workers &&
                  muon_create(stepper->network, &stepper->config->optimizer, &stepper->muon);
    for (size_t g = 0; enough && g < plan->groups; g++) {
        stepper->groups[g].gradient.values = array_alloc_zeroed(network->count, sizeof(float));
        enough = stepper->groups[g].gradient.values != NULL;
    }
    if (!enough || !plan->skips)
        return enough;
    stepper->touched.marks = array_alloc_zeroed(network->shape.n_sparse, 1);
    stepper->touched.rows = array_alloc(network->shape.n_sparse + 1, sizeof(uint32_t));
    stepper->groups[0].gradient.touched = &stepper->touched;
    return stepper->touched.marks && stepper->touched.rows;
}

enum error_code stepper_create(const struct stepper_setup *setup, struct stepper **stepper,
                               struct error *err)
{
    struct network *network = setup->network;
    const struct samples *samples = setup->samples;
    const struct train_config *config = setup->config;
    const size_t rows = samples->rows - setup->gap.rows;
    struct stepper *made = array_alloc_zeroed(1, sizeof *made);
    if (!made)
        return error_no_memory(err);
    size_t batch_rows =
        config->batch_size == BATCH_FULL ? rows : size_min(config->batch_size, rows);
    made->network = network;
    made->samples = samples;
    made->config = config;
    made->rows = rows;
    made->gap = setup->gap;
    made->seed = setup->seed;
    made->span =
        (struct schedule_span){(double)divide_up(rows, batch_rows), (double)config->epochs};
    made->shuffled = config->shuffle && batch_rows < rows;
    made->dropout_key = random_key(setup->seed, RANDOM_DROPOUT);
    struct plan_terms terms = {.batch_rows = batch_rows,
                               .may_skip = optimizer_rests_on_zero(&config->optimizer) &&
                                           config->average == 0,
                               .alone = setup->gap.rows > 0};
    bool planned = plan_init(&made->plan, network, samples, terms);
    made->bf16 = config->precision == PRECISION_BF16 && kernels_have_bf16(network->kernels) &&
                 !made->plan.few_rows;
    made->row_steps = made->plan.single && made->plan.max_threads == 1 && batch_rows == 1 &&
                      !samples->n_sparse && config->clip_norm == 0 && config->average == 0;
    if (!planned || !allocate(made)) {
        stepper_free(made);
        return error_no_memory(err);
    }
    *stepper = made;
    return ERR_NONE;
}

void stepper_free(struct stepper *stepper)
{
    if (!stepper)
        return;
    for (unsigned i = 0; i < stepper->n_workers; i++)
        worker_free(&stepper->workers[i]);
    for (size_t g = 0; g < MAX_GROUPS; g++)
        free(stepper->groups[g].gradient.values);
    free(stepper->touched.marks);
    free(stepper->touched.rows);
    free(stepper->workers);
    muon_free(stepper->muon);
    free(stepper->squares);
    free(stepper->state);
    plan_clear(&stepper->plan);
    free(stepper);
}

size_t stepper_batch_rows(const struct stepper *stepper)
{
    return stepper->plan.batch_rows;
}

uint64_t stepper_steps_per_epoch(const struct stepper *stepper)
{
    return (uint64_t)stepper->span.steps_per_epoch;
}

double stepper_share_of_batch(const struct stepper *stepper, const struct position *position)
{
    const struct plan *plan = &stepper->plan;
    return (double)(position->round * plan->groups * plan->chunk_rows) / (double)plan->batch_rows;
}

unsigned stepper_max_threads(const struct stepper *stepper)
{
    return stepper->plan.max_threads;
}

size_t stepper_states(const struct train_config *config)
{
    return optimizer_states(&config->optimizer) + (config->average > 0);
}

bool stepper_evaluates_elsewhere(const struct train_config *config)
{
    return config->average > 0 || optimizer_lead(&config->optimizer) != 0;
}

void stepper_evaluation_weights(const struct stepper *stepper, const struct position *position,
                                float *weights)
{
    const struct network *network = stepper->network;
    if (!stepper->average) {
        memcpy(weights, network->weights, network->count * sizeof *weights);
        network->kernels->blend(weights, stepper->state, network->count, 1,
                                (float)-optimizer_lead(&stepper->config->optimizer));
        return;
    }
    double correction = average_correction(stepper->config->average, position_steps(position));
    memset(weights, 0, network->count * sizeof *weights);
    network->kernels->blend(weights, stepper->average, network->count, 0, (float)(1 / correction));
}

float *stepper_state(const struct stepper *stepper, size_t index)
{
    return stepper->state + index * stepper->state_stride;
}
