#include "core/train/gradient.h"

#include "core/model/front.h"

#include <string.h>

enum { BLOCK_FLOATS = 512, TOUCHED_AHEAD = 8 };

/* The piece's inputs, transposed, times its outputs' deltas; or the reverse in the last layer. */
static void multiply_piece(const struct pass_share *share, size_t rows, const struct piece *piece,
                           float *out, bool accumulate, const struct update *update)
{
    const struct pass *pass = share->pass;
    const struct pass_rows *in = &pass->layers[piece->layer];
    /* Threads that share a pass each keep their own pieces of a stored gradient. */
    const bool contended = update
                               ? share->weights_contended && !(piece->layer == 0 && share->columns)
                               : share->weights_contended && !share->pass_contended;
    struct product product = {.rows = piece->rows,
                              .b = {.rows = rows, .width = piece->width},
                              .out = out,
                              .accumulate = accumulate,
                              .ending = update ? END_UPDATE : END_STORE,
                              .update = update,
                              .scratch = share->scratch,
                              .contended = contended,
                              .lookahead = share->lookahead};
    if (piece->layer == share->network->shape.n_hidden) {
        product.a = pass->outputs + piece->first_row * pass->output_stride;
        product.a_row = pass->output_stride;
        product.a_column = 1;
        product.b.data = in->values + piece->first_column;
        product.b.stride = in->stride;
        if (!shape_copies_rows(&share->network->shape)) {
            const struct samples *samples = share->samples;
            product.b.data = samples->dense + piece->first_column;
            product.b.stride = samples->n_dense;
            product.b_rows = (struct chosen){share->ids, samples->n_dense - piece->first_column};
        }
    } else {
        product.a = in->values + piece->first_row;
        product.a_row = 1;
        product.a_column = in->stride;
        product.b.data = in[1].deltas + piece->first_column;
        product.b.stride = in[1].stride;
        product.bf16 = share->bf16;
    }
    share->network->kernels->multiply(&product);
}

static void store_bias(const struct pass_share *share, size_t rows, const struct piece *piece,
                       float *sums, bool accumulate)
{
    const struct network *network = share->network;
    const struct pass *pass = share->pass;
    if (piece->layer < network->shape.n_hidden) {
        const struct pass_rows *out = &pass->layers[piece->layer + 1];
        network->kernels->sum_columns(
            &(struct matrix){out->deltas, rows, piece->count, out->stride}, sums, accumulate);
        return;
    }
    for (size_t o = 0; o < network->shape.n_outputs; o++)
        sums[o] = (accumulate ? sums[o] : 0) +
                  network->kernels->sum(pass->outputs + o * pass->output_stride, rows);
}

/* The look-up pieces come last, and one scan of the rows' entries serves all of them. */
static void store_lookups(const struct pass_share *share, size_t rows, struct pieces pieces,
                          const struct gradient *gradient)
{
    const struct network *network = share->network;
    const struct pass *pass = share->pass;
    bool linear = network->shape.n_hidden == 0;
    struct lookup lookup = {.samples = share->samples,
                            .ids = share->ids,
                            .rows = rows,
                            .width = network->lookup_width,
                            .values = linear ? pass->outputs : pass->layers[1].deltas,
                            .values_row = linear ? 1 : pass->layers[1].stride,
                            .values_column = linear ? pass->output_stride : 1};
    network->kernels->lookup_scatter(
        &lookup, gradient->values + network->lookup_at, pieces.first->first_row,
        pieces.end[-1].first_row + pieces.end[-1].rows, gradient->touched);
}

void gradient_store(const struct pass_share *share, size_t rows, struct pieces pieces,
                    const struct gradient *gradient, bool accumulate)
{
    for (const struct piece *piece = pieces.first; piece < pieces.end; piece++) {
        float *values = gradient->values + piece->at;
        switch (piece->kind) {
        case PIECE_MATRIX:
            multiply_piece(share, rows, piece, values, accumulate, NULL);
            break;
        case PIECE_BIAS:
            store_bias(share, rows, piece, values, accumulate);
            break;
        case PIECE_SCALES:
            front_scale_gradient(share, rows, values, accumulate);
            break;
        case PIECE_EMBEDDING:
            front_embedding_gradient(share, rows, piece->layer, values, accumulate);
            break;
        case PIECE_LOOKUP:
            store_lookups(share, rows, (struct pieces){piece, pieces.end}, gradient);
            return;
        }
    }
}

static struct update update_of(const struct update *all, const struct piece *piece)
{
    return (struct update){.step =
                               all->step + (piece->kind == PIECE_SCALES ? RATE_SCALES : RATE_PLAIN),
                           .weights = all->weights + piece->at,
                           .state = all->state + piece->at,
                           .state_stride = all->state_stride,
                           .decays = piece->kind == PIECE_MATRIX || piece->kind == PIECE_LOOKUP,
                           .contended = all->contended};
}

