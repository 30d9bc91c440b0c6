/*
 * The sample's rows stand in a ring, in random order. In round k each takes the column's inputs
 * from the row k places on, so it never meets itself or one partner twice. Only rows that this
 * changes are scored again, which is what makes a million sparse columns affordable.
 */
#include "core/model/importance.h"

#include "core/base/clock.h"
#include "core/base/random.h"
#include "core/features/encode.h"
#include "core/table/limits.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_SWAPS = 10000, /* rows times rounds, for each column */
    FEWEST_SWAPS = 64,
    MOST_VALUES = 1 << 23, /* in the sample, unless FEWEST_SWAPS rows have more */
    COPY_COST = 16,        /* of an input, and... */
    VISIT_COST = 400,      /* of a row that stays as it is, in multiply-adds */
};

/* In multiply-adds: about two seconds of one core, and about two minutes. */
static const double usual_cost = 1e11, highest_cost = 5e12;

/* A run of dense inputs, or one of sparse inputs of which a row sets at most one. */
struct source {
    size_t first, end;
    bool sparse;
};

struct sampled_row {
    float loss, target, weight;
    uint32_t place; /* in the ring */
    size_t end;     /* of its entries, which start where those of the row before end */
    size_t next;    /* its first entry that belongs to no earlier source */
    double rise;    /* summed over the rounds */
};

struct entry {
    uint32_t index;
    float value;
};

struct importance {
    struct predictor *predictor;
    const struct encoding *encoding;
    size_t table_rows, seen, rounds;

    struct sampled_row *rows;
    size_t n_rows;
    uint32_t *ring;
    float *dense;
    struct entry *entries;
    size_t n_entries, capacity;
    double weight;

    struct source source;
    size_t swap; /* the source's next, as round times rows plus row */
    struct samples batch;
    size_t entry_capacity;
    uint32_t batch_swaps[BLOCK_ROWS];

    struct importances result;
    size_t result_capacity;
};

static enum error_code plan(struct importance *importance, struct error *err)
{
    const struct predictor *predictor = importance->predictor;
    const struct encoding *encoding = importance->encoding;
    const struct table *table = predictor->binding->table;
    const size_t entries = binding_entries_per_row(predictor->binding);
    const size_t values = encoding->n_dense + entries;
    /* Each entry of a LIBSVM row changes two rows: the one that gives it and the one that takes. */
    const size_t features = size_min(encoding->n_features - encoding->n_dense_features,
                                     2 * divide_up(table_sparse_entries(table), table_rows(table)));
    const size_t changes = encoding->names.count + encoding->n_dense_features + features;
    const double scoring =
        (double)changes *
        (predictor_row_cost(predictor->model, predictor->binding) + COPY_COST * (double)values);
    size_t swaps = MOST_SWAPS;
    double cost = 0;
    for (;; swaps = size_max(swaps * 7 / 8, FEWEST_SWAPS)) {
        size_t met = size_min(encoding->n_features, features * size_min(swaps, table_rows(table)));
        cost = (double)swaps * (scoring + VISIT_COST * (double)met);
        if (swaps == FEWEST_SWAPS || (cost <= usual_cost && swaps * values <= MOST_VALUES))
            break;
    }
    if (cost > highest_cost)
        return error_set(err, ERR_TOO_LARGE, "importance",
                         "importance: with %zu columns in a row, this model would take minutes "
                         "for a sample of %d rows; train one on fewer columns, or a narrower one",
                         changes, FEWEST_SWAPS);
    const size_t rows = importance->result.rows = size_min(swaps, importance->table_rows);
    importance->rounds = size_min(swaps / rows, rows - 1);
    return ERR_NONE;
}

static void form_ring(struct importance *importance)
{
    uint32_t *ring = importance->ring;
    for (uint32_t row = 0; row < importance->result.rows; row++) {
        size_t place = random_at(1, row) % (row + 1);
        ring[row] = ring[place];
        ring[place] = row;
    }
    for (uint32_t place = 0; place < importance->result.rows; place++)
        importance->rows[ring[place]].place = place;
}

enum error_code importance_create(struct predictor *predictor, size_t rows,
                                  struct importance **importance, struct error *err)
{
    if (rows < 2)
        return error_set(err, ERR_INVALID, "importance",
                         "importance: it swaps cells between rows, so send at least two");
    struct importance *made = *importance = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(err);
    made->predictor = predictor;
    made->encoding = predictor->binding->encoding;
    made->table_rows = rows;
    if (plan(made, err))
        return err->code;
    made->rows = array_alloc_zeroed(made->result.rows, sizeof *made->rows);
    made->ring = array_alloc_zeroed(made->result.rows, sizeof *made->ring);
    made->dense = array_alloc(made->result.rows, made->encoding->n_dense * sizeof(float));
    if (!made->rows || !made->ring || !made->dense ||
        !samples_allocate_block(&made->batch, predictor->binding, predictor->max_rows))
        return error_no_memory(err);
    form_ring(made);
    return ERR_NONE;
}

