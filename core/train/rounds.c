#include "core/train/rounds.h"

#include "core/base/random.h"
#include "core/optim/average.h"
#include "core/optim/optimizer.h"

/* So much of a row is asked for a chunk ahead; the processor follows on from there. */
enum { ROW_START_FLOATS = 32 };

/* One thread in a run. Each follows the position by itself; only the first follows the loss. */
struct member {
    struct stepper *stepper;
    struct team *team;
    unsigned index, count;
    struct worker *worker;
    struct pieces pieces;
    struct position at;
    size_t batch_rows;
    struct step steps[RATE_COUNT];
    struct update update;
    struct pass pass;
    struct pass_share share;
    struct lookahead lookahead;
    struct single single;
};

/* Rows of the batch under way. */
struct chunk {
    size_t offset, rows;
};

static void meet(const struct member *m)
{
    if (m->count > 1)
        m->team->barrier(m->team, m->index);
}

/* Points the share at a chunk, and the lookahead at the same rows of this thread's next one. */
static void enter_chunk(struct member *m, struct chunk chunk, size_t distance_to_next)
{
    const struct samples *samples = m->stepper->samples;
    struct pass_share *share = &m->share;
    size_t first = m->at.row + chunk.offset;
    size_t next =
        size_min(first + distance_to_next + (share->columns ? 0 : share->first), m->stepper->rows);
    size_t next_end =
        size_min(next + (share->columns ? chunk.rows : share->rows), m->stepper->rows);
    share->ids = order_ids(&m->worker->order, first, size_max(next_end, first + chunk.rows));
    share->place_in_batch = chunk.offset;
    share->dropout_key = random_at(m->stepper->dropout_key, position_steps(&m->at));

    m->lookahead.rows = share->ids + (next - first);
    m->lookahead.rows_end = share->ids + (next_end - first);
    m->lookahead.credit = 0;
    const size_t start = m->lookahead.floats ? 0 : size_min(samples->n_dense, ROW_START_FLOATS);
    for (const uint32_t *id = m->lookahead.rows; id < m->lookahead.rows_end; id++) {
        const float *row = samples->dense + *id * samples->n_dense;
        for (size_t c = 0; c < start; c += CACHE_LINE / sizeof(float))
            __builtin_prefetch(row + c, 0, 2);
        if (start)
            __builtin_prefetch(row + start, 0, 2);
        __builtin_prefetch(samples->target + *id);
        if (samples->weight)
            __builtin_prefetch(samples->weight + *id);
        if (samples->n_sparse)
            __builtin_prefetch(samples->sparse_start + *id);
    }
}

static void forward_and_back(const struct member *m)
{
    if (!m->share.rows)
        return;
    pass_forward(&m->share);
    pass_score(&m->share, 1 / (float)m->batch_rows);
    pass_backward(&m->share);
}

static void add_chunk_loss(const struct member *m, struct group *group, double loss)
{
    group->loss = (m->at.round ? group->loss : 0) + loss;
}

static float pass_loss(const struct member *m, struct chunk chunk)
{
    return m->stepper->network->kernels->sum(m->share.pass->losses, chunk.rows);
}

static void take_shared_chunk(struct member *m, bool update_at_once)
{
    struct stepper *stepper = m->stepper;
    struct group *group = &stepper->groups[0];
    struct chunk chunk = {.offset = m->at.round * stepper->plan.chunk_rows};
    chunk.rows = size_min(stepper->plan.chunk_rows, m->batch_rows - chunk.offset);
    size_t units = (chunk.rows + PASS_ROW_UNIT / 2) / PASS_ROW_UNIT;
    size_t end = units * (m->index + 1) / m->count * PASS_ROW_UNIT;
    m->share.first = units * m->index / m->count * PASS_ROW_UNIT;
    m->share.rows = (m->index + 1 == m->count ? chunk.rows : end) - m->share.first;
    enter_chunk(m, chunk, chunk.rows);
    if (m->share.columns) {
        pass_forward_columns(&m->share, chunk.rows);
        meet(m);
        if (m->stepper->network->input_blocks > 1)
            pass_fetch_outputs(&m->share, m->share.first, m->share.rows,
                               m->stepper->network->input_blocks);
    }
    forward_and_back(m);
    meet(m);
    if (m->count > 1)
        pass_fetch_outputs(&m->share, 0, chunk.rows, 1);
    if (m->index == 0)
        add_chunk_loss(m, group, pass_loss(m, chunk));
    if (update_at_once)
        gradient_apply_at_once(&m->share, chunk.rows, m->pieces, &group->gradient, &m->update);
    else
        gradient_store(&m->share, chunk.rows, m->pieces, &group->gradient, m->at.round > 0);
}

