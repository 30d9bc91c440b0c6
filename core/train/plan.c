#include "core/train/plan.h"

#include "core/model/pass.h"

#include <stdlib.h>

/* Costs are in multiply-adds. */
enum {
    FEW_ROWS = 12,
    SMALL_MODEL = 1 << 15, /* weights */
    LARGE_MODEL = 1 << 17,
    MAX_GROUPS_WEIGHTS = 1 << 24,
    MIN_CHUNK_ROWS = 2 * PASS_ROW_UNIT,
    MIN_GROUP_ROWS = 64,
    MIN_WIDE_GROUP_ROWS = 512, /* below it, sharing out the inputs is cheaper */
    MAX_GROUP_CHUNK_ROWS = 128,
    MAX_SHARED_CHUNK_ROWS = 256,
    SINGLE_CHUNK_VALUES = 1 << 16,
    MAX_ROUND_COST = 1 << 28, /* a few hundredths of a second, so that a slice can end in time */
    MIN_PIECE_WEIGHTS = 1024,
    MAX_PIECE_ROWS = 288,
    PIECES_WANTED = 64,
    UPDATE_COST = 24,     /* of one weight */
    THREAD_COST = 100000, /* in a step, below which a thread only adds waiting */
};

size_t plan_most_groups(size_t weights, size_t batch_rows)
{
    size_t most = size_min(MAX_GROUPS_WEIGHTS / size_max(weights, 1), MAX_GROUPS);
    return size_max(size_min(most, batch_rows / MIN_GROUP_ROWS), 1);
}

/* A group pays once its rows' values outweigh the gradient that it must hand over. */
static size_t count_groups(const struct network *network, size_t row_values, size_t row_cost,
                           size_t batch_rows)
{
    size_t least_rows = size_max(MIN_GROUP_ROWS, 2 * network->count / row_values);
    if (network->input_blocks > 1)
        least_rows = size_max(least_rows, MIN_WIDE_GROUP_ROWS);
    size_t groups = 1;
    size_t most = size_min(MAX_ROUND_COST / (MIN_CHUNK_ROWS * row_cost),
                           plan_most_groups(network->count, batch_rows));
    while (2 * groups <= most && 2 * groups * least_rows <= batch_rows)
        groups *= 2;
    if (!shape_copies_rows(&network->shape))
        return groups;
    /* A large model has work for many threads, and two groups would leave most of them idle. */
    if (network->count > LARGE_MODEL)
        return groups >= 4 ? groups : 1;
    /* A small one is quicker to hand over, in two long runs, than its rows are in many short ones.
     */
    bool splits = network->count <= SMALL_MODEL && batch_rows >= MIN_GROUP_ROWS &&
                  3 * batch_rows * row_cost >= 2 * (size_t)THREAD_COST;
    return size_max(groups, splits ? 2 : 1);
}

static size_t count_chunk_rows(const struct plan *plan, size_t row_values, size_t row_cost)
{
    size_t most = plan->single   ? SINGLE_CHUNK_VALUES / row_values
                  : plan->shared ? MAX_SHARED_CHUNK_ROWS
                                 : MAX_GROUP_CHUNK_ROWS;
    most = size_max(size_min(most, MAX_ROUND_COST / (row_cost * plan->groups)), MIN_CHUNK_ROWS);
    size_t chunks = round_up(divide_up(plan->batch_rows, most), plan->groups);
    size_t rows = divide_up(plan->batch_rows, chunks);
    return plan->shared ? size_min(round_up(rows, PASS_ROW_UNIT), plan->batch_rows) : rows;
}

static bool add_piece(struct plan *plan, struct piece piece, double gradient_cost)
{
    if (!array_reserve(&plan->pieces, &plan->capacity, plan->n_pieces + 1, sizeof piece))
        return false;
    bool swept = piece.kind != PIECE_LOOKUP || !plan->skips;
    piece.number = plan->n_pieces;
    piece.cost = (swept ? (double)piece.count * UPDATE_COST : 0) +
                 (plan->shared ? gradient_cost * (double)plan->chunk_rows : 0);
    plan->pieces[plan->n_pieces++] = piece;
    return true;
}