static bool keep_row(struct importance *importance, size_t row)
{
    const struct samples *block = &importance->predictor->samples;
    const size_t from = block->sparse_start ? block->sparse_start[row] : 0;
    const size_t count = block->sparse_start ? block->sparse_start[row + 1] - from : 0;
    if (!array_reserve(&importance->entries, &importance->capacity, importance->n_entries + count,
                       sizeof *importance->entries))
        return false;
    memcpy(importance->dense + importance->n_rows * block->n_dense,
           block->dense + row * block->n_dense, block->n_dense * sizeof(float));
    struct sampled_row *kept = &importance->rows[importance->n_rows++];
    kept->loss = importance->predictor->outputs.losses[row];
    kept->target = block->target[row];
    kept->weight = block->weight ? block->weight[row] : 1;
    kept->next = importance->n_entries;
    for (size_t k = from; k < from + count; k++)
        importance->entries[importance->n_entries++] = (struct entry){
            block->sparse_index[k], block->sparse_value ? block->sparse_value[k] : 1};
    kept->end = importance->n_entries;
    importance->weight += kept->weight;
    return true;
}

bool importance_sample(struct importance *importance)
{
    const size_t first = importance->seen;
    importance->seen += importance->predictor->samples.rows;
    while (importance->n_rows < importance->result.rows) {
        size_t row =
            sample_place(importance->n_rows, importance->result.rows, importance->table_rows);
        if (row >= importance->seen)
            break;
        if (!keep_row(importance, row - first))
            return false;
    }
    return true;
}

/* The row's entry in the sparse source, or NULL. */
static const struct entry *entry_of(const struct importance *importance, size_t row)
{
    const struct sampled_row *of = &importance->rows[row];
    const struct entry *entry = of->next < of->end ? &importance->entries[of->next] : NULL;
    return entry && entry->index < importance->source.end ? entry : NULL;
}

static bool differ(const struct importance *importance, size_t row, size_t donor)
{
    const struct source *source = &importance->source;
    if (!source->sparse) {
        const float *inputs = importance->dense + source->first;
        const size_t width = importance->encoding->n_dense;
        return memcmp(inputs + row * width, inputs + donor * width,
                      (source->end - source->first) * sizeof(float)) != 0;
    }
    const struct entry *own = entry_of(importance, row);
    const struct entry *other = entry_of(importance, donor);
    return own && other ? own->index != other->index || own->value != other->value : own != other;
}

static size_t first_entry(const struct importance *importance, size_t row)
{
    return row ? importance->rows[row - 1].end : 0;
}

static size_t donor_of(const struct importance *importance, size_t swap)
{
    const size_t rows = importance->n_rows;
    return importance->ring[(importance->rows[swap % rows].place + 1 + swap / rows) % rows];
}

/* Lists the next swaps that change a row, and leaves the batch with their numbers of entries. */
static void choose_batch(struct importance *importance)
{
    struct samples *batch = &importance->batch;
    const bool sparse = importance->source.sparse;
    batch->rows = 0;
    for (; importance->swap < importance->rounds * importance->n_rows &&
           batch->rows < importance->predictor->max_rows;
         importance->swap++) {
        size_t row = importance->swap % importance->n_rows;
        size_t donor = donor_of(importance, importance->swap);
        if (!differ(importance, row, donor))
            continue;
        importance->batch_swaps[batch->rows++] = (uint32_t)importance->swap;
        if (batch->sparse_start)
            batch->sparse_start[batch->rows] =
                importance->rows[row].end - first_entry(importance, row) +
                (sparse && entry_of(importance, donor)) - (sparse && entry_of(importance, row));
    }
}

static size_t put_entries(struct samples *batch, size_t at, const struct entry *entries,
                          size_t from, size_t to)
{
    for (size_t k = from; k < to; k++, at++) {
        batch->sparse_index[at] = entries[k].index;
        if (batch->sparse_value)
            batch->sparse_value[at] = entries[k].value;
    }
    return at;
}

static void fill_row(struct importance *importance, size_t number)
{
    const struct source *source = &importance->source;
    struct samples *batch = &importance->batch;
    const size_t row = importance->batch_swaps[number] % importance->n_rows;
    const size_t donor = donor_of(importance, importance->batch_swaps[number]);
    const struct sampled_row *own = &importance->rows[row];
    float *dense = batch->dense + number * batch->n_dense;
    batch->target[number] = own->target;
    if (batch->weight)
        batch->weight[number] = own->weight;
    memcpy(dense, importance->dense + row * batch->n_dense, batch->n_dense * sizeof *dense);
    if (!source->sparse)
        memcpy(dense + source->first, importance->dense + donor * batch->n_dense + source->first,
               (source->end - source->first) * sizeof *dense);
    if (!batch->sparse_start)
        return;
    const struct entry *entries = importance->entries;
    const size_t given = importance->rows[donor].next;
    size_t at = batch->sparse_start[number];
    at = put_entries(batch, at, entries, first_entry(importance, row), own->next);
    if (source->sparse && entry_of(importance, donor))
        at = put_entries(batch, at, entries, given, given + 1);
    put_entries(batch, at, entries, own->next + (source->sparse && entry_of(importance, row)),
                own->end);
}