static void aim_single(struct member *m, struct chunk chunk)
{
    struct single *single = &m->single;
    single->first = m->at.row + chunk.offset;
    single->rows = chunk.rows;
    if (m->stepper->shuffled || m->stepper->gap.rows) {
        size_t end = single->first + chunk.rows;
        single->ids_ahead = size_min(SINGLE_ROWS_AHEAD, m->stepper->rows - end);
        single->ids = order_ids(&m->worker->order, single->first, end + single->ids_ahead);
    }
}

static void take_single_chunk(struct member *m, struct chunk chunk, struct group *group)
{
    const struct stepper *stepper = m->stepper;
    struct single *single = &m->single;
    aim_single(m, chunk);
    single->gradient = group->gradient.values;
    single->accumulate = m->at.round > 0;
    single->gradient_scale = 1 / (float)m->batch_rows;
    add_chunk_loss(m, group, stepper->network->kernels->single(single));
}

static void take_own_chunks(struct member *m)
{
    const struct plan *plan = &m->stepper->plan;
    for (size_t g = m->index; g < plan->groups; g += m->count) {
        struct group *group = &m->stepper->groups[g];
        struct chunk chunk = {.offset = (m->at.round * plan->groups + g) * plan->chunk_rows};
        if (chunk.offset >= m->batch_rows)
            return;
        chunk.rows = size_min(plan->chunk_rows, m->batch_rows - chunk.offset);
        if (plan->single) {
            take_single_chunk(m, chunk, group);
            continue;
        }
        size_t to_next = m->count * plan->chunk_rows;
        if (chunk.offset + to_next >= m->batch_rows)
            to_next = m->batch_rows - chunk.offset + m->index * plan->chunk_rows;
        m->share.rows = chunk.rows;
        enter_chunk(m, chunk, to_next);
        forward_and_back(m);
        add_chunk_loss(m, group, pass_loss(m, chunk));
        gradient_store(&m->share, chunk.rows,
                       (struct pieces){plan->pieces, plan->pieces + plan->n_pieces},
                       &group->gradient, m->at.round > 0);
    }
}

/* A short last batch may leave some groups out. */
static size_t groups_in_batch(const struct member *m)
{
    const struct plan *plan = &m->stepper->plan;
    if (plan->groups == 1)
        return 1;
    return size_min(plan->groups, divide_up(m->batch_rows, plan->chunk_rows));
}

static void measure_and_clip(struct member *m)
{
    const struct stepper *stepper = m->stepper;
    for (const struct piece *piece = m->pieces.first; piece < m->pieces.end; piece++)
        stepper->squares[piece->number] =
            gradient_sum_squares(stepper->network, piece, &stepper->groups[0].gradient);
    meet(m);
    double total = 0;
    for (size_t i = 0; i < stepper->plan.n_pieces; i++)
        total += stepper->squares[i];
    m->at.grad_norm = sqrt(total);
    /* The small term is PyTorch's. */
    for (size_t rate = 0; stepper->config->clip_norm > 0 && rate < RATE_COUNT; rate++)
        m->steps[rate].gradient_scale =
            (float)fmin(1, stepper->config->clip_norm / (m->at.grad_norm + 1e-6));
}

static void apply_stored(struct member *m, bool measures)
{
    const struct stepper *stepper = m->stepper;
    const struct gradient *gradient = &stepper->groups[0].gradient;
    const size_t groups = groups_in_batch(m);
    for (size_t g = 1; g < groups; g++)
        for (const struct piece *piece = m->pieces.first; piece < m->pieces.end; piece++)
            gradient_merge(stepper->network, piece, gradient, stepper->groups[g].gradient.values);
    if (measures)
        measure_and_clip(m);
    for (const struct piece *piece = m->pieces.first; piece < m->pieces.end; piece++) {
        if (muon_takes(stepper->muon, piece))
            muon_gather(stepper->muon, piece, gradient->values, &m->update);
        else
            gradient_apply(stepper->network, piece, gradient, &m->update);
    }
    if (!stepper->muon)
        return;
    meet(m);
    muon_step(stepper->muon, gradient->values, m->at.lr,
              (struct muon_thread){m->team, m->index, m->count});
    if (stepper->average)
        meet(m);
}

