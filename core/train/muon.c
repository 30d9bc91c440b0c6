/*
 * A direction X is laid out tall, with no more columns than rows, and scaled to a norm of 1. Each
 * round is then X <- X (a I + b G + c G G), where G is X transposed times X.
 */
#include "core/train/muon.h"

#include "core/kernels/vector/vec.h"
#include "core/optim/optimizer.h"

#include <stdlib.h>

/* Multiply-adds of one product. Below it a matrix is one thread's work, and spares the barriers. */
enum { SHARED_COST = 1 << 20 };

struct tall_matrix {
    const struct layer *layer;
    bool transposed;             /* the layer has more outputs than inputs */
    size_t rows, columns;        /* of X */
    size_t width, stride;        /* of all four arrays; the padding holds zeros */
    float *x[2], *gram, *factor; /* one allocation */
    double lr_factor;
};

struct muon {
    struct network *network;
    struct muon_settings settings;
    size_t first_layer, count;
    struct tall_matrix matrices[MAX_HIDDEN_LAYERS];
};

static bool matrix_init(struct tall_matrix *m, const struct muon *muon, const struct layer *layer)
{
    const double inputs = (double)layer->inputs, outputs = (double)layer->outputs;
    *m = (struct tall_matrix){.layer = layer,
                              .transposed = layer->outputs > layer->inputs,
                              .rows = size_max(layer->inputs, layer->outputs),
                              .columns = size_min(layer->inputs, layer->outputs),
                              .lr_factor = muon->settings.matches_adamw
                                               ? 0.2 * sqrt(fmax(inputs, outputs))
                                               : sqrt(fmax(1, outputs / inputs))};
    m->width = round_up(m->columns, muon->network->kernels->lanes);
    /* An odd number of cache lines spreads a panel's rows over the cache's sets. */
    m->stride = (divide_up(m->width, MAX_LANES) | 1) * MAX_LANES;
    m->x[0] = array_alloc_zeroed(2 * (m->rows + m->width), m->stride * sizeof(float));
    if (!m->x[0])
        return false;
    m->x[1] = m->x[0] + m->rows * m->stride;
    m->gram = m->x[1] + m->rows * m->stride;
    m->factor = m->gram + m->width * m->stride;
    return true;
}

bool muon_create(struct network *network, const struct settings *optimizer, struct muon **muon)
{
    struct muon_settings settings;
    *muon = NULL;
    if (!optimizer_muon(optimizer, &settings))
        return true;
    const size_t first = settings.first_layer && network->layers[0].inputs ? 0 : 1;
    if (first >= network->shape.n_hidden)
        return true;
    struct muon *made = *muon = malloc(sizeof *made);
    if (!made)
        return false;
    *made = (struct muon){.network = network, .settings = settings, .first_layer = first};
    for (size_t l = first; l < network->shape.n_hidden; l++)
        if (!matrix_init(&made->matrices[made->count++], made, &network->layers[l]))
            return false;
    return true;
}

void muon_free(struct muon *muon)
{
    for (size_t i = 0; muon && i < muon->count; i++)
        free(muon->matrices[i].x[0]);
    free(muon);
}

bool muon_takes(const struct muon *muon, const struct piece *piece)
{
    return muon && piece->kind == PIECE_MATRIX && piece->layer >= muon->first_layer &&
           piece->layer < muon->first_layer + muon->count;
}

/* The direction is where momentum at a rate of -1 would take weights that start from zero. */
void muon_gather(const struct muon *muon, const struct piece *piece, float *gradient,
                 const struct update *update)
{
    const float beta = (float)muon->settings.momentum, rest = (float)(1 - muon->settings.momentum);
    const struct step step = {.rule = RULE_velocity,
                              .beta1 = beta,
                              .rest1 = rest,
                              .lr = muon->settings.nesterov ? -beta : -1,
                              .lr_gradient = muon->settings.nesterov ? -rest : 0,
                              .gradient_scale = update->step->gradient_scale,
                              .shrink = 0};
    const struct update in_place = {
        .step = &step, .weights = gradient, .state = update->state, .decays = true};
    muon->network->kernels->update(&in_place, piece->at, gradient + piece->at, piece->count);
}

static void meet(struct muon_thread thread)
{
    if (thread.count != 1)
        thread.team->barrier(thread.team, thread.index);
}

/* Where one row of one of the layer's panels lies, among the weights and in X. */
struct run_of_weights {
    size_t at, x_at, x_step, count;
};

static struct run_of_weights run_at(const struct network *network, const struct tall_matrix *m,
                                    size_t row, size_t column)
{
    return (struct run_of_weights){
        .at = network_element(network, m->layer, row, column),
        .x_at = m->transposed ? column * m->stride + row : row * m->stride + column,
        .x_step = m->transposed ? m->stride : 1,
        .count = size_min(network->kernels->panel, m->layer->columns - column)};
}

#define EACH_RUN(network, m, thread, row, column)                                                \
    for (size_t(column) = (thread).index * (network)->kernels->panel;                            \
         (column) < (m)->layer->columns; (column) += (thread).count * (network)->kernels->panel) \
        for (size_t(row) = 0; (row) < (m)->layer->rows; (row)++)

static void load_direction(const struct network *network, const struct tall_matrix *m,
                           const float *directions, float scale, struct muon_thread thread)
{
    float *x = m->x[0];
    EACH_RUN (network, m, thread, row, column) {
        const struct run_of_weights run = run_at(network, m, row, column);
        for (size_t i = 0; i < run.count; i++)
            x[run.x_at + i * run.x_step] = scale * directions[run.at + i];
    }
    meet(thread);
}