/* The columns of the piece that begins at `first`. No piece reaches across a block of inputs. */
static size_t piece_width(const struct network *network, const struct layer *layer, size_t first,
                          size_t most)
{
    size_t end = layer->width;
    for (size_t block = network->input_blocks - 1; block > 0; block--)
        if (network_block_start(network, block) > first)
            end = network_block_start(network, block);
    return size_min(most, end - first);
}

static bool add_layer(struct plan *plan, const struct network *network, size_t index, size_t size)
{
    const struct layer *layer = &network->layers[index];
    const size_t panel = network->kernels->panel;
    /* Bands of rows come first, so that the inputs of one stay in cache while its panels pass. */
    size_t bands =
        divide_up(layer->rows, size_max(size_min(size / panel, MAX_PIECE_ROWS), TILE_ROWS));
    size_t span = panel * (bands == 1 ? size / (layer->rows * panel) : 1);
    struct piece piece = {.kind = PIECE_MATRIX, .layer = index};
    for (; bands > 0 && piece.first_row < layer->rows; piece.first_row += piece.rows, bands--) {
        size_t left = layer->rows - piece.first_row;
        piece.rows = size_min(round_up(divide_up(left, bands), TILE_ROWS), left);
        for (size_t column = 0; column < layer->width; column += piece.width) {
            piece.first_column = column;
            piece.width = piece_width(network, layer, column, span);
            piece.at = network_element(network, layer, piece.first_row, column);
            piece.count = piece.rows * piece.width;
            /* A tile with under four rows waits on its sums' latency. */
            if (!add_piece(plan, piece, (double)(size_max(piece.rows, 4) * piece.width)))
                return false;
        }
    }
    struct piece bias = {.kind = PIECE_BIAS,
                         .layer = index,
                         .at = layer->bias_at,
                         .count = round_up(layer->outputs, network->kernels->lanes)};
    return add_piece(plan, bias, 2 * (double)bias.count);
}

static bool add_front(struct plan *plan, const struct network *network)
{
    struct piece piece = {.kind = PIECE_SCALES,
                          .at = network->scales_at,
                          .count = network->embeddings_at - network->scales_at};
    if (piece.count && !add_piece(plan, piece, 2 * (double)piece.count))
        return false;
    piece = (struct piece){.kind = PIECE_EMBEDDING, .count = network->embedding_stride};
    for (; piece.layer < network->shape.n_embedded; piece.layer++) {
        piece.at = network->embeddings_at + piece.layer * piece.count;
        if (!add_piece(plan, piece, 2 * (double)piece.count))
            return false;
    }
    return true;
}

static bool add_lookups(struct plan *plan, const struct network *network, size_t size,
                        size_t entries)
{
    const size_t levels = network->shape.n_sparse;
    struct piece piece = {.kind = PIECE_LOOKUP, .width = network->lookup_width};
    size_t most = plan->skips ? levels : round_up(divide_up(size, piece.width), MAX_LANES);
    for (; piece.first_row < levels; piece.first_row += piece.rows) {
        piece.rows = size_min(most, levels - piece.first_row);
        piece.at = network->lookup_at + piece.first_row * piece.width;
        piece.count = round_up(piece.rows * piece.width, network->kernels->lanes);
        if (!add_piece(plan, piece, 4 * (double)(entries * piece.count) / (double)levels))
            return false;
    }
    return true;
}

static unsigned count_threads(const struct plan *plan, const struct network *network,
                              size_t row_cost)
{
    double sweep = (double)(plan->skips ? network->lookup_at : network->count) * UPDATE_COST;
    double step = 3 * (double)plan->batch_rows * (double)row_cost + sweep;
    double parts = plan->groups > 1 ? (double)plan->groups : (double)plan->n_pieces;
    double threads = fmin((plan->single && plan->groups == 1 ? sweep : step) / THREAD_COST, parts);
    return (unsigned)fmax(threads, 1);
}