static void prepare_step(struct member *m, uint64_t t, struct step *step)
{
    const struct train_config *config = m->stepper->config;
    m->at.lr = config->optimizer.values[OPTIMIZER_LR] *
               schedule_factor(&config->schedule, &m->at.schedule, &m->stepper->span, t);
    optimizer_advance(&config->optimizer, m->at.earlier_steps + t, m->at.lr, &m->at.history);
    optimizer_step(&config->optimizer, m->at.earlier_steps + t, m->at.lr, &m->at.history, step);
}

static void prepare_steps(struct member *m)
{
    prepare_step(m, m->at.step + 1, &m->steps[RATE_PLAIN]);
    if (m->stepper->network->shape.input_scale)
        optimizer_step(&m->stepper->config->optimizer, position_steps(&m->at) + 1,
                       m->at.lr * SCALES_RATE_FACTOR, &m->at.history, &m->steps[RATE_SCALES]);
}

static void follow_weights(const struct member *m)
{
    const struct stepper *stepper = m->stepper;
    const struct network *network = stepper->network;
    const double beta = stepper->config->average;
    const double lead = optimizer_lead(&stepper->config->optimizer);
    for (const struct piece *piece = m->pieces.first; piece < m->pieces.end; piece++) {
        network->kernels->blend(stepper->average + piece->at, network->weights + piece->at,
                                piece->count, (float)beta, (float)(1 - beta));
        if (lead != 0)
            network->kernels->blend(stepper->average + piece->at, stepper->state + piece->at,
                                    piece->count, 1, (float)(-lead * (1 - beta)));
    }
}

static void record_loss(struct position *at, double sum, size_t rows)
{
    at->epoch_loss += sum;
    at->loss = sum / (double)rows;
    at->average_loss = AVERAGE_IN(at->average_loss, at->loss, LOSS_SMOOTHING, 1 - LOSS_SMOOTHING);
}

static double batch_loss(const struct member *m)
{
    double sum = 0;
    for (size_t g = 0, groups = groups_in_batch(m); g < groups; g++)
        sum += m->stepper->groups[g].loss;
    return sum;
}

/* Up to `most` one-row steps in one call, short of those whose gradient must be measured. */
static size_t take_row_steps(struct member *m, size_t most, uint64_t final_step)
{
    size_t rows = size_min(m->stepper->rows - m->at.row, final_step - m->at.step) - 1;
    rows = size_min(size_min(rows, most), ROW_STEPS);
    if (!rows)
        return 0;
    struct step steps[ROW_STEPS];
    float losses[ROW_STEPS];
    for (size_t r = 0; r < rows; r++)
        prepare_step(m, m->at.step + r + 1, &steps[r]);
    struct update update = m->update;
    update.step = steps;
    aim_single(m, (struct chunk){.rows = rows});
    m->stepper->network->kernels->single_steps(&m->single, &update, losses);
    for (size_t r = 0; r < rows; r++)
        record_loss(&m->at, losses[r], 1);
    m->at.row += rows;
    m->at.step += rows;
    return rows;
}

static void take_round(struct member *m, uint64_t final_step)
{
    const struct stepper *stepper = m->stepper;
    const struct plan *plan = &stepper->plan;
    size_t rows_left = stepper->rows - m->at.row;
    m->batch_rows = size_min(plan->batch_rows, rows_left);
    bool ends_batch = (m->at.round + 1) * plan->groups * plan->chunk_rows >= m->batch_rows;
    bool measures = stepper->config->clip_norm > 0 || m->batch_rows == rows_left ||
                    m->at.step + 1 == final_step;
    bool at_once = plan->shared && ends_batch && m->at.round == 0 && !measures && !stepper->muon;

    if (ends_batch)
        prepare_steps(m);
    if (plan->shared)
        take_shared_chunk(m, at_once);
    else
        take_own_chunks(m);
    if (!ends_batch) {
        if (plan->shared)
            meet(m);
        m->at.round++;
        return;
    }
    if (!plan->shared)
        meet(m);
    if (m->index == 0)
        record_loss(&m->at, batch_loss(m), m->batch_rows);
    if (!at_once)
        apply_stored(m, measures);
    if (stepper->average)
        follow_weights(m);
    meet(m);
    m->at.row += m->batch_rows;
    m->at.round = 0;
    m->at.step++;
}

