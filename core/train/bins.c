#include "core/train/bins.h"

#include "core/base/random.h"
#include "core/features/sort.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { SAMPLE_ROWS = 1 << 14 };

/* The distinct values of an input, ascending, and how many rows have each. */
struct tally {
    float *values;
    uint32_t *rows;
    size_t count;
};

/* Keys sort as their floats do. */
static uint32_t key_of(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits >> 31 ? ~bits : bits | 1U << 31;
}

static float value_of(uint32_t key)
{
    uint32_t bits = key >> 31 ? key & ~(1U << 31) : ~key;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* One row is drawn from each stretch of the table. */
static struct tally take_tally(const struct samples *samples, size_t input,
                               const struct binner *room)
{
    uint32_t *keys = room->keys;
    const size_t count = size_min(samples->rows, SAMPLE_ROWS);
    for (size_t i = 0; i < count; i++) {
        size_t first = samples->rows * i / count, end = samples->rows * (i + 1) / count;
        size_t row = first + (size_t)(random_unit(0, i) * (double)(end - first));
        keys[i] = key_of(samples->dense[row * samples->n_dense + input]);
    }
    sort_keys(keys, keys + SAMPLE_ROWS, count);
    struct tally tally = {room->values, keys + SAMPLE_ROWS, 0};
    for (size_t i = 0; i < count; i++) {
        float value = value_of(keys[i]);
        /* Training flushes denormals, which would leave a narrower bin with no width at all. */
        if (!tally.count || value - tally.values[tally.count - 1] >= FLT_MIN) {
            tally.values[tally.count] = value;
            tally.rows[tally.count++] = 0;
        }
        tally.rows[tally.count - 1]++;
    }
    return tally;
}

static double capped_rows(const struct tally *tally, double cap)
{
    double total = 0;
    for (size_t i = 0; i < tally->count; i++)
        total += tally->rows[i] < cap ? tally->rows[i] : cap;
    return total;
}

/*
 * Quantiles, except that no value counts for more than one bin's rows. A column that is mostly zero
 * then spends its bins on the other values.
 */
static void choose_edges(const struct tally *tally, size_t most, struct number_bins *bins)
{
    double cap = INFINITY, total = capped_rows(tally, cap);
    while (tally->count > most + 1 && total / (double)most < 0.99 * cap) {
        cap = total / (double)most;
        total = capped_rows(tally, cap);
    }
    bins->edges[0] = tally->values[0];
    double before = fmin(tally->rows[0], cap);
    for (size_t i = 1; i < tally->count; i++) {
        const size_t values_left = tally->count - i, bins_left = most - bins->count;
        const double rows = tally->rows[i] < cap ? tally->rows[i] : cap;
        bool due = before + rows / 2 >= total * (double)(bins->count + 1) / (double)most;
        if (values_left <= bins_left || (due && bins_left > 1))
            bins->edges[++bins->count] = tally->values[i];
        before += rows;
    }
}

static void find_centres(const struct tally *tally, struct number_bins *bins)
{
    double all = capped_rows(tally, INFINITY), above = all - tally->rows[0];
    for (size_t b = 0, i = 1; b < bins->count; b++) {
        const double low = bins->edges[b], high = bins->edges[b + 1];
        double filled = 0;
        for (; i < tally->count && tally->values[i] <= high; i++) {
            filled += tally->rows[i] * (tally->values[i] - low) / (high - low);
            above -= tally->rows[i];
        }
        bins->centres[b] = (float)((filled + above) / all);
    }
}

enum error_code binner_take_input(struct binner *binner, const struct samples *samples,
                                  size_t most_bins, struct error *err)
{
    if (!binner->keys)
        binner->keys = array_alloc(2 * (size_t)SAMPLE_ROWS, sizeof *binner->keys);
    if (!binner->values)
        binner->values = array_alloc(SAMPLE_ROWS, sizeof *binner->values);
    if (!binner->keys || !binner->values ||
        !array_reserve(&binner->bins, &binner->capacity, binner->count + 1, sizeof *binner->bins))
        return error_no_memory(err);
    const size_t input = binner->next_input++;
    struct tally tally = take_tally(samples, input, binner);
    if (tally.count <= 2)
        return ERR_NONE;
    struct number_bins *bins = &binner->bins[binner->count++];
    *bins = (struct number_bins){.input = (uint32_t)input};
    if (most_bins) {
        choose_edges(&tally, most_bins, bins);
        find_centres(&tally, bins);
    }
    return ERR_NONE;
}

void binner_clear(struct binner *binner)
{
    free(binner->bins);
    free(binner->keys);
    free(binner->values);
    *binner = (struct binner){0};
}