bool plan_init(struct plan *plan, const struct network *network, const struct samples *samples,
               struct plan_terms terms)
{
    const size_t batch_rows = terms.batch_rows;
    const struct network_shape *shape = &network->shape;
    const size_t entries = samples_entries_per_row(samples);
    const size_t row_cost = network_row_cost(network, samples);
    size_t row_values = network->layers[0].inputs + entries;
    for (size_t l = 0; l <= shape->n_hidden; l++)
        row_values += network->layers[l].outputs;

    *plan = (struct plan){
        .batch_rows = batch_rows,
        .groups = terms.alone ? 1 : count_groups(network, row_values, row_cost, batch_rows),
        .single = !shape_copies_rows(shape) && shape->n_outputs == 1,
        .few_rows = batch_rows < FEW_ROWS};
    plan->shared = plan->groups == 1 && !plan->single;
    plan->chunk_rows = count_chunk_rows(plan, row_values, row_cost);
    /* A sweep covers a whole vector of narrow rows in the time that finding one takes. */
    size_t rows_per_vector = divide_up(MAX_LANES, network->lookup_width);
    plan->skips = terms.may_skip && plan->groups == 1 &&
                  shape->n_sparse > batch_rows * entries * rows_per_vector;

    size_t size = size_max(MIN_PIECE_WEIGHTS, network->count / PIECES_WANTED);
    size_t matrix_size = size_max(MIN_PIECE_WEIGHTS, network->lookup_at / PIECES_WANTED);
    for (size_t l = 0; l <= shape->n_hidden; l++)
        if (!add_layer(plan, network, l, matrix_size))
            return false;
    if (!add_front(plan, network) || !add_lookups(plan, network, size, entries))
        return false;
    plan->max_threads = terms.alone ? 1 : count_threads(plan, network, row_cost);
    return true;
}

void plan_clear(struct plan *plan)
{
    free(plan->pieces);
}

/* An even share of the first hidden layer's panels, if there is one and it saves traffic. */
static size_t hidden_columns_each(const struct plan *plan, const struct network *network,
                                  unsigned members)
{
    const struct layer *first = &network->layers[0];
    if (network->shape.n_sparse || shape_has_front(&network->shape) ||
        2 * first->rows * (first->width + plan->chunk_rows) < 3 * plan->chunk_rows * first->width)
        return 0;
    size_t each = round_up(divide_up(first->width, members), plan->pieces[0].width);
    bool even = 8 * each * members <= 9 * first->width && each * (members - 1) < first->columns;
    /* Every thread gathers every row, which takes some columns to pay for. */
    return even && each >= 32 ? each : 0;
}

static void deal_columns(const struct plan *plan, const struct network *network, unsigned member,
                         unsigned members, struct hand *hand)
{
    size_t first = 0, end = 0;
    const size_t blocks = network->input_blocks;
    if (members > 1 && plan->shared && network->shape.n_hidden) {
        size_t each = hidden_columns_each(plan, network, members);
        first = member * each;
        end = first + each;
    } else if (members > 1 && plan->shared && blocks % members == 0) {
        first = network_block_start(network, blocks / members * member);
        end = network_block_start(network, blocks / members * (member + 1));
    }
    hand->first_column = first;
    hand->columns = size_min(end, network->layers[0].columns) - first;
}

void plan_deal(const struct plan *plan, const struct network *network, unsigned member,
               unsigned members, struct hand *hand)
{
    deal_columns(plan, network, member, members, hand);
    hand->n_pieces = 0;
    const struct piece *piece = plan->pieces, *end = piece + plan->n_pieces;
    for (; hand->columns && piece->kind == PIECE_MATRIX; piece++)
        if (piece->first_column >= hand->first_column &&
            piece->first_column < hand->first_column + hand->columns)
            hand->pieces[hand->n_pieces++] = *piece;
    double total = 0, before = 0;
    for (const struct piece *rest = piece; rest < end; rest++)
        total += rest->cost;
    for (; piece < end; piece++) {
        if (size_min((size_t)((before + piece->cost / 2) / total * members), members - 1) == member)
            hand->pieces[hand->n_pieces++] = *piece;
        before += piece->cost;
    }
}