/* The tiles that one thread runs in a chunk, of the kinds that fetch ahead. */
static size_t count_fetching_tiles(const struct member *m, size_t inputs, bool by_columns)
{
    const struct network *network = m->stepper->network;
    const struct kernels *kernels = network->kernels;
    if (shape_copies_rows(&network->shape)) {
        size_t gradient_tiles = network->lookup_at / (TILE_ROWS * kernels->panel);
        /* Short tiles fetch nothing, so the rest take a little more. */
        return gradient_tiles * 4 / 5 / (by_columns ? m->count : 1);
    }
    const size_t outputs = network->shape.n_outputs, all = network->shape.n_dense;
    const size_t blocks = (network->input_blocks * inputs + all / 2) / all;
    return blocks * m->stepper->plan.chunk_rows * outputs / kernels->dot_tile_sums +
           inputs / kernels->panel * divide_up(outputs, TILE_ROWS);
}

static struct lookahead aim_lookahead(const struct member *m, const struct hand *hand)
{
    const struct network_shape *shape = &m->stepper->network->shape;
    if (shape->n_dense <= (shape_copies_rows(shape) ? SHORT_ROW : 0))
        return (struct lookahead){0};
    const bool own_inputs_only = !shape->n_hidden && hand->columns;
    const size_t floats = own_inputs_only ? hand->columns : shape->n_dense;
    return (struct lookahead){.base = m->stepper->samples->dense +
                                      (own_inputs_only ? hand->first_column : 0),
                              .floats = floats,
                              .stride = shape->n_dense,
                              .n_rows = m->stepper->plan.chunk_rows,
                              .n_tiles = count_fetching_tiles(m, floats, hand->columns)};
}

static void equip_member(struct member *m)
{
    struct stepper *stepper = m->stepper;
    const struct plan *plan = &stepper->plan;
    const struct network *network = stepper->network;
    m->worker = &stepper->workers[m->index];
    struct hand *hand = &m->worker->hand;
    if (m->worker->dealt_among != m->count)
        plan_deal(plan, network, m->index, m->count, hand);
    m->worker->dealt_among = m->count;
    m->pieces = (struct pieces){hand->pieces, hand->pieces + hand->n_pieces};
    m->pass = stepper->workers[plan->shared ? 0 : m->index].pass;
    if (hand->columns)
        m->pass.layers[0] = m->worker->pass.layers[0];
    m->update = (struct update){m->steps, network->weights, stepper->state, stepper->state_stride,
                                true,     m->count > 1};
    m->lookahead = aim_lookahead(m, hand);
    m->share = (struct pass_share){.network = network,
                                   .samples = stepper->samples,
                                   .pass = &m->pass,
                                   .first_column = hand->first_column,
                                   .columns = hand->columns,
                                   .lookahead = m->lookahead.floats ? &m->lookahead : NULL,
                                   .trains = true,
                                   .pass_contended = plan->shared && m->count > 1,
                                   .weights_contended = m->count > 1,
                                   .bf16 = stepper->bf16,
                                   .few_rows = plan->few_rows,
                                   .scratch = m->worker->scratch,
                                   .dropout = (float)stepper->config->dropout};
    m->single = (struct single){.samples = stepper->samples,
                                .loss = (enum loss)network->shape.loss,
                                .weights = network->weights,
                                .bias_at = network->layers[0].bias_at,
                                .lookup_at = network->lookup_at,
                                .touched = stepper->groups[0].gradient.touched};
    order_enter_epoch(&m->worker->order, m->at.earlier_epochs + m->at.epoch);
}

void rounds_run(void *context, unsigned index, unsigned count)
{
    struct run *run = context;
    const struct run_limits limits = run->limits;
    const size_t rows = run->stepper->rows;
    const uint64_t last_step =
        limits.pause_step < limits.final_step ? limits.pause_step : limits.final_step;
    struct member m = {.stepper = run->stepper,
                       .team = run->team,
                       .index = index,
                       .count = count,
                       .at = run->start};
    equip_member(&m);
    uint64_t mode = float_mode_flush();
    size_t rounds = 0;
    while (rounds < limits.rounds && m.at.row < rows && m.at.step < last_step) {
        size_t most = size_min(limits.rounds - rounds, last_step - m.at.step);
        size_t taken = m.stepper->row_steps ? take_row_steps(&m, most, limits.final_step) : 0;
        if (!taken)
            take_round(&m, limits.final_step);
        rounds += size_max(taken, 1);
    }
    float_mode_restore(mode);
    if (index == 0) {
        run->end = m.at;
        run->rounds = rounds;
    }
}