static void move_weights(const struct network *network, const struct tall_matrix *m, const float *x,
                         float shrink, float lr, struct muon_thread thread)
{
    float *weights = network->weights;
    EACH_RUN (network, m, thread, row, column) {
        const struct run_of_weights run = run_at(network, m, row, column);
        for (size_t i = 0; i < run.count; i++)
            weights[run.at + i] = shrink * weights[run.at + i] - lr * x[run.x_at + i * run.x_step];
    }
}

/* A symmetric product becomes itself * own + G * of_gram + I * of_identity. */
struct mixture {
    float own, of_gram, of_identity;
};

/* Mixes four columns of `out` from `column` on, down to the diagonal, and mirrors them. */
static void mix_and_mirror(const struct tall_matrix *m, float *out, size_t column,
                           struct mixture mixture)
{
    const size_t stride = m->stride;
    for (size_t row = 0; row <= column; row += LANES) {
        vec block[LANES];
        UNROLLED
        for (size_t i = 0; i < LANES; i++) {
            const size_t at = (row + i) * stride + column;
            block[i] = vec_load(out + at);
            if (out != m->gram) {
                block[i] = mixture.own * block[i] + mixture.of_gram * vec_load(m->gram + at);
                vec_store(out + at, block[i]);
            }
        }
        vec_transpose_quads(block);
        UNROLLED
        for (size_t i = 0; i < LANES; i++)
            vec_store(out + (column + i) * stride + row, block[i]);
    }
    for (size_t i = column; i < column + LANES; i++)
        out[i * stride + i] += mixture.of_identity;
}

/* out = inᵀ in, of which only the panels' parts down to the diagonal are multiplied. */
static void multiply_symmetric(const struct kernels *kernels, const struct tall_matrix *m,
                               const float *in, size_t depth, float *out, struct mixture mixture,
                               struct muon_thread thread)
{
    for (size_t first = 0, turn = 0; first < m->width; first += kernels->panel, turn++) {
        /* The panels grow, so they are dealt forth and back. */
        const size_t place = turn % (2 * (size_t)thread.count);
        if (size_min(place, 2 * (size_t)thread.count - 1 - place) != thread.index)
            continue;
        const size_t end = size_min(first + kernels->panel, m->width);
        const bool symmetric = in == m->gram; /* so it can be read along its rows */
        kernels->multiply(&(struct product){.a = in,
                                            .rows = end,
                                            .a_row = symmetric ? m->stride : 1,
                                            .a_column = symmetric ? 1 : m->stride,
                                            .b = {in + first, depth, end - first, m->stride},
                                            .out = out + first,
                                            .out_stride = m->stride});
        for (size_t column = first; column < end; column += LANES)
            mix_and_mirror(m, out, column, mixture);
    }
    meet(thread);
}

static void take_round(const struct muon *muon, const struct tall_matrix *m, const float *x,
                       float *next, struct muon_thread thread)
{
    const struct kernels *kernels = muon->network->kernels;
    const struct muon_settings *s = &muon->settings;
    multiply_symmetric(kernels, m, x, m->rows, m->gram, (struct mixture){1, 0, 0}, thread);
    multiply_symmetric(kernels, m, m->gram, m->columns, m->factor,
                       (struct mixture){(float)s->c, (float)s->b, (float)s->a}, thread);
    const size_t first = m->rows * thread.index / thread.count;
    const size_t end = m->rows * (thread.index + 1) / thread.count;
    if (first < end)
        kernels->multiply(&(struct product){.a = x + first * m->stride,
                                            .rows = end - first,
                                            .a_row = m->stride,
                                            .a_column = 1,
                                            .b = {m->factor, m->columns, m->width, m->stride},
                                            .out = next + first * m->stride,
                                            .out_stride = m->stride});
    meet(thread);
}

static void step_matrix(const struct muon *muon, const struct tall_matrix *m,
                        const float *directions, double lr, struct muon_thread thread)
{
    const struct network *network = muon->network;
    const struct muon_settings *s = &muon->settings;
    const double norm = sqrt(network->kernels->sum_squares(directions + m->layer->matrix_at,
                                                           m->layer->rows * m->layer->width));
    load_direction(network, m, directions, (float)(1 / fmax(norm, s->eps)), thread);
    for (unsigned round = 0; round < s->rounds; round++)
        take_round(muon, m, m->x[round % 2], m->x[(round + 1) % 2], thread);
    move_weights(network, m, m->x[s->rounds % 2], (float)(1 - lr * s->decay),
                 (float)(lr * m->lr_factor), thread);
}

static bool is_shared(const struct tall_matrix *m)
{
    return m->rows * m->width * m->width >= SHARED_COST;
}

void muon_step(const struct muon *muon, const float *directions, double lr,
               struct muon_thread thread)
{
    const struct tall_matrix *end = muon->matrices + muon->count;
    for (const struct tall_matrix *m = muon->matrices; m < end; m++)
        if (is_shared(m))
            step_matrix(muon, m, directions, lr, thread);
    unsigned turn = 0;
    for (const struct tall_matrix *m = muon->matrices; m < end; m++)
        if (!is_shared(m) && turn++ % thread.count == thread.index)
            step_matrix(muon, m, directions, lr, (struct muon_thread){.count = 1});
}