static enum error_code score_batch(struct importance *importance, struct team *team,
                                   struct error *err)
{
    struct samples *batch = &importance->batch;
    choose_batch(importance);
    if (!batch->rows)
        return ERR_NONE;
    if (!samples_reserve_entries(batch, importance->encoding, &importance->entry_capacity))
        return error_no_memory(err);
    for (size_t i = 0; i < batch->rows; i++)
        fill_row(importance, i);
    if (predictor_run_samples(importance->predictor, batch, team, err))
        return err->code;
    for (size_t i = 0; i < batch->rows; i++) {
        struct sampled_row *row =
            &importance->rows[importance->batch_swaps[i] % importance->n_rows];
        row->rise += (double)importance->predictor->outputs.losses[i] - row->loss;
    }
    return ERR_NONE;
}

/* Also moves each row past its entry in the source. */
static bool close_source(struct importance *importance)
{
    const struct source *source = &importance->source;
    struct importances *result = &importance->result;
    const double rounds = (double)importance->rounds;
    double sum = 0;
    for (size_t i = 0; i < importance->n_rows; i++)
        sum += importance->rows[i].weight * importance->rows[i].rise;
    const double mean = sum / importance->weight;
    double squares = 0;
    for (size_t i = 0; i < importance->n_rows; i++) {
        struct sampled_row *row = &importance->rows[i];
        double share = row->weight * (row->rise - mean);
        squares += share * share;
        row->rise = 0;
        row->next += source->sparse && entry_of(importance, i);
    }
    if (!array_reserve(&result->columns, &importance->result_capacity, result->count + 1,
                       sizeof *result->columns))
        return false;
    result->columns[result->count++] = (struct column_importance){
        source->first + (source->sparse ? importance->encoding->n_dense : 0), mean / rounds,
        sqrt(squares) / importance->weight / rounds};
    return true;
}

/* A LIBSVM feature that no row of the sample sets is passed over. Empty after the last. */
static struct source next_source(const struct importance *importance)
{
    const struct encoding *encoding = importance->encoding;
    size_t first = importance->source.end;
    if (!importance->source.sparse && first < encoding->n_dense) {
        size_t end = first + 1;
        while (end < encoding->n_parts &&
               encoding->parts[end].column == encoding->parts[first].column)
            end++;
        return (struct source){first, end, false};
    }
    first = importance->source.sparse ? first : 0;
    if (first < encoding->n_slots)
        return (struct source){
            first, first + column_slots(&encoding->columns[encoding_slot_column(encoding, first)]),
            true};
    first = encoding->n_sparse;
    for (size_t i = 0; i < importance->n_rows; i++)
        if (importance->rows[i].next < importance->rows[i].end)
            first = size_min(first, importance->entries[importance->rows[i].next].index);
    return (struct source){first, size_min(first + 1, encoding->n_sparse), true};
}

static int largest_first(const void *a, const void *b)
{
    const struct column_importance *left = a;
    const struct column_importance *right = b;
    double first = isnan(left->rise) ? INFINITY : left->rise;
    double second = isnan(right->rise) ? INFINITY : right->rise;
    if (first != second)
        return first > second ? -1 : 1;
    return (left->input > right->input) - (left->input < right->input);
}

enum error_code importance_advance(struct importance *importance, double deadline,
                                   struct team *team, const struct importances **result,
                                   struct error *err)
{
    struct importances *found = &importance->result;
    do {
        if (importance->swap == 0)
            importance->source = next_source(importance);
        if (importance->source.first == importance->source.end) {
            if (found->count)
                qsort(found->columns, found->count, sizeof *found->columns, largest_first);
            found->count = size_min(found->count, MAX_COLUMNS);
            *result = found;
            return ERR_NONE;
        }
        if (score_batch(importance, team, err))
            return err->code;
        if (importance->swap < importance->rounds * importance->n_rows)
            continue;
        importance->swap = 0;
        if (!close_source(importance))
            return error_no_memory(err);
    } while (clock_seconds() < deadline);
    return ERR_NONE;
}

void importance_free(struct importance *importance)
{
    if (!importance)
        return;
    samples_free(&importance->batch);
    free(importance->rows);
    free(importance->ring);
    free(importance->dense);
    free(importance->entries);
    free(importance->result.columns);
    free(importance);
}