void gradient_apply_at_once(const struct pass_share *share, size_t rows, struct pieces pieces,
                            const struct gradient *gradient, const struct update *update)
{
    while (pieces.first < pieces.end) {
        const struct piece *piece = pieces.first;
        if (piece->kind == PIECE_MATRIX) {
            struct update own = update_of(update, piece);
            own.contended = false; /* the tiles claim the weights, with more time in hand */
            multiply_piece(share, rows, piece, NULL, false, &own);
            pieces.first++;
            continue;
        }
        const struct piece *end = piece->kind == PIECE_LOOKUP ? pieces.end : piece + 1;
        gradient_store(share, rows, (struct pieces){piece, end}, gradient, false);
        for (; pieces.first < end; pieces.first++)
            gradient_apply(share->network, pieces.first, gradient, update);
    }
}

void gradient_merge(const struct network *network, const struct piece *piece,
                    const struct gradient *gradient, float *other)
{
    network->kernels->add(gradient->values + piece->at, other + piece->at, piece->count);
    if (piece->kind == PIECE_LOOKUP)
        memset(other + piece->at, 0, piece->count * sizeof *other);
}

double gradient_sum_squares(const struct network *network, const struct piece *piece,
                            const struct gradient *gradient)
{
    const float *values = gradient->values + piece->at;
    if (piece->kind != PIECE_LOOKUP || !gradient->touched)
        return network->kernels->sum_squares(values, piece->count);
    double total = 0;
    for (size_t i = 0; i < gradient->touched->count; i++) {
        const float *row = values + gradient->touched->rows[i] * piece->width;
        if (network->shape.n_hidden)
            total += network->kernels->sum_squares(row, piece->width);
        else
            for (size_t c = 0; c < piece->width; c++)
                total += (double)row[c] * row[c];
    }
    return total;
}

/* Gathers scattered weights into whole vectors, so that the one update kernel serves them too. */
static void apply_scattered(const struct kernels *kernels, const struct update *update,
                            float *gradient, const size_t *places, size_t count)
{
    float weights[BLOCK_FLOATS], slopes[BLOCK_FLOATS], state[MAX_RULE_STATES][BLOCK_FLOATS];
    const size_t states = rule_states(update->step->rule), padded = round_up(count, MAX_LANES);
    for (size_t i = 0; i < padded; i++) {
        size_t place = places[size_min(i, count - 1)];
        weights[i] = update->weights[place];
        slopes[i] = gradient[place];
        for (size_t s = 0; s < states; s++)
            state[s][i] = update->state[s * update->state_stride + place];
    }
    kernels->update(&(struct update){update->step, weights, state[0], BLOCK_FLOATS, true, false}, 0,
                    slopes, padded);
    for (size_t i = 0; i < count; i++) {
        update->weights[places[i]] = weights[i];
        gradient[places[i]] = 0;
        for (size_t s = 0; s < states; s++)
            update->state[s * update->state_stride + places[i]] = state[s][i];
    }
}

static void apply_and_clear(const struct kernels *kernels, const struct update *update,
                            float *gradient, size_t at, size_t count)
{
    for (size_t end = at + count, size; at < end; at += size) {
        size = size_min(end - at, 2 * (size_t)BLOCK_FLOATS);
        kernels->update(update, at, gradient + at, size);
        memset(gradient + at, 0, size * sizeof *gradient);
    }
}

static void prefetch_weights(const struct update *update, size_t at, size_t count)
{
    const bool has_state = rule_states(update->step->rule) > 0;
    for (size_t end = at + count; at < end; at += CACHE_LINE / sizeof(float)) {
        __builtin_prefetch(update->weights + at);
        if (has_state)
            __builtin_prefetch(update->state + at);
    }
}

static void apply_touched(const struct network *network, const struct update *update,
                          float *gradient, struct touched *touched)
{
    const size_t width = network->lookup_width;
    size_t places[BLOCK_FLOATS], count = 0;
    for (size_t i = 0; i < touched->count; i++) {
        size_t at = touched->rows[i] * width;
        touched->marks[touched->rows[i]] = 0;
        if (i + TOUCHED_AHEAD < touched->count)
            prefetch_weights(update, touched->rows[i + TOUCHED_AHEAD] * width, width);
        if (network->shape.n_hidden) {
            apply_and_clear(network->kernels, update, gradient, at, width);
            continue;
        }
        for (size_t c = 0; c < width; c++) {
            places[count++] = at + c;
            if (count == BLOCK_FLOATS) {
                apply_scattered(network->kernels, update, gradient, places, count);
                count = 0;
            }
        }
    }
    if (count)
        apply_scattered(network->kernels, update, gradient, places, count);
    touched->count = 0;
}

void gradient_apply(const struct network *network, const struct piece *piece,
                    const struct gradient *gradient, const struct update *update)
{
    struct update own = update_of(update, piece);
    float *values = gradient->values + piece->at;
    if (piece->kind != PIECE_LOOKUP)
        network->kernels->update(&own, 0, values, piece->count);
    else if (gradient->touched)
        apply_touched(network, &own, values, gradient->touched);
    else
        apply_and_clear(network->kernels, &own, values, 0, piece->count);
}
