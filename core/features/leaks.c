/* Looks, in a sample of the training rows, for columns that give the target away. */
#include "core/features/stages.h"

#include "core/base/text.h"
#include "core/features/explain.h"
#include "core/features/parts.h"

#include <math.h>
#include <stdlib.h>

enum {
    MIN_ROWS = 30,
    MAX_ROWS = 512,
    MAX_CELLS = 1 << 19,
    SCANNED_ROWS = 1 << 16,
    MIN_WITNESSES = 10, /* rows that must agree against the odds */
    MAX_COMPARED_CLASSES = 64,
    MAX_NAMED = 4,
};

struct probe {
    const struct encoding *encoding;
    const struct samples *train;
    struct notices *notices;
    size_t rows[MAX_ROWS];
    size_t n_rows, n_notices;
};

static float dense_at(const struct probe *probe, size_t row, size_t input)
{
    return probe->train->dense[row * probe->train->n_dense + input];
}

/* Past this, too few digits are left to undo the squash. */
static bool is_saturated(const struct probe *probe, size_t row, size_t input)
{
    return encoding_input_squashed(probe->encoding, input) &&
           fabsf(dense_at(probe, row, input)) > 0.9995F * SQUASH_BOUND;
}

/* The input before any squash, so linear in its column. */
static double linear_at(const struct probe *probe, size_t row, size_t input)
{
    double value = dense_at(probe, row, input);
    double share = value / SQUASH_BOUND;
    bool squashed = encoding_input_squashed(probe->encoding, input);
    return squashed ? value / sqrt(fmax(1 - share * share, 1e-8)) : value;
}

static bool flags_missing(const struct encoding *encoding, size_t input)
{
    return input < encoding->n_parts && part_at(encoding->parts[input].part)->flags_missing;
}

/* A column's indicator follows its value. */
static bool is_filled_in(const struct probe *probe, size_t row, size_t input)
{
    return flags_missing(probe->encoding, input + 1) && dense_at(probe, row, input + 1) != 0;
}

static bool is_complete(const struct probe *probe, size_t row)
{
    for (size_t input = 0; input < probe->encoding->n_dense; input++)
        if (is_filled_in(probe, row, input) || is_saturated(probe, row, input))
            return false;
    return true;
}

/* Spread over the table, with as many of each class as there are, so that rare ones count. */
static bool pick_rows(struct probe *probe, size_t wanted, bool complete_only)
{
    const size_t classes = encoding_classes(probe->encoding);
    const size_t rows = probe->train->rows;
    const size_t scanned = size_min(rows, classes ? SCANNED_ROWS : wanted);
    const size_t each = classes ? size_max(wanted / classes, 2) : wanted;
    size_t *taken = calloc(classes + 1, sizeof *taken);
    probe->n_rows = 0;
    for (size_t i = 0; taken && i < scanned && probe->n_rows < wanted; i++) {
        /* A prime stride visits the places out of order. */
        size_t row = i * 1000003 % scanned * rows / scanned;
        size_t *of_class = &taken[classes ? (size_t)probe->train->target[row] : 0];
        if (*of_class < each && (!complete_only || is_complete(probe, row))) {
            ++*of_class;
            probe->rows[probe->n_rows++] = row;
        }
    }
    bool room = taken != NULL;
    free(taken);
    return room;
}

static void name_input(const struct encoding *encoding, size_t input, char *name, size_t size)
{
    char room[FEATURE_NAME_SIZE];
    text_format(name, size, "%s", encoding_column_name(encoding, input, room));
}

static void notice_alone(struct probe *probe, const char *name)
{
    if (probe->n_notices++ < MAX_NAMED)
        notices_add(probe->notices, "likely_leak", name,
                    "likely leak: column \"%.64s\" alone gives the target away; if it is not known "
                    "when predicting, leave it out with ignore",
                    name);
}

static void notice_inputs(struct probe *probe, const size_t *inputs, size_t count)
{
    char first[128];
    name_input(probe->encoding, inputs[0], first, sizeof first);
    if (count == 1) {
        notice_alone(probe, first);
        return;
    }
    char list[224] = "";
    for (size_t i = 0; i < size_min(count, MAX_NAMED); i++) {
        char name[48];
        name_input(probe->encoding, inputs[i], name, sizeof name);
        size_t used = strlen(list);
        text_format(list + used, sizeof list - used, "%s\"%s\"", i ? ", " : "", name);
    }
    notices_add(probe->notices, "likely_leak", first,
                "likely leak: a weighted sum of the columns %s%s gives the target away; if they "
                "are not known when predicting, leave them out with ignore",
                list, count > MAX_NAMED ? " and more" : "");
}

static bool find_sum(struct probe *probe)
{
    const size_t n_inputs = probe->train->n_dense;
    double *columns = array_alloc(n_inputs + 1, probe->n_rows * sizeof *columns);
    if (!columns)
        return false;
    for (size_t i = 0; i < probe->n_rows; i++) {
        for (size_t input = 0; input < n_inputs; input++)
            columns[input * probe->n_rows + i] = linear_at(probe, probe->rows[i], input);
        columns[n_inputs * probe->n_rows + i] = probe->train->target[probe->rows[i]];
    }
    struct explanation found;
    bool room = explain_by_sum(columns, n_inputs, probe->n_rows, &found);
    if (room && found.count)
        notice_inputs(probe, found.columns, found.count);
    free(columns);
    return room;
}

/* Whether each class has a range of the input to itself. */
static bool separates_classes(const struct probe *probe, size_t input)
{
    const size_t classes = encoding_classes(probe->encoding);
    struct {
        float low, high;
        size_t rows;
    } ranges[MAX_COMPARED_CLASSES];
    for (size_t c = 0; c < classes; c++) {
        ranges[c].low = INFINITY;
        ranges[c].high = -INFINITY;
        ranges[c].rows = 0;
    }
    size_t rows = 0;
    size_t commonest = 0;
    for (size_t i = 0; i < probe->n_rows; i++) {
        if (is_filled_in(probe, probe->rows[i], input))
            continue;
        float value = dense_at(probe, probe->rows[i], input);
        size_t own = (size_t)probe->train->target[probe->rows[i]];
        float low = ranges[own].low = fminf(ranges[own].low, value);
        float high = ranges[own].high = fmaxf(ranges[own].high, value);
        for (size_t c = 0; c < classes; c++)
            if (c != own && low <= ranges[c].high && ranges[c].low <= high)
                return false;
        rows++;
        commonest = size_max(commonest, ++ranges[own].rows);
    }
    return rows - commonest >= MIN_WITNESSES;
}

struct purity {
    size_t repeats,
        others; /* rows whose level came before; those with another target than `first` */
    float first;
    bool mixed;
};

static void judge_level(struct purity *purity, float *level_target, float target)
{
    if (isnan(*level_target)) {
        *level_target = target;
        return;
    }
    purity->mixed |= *level_target != target;
    if (purity->repeats++ == 0)
        purity->first = target;
    purity->others += target != purity->first;
}

/* Categories in which each level has one target. */
static bool find_pure_categories(struct probe *probe)
{
    const struct encoding *encoding = probe->encoding;
    const struct samples *train = probe->train;
    struct purity *purities = calloc(encoding->names.count, sizeof *purities);
    float *targets = array_alloc(encoding->n_slots, sizeof *targets);
    bool room = purities && targets;
    for (size_t slot = 0; room && slot < encoding->n_slots; slot++)
        targets[slot] = NAN;
    for (size_t i = 0; room && i < probe->n_rows; i++) {
        size_t row = probe->rows[i];
        for (size_t k = train->sparse_start[row]; k < train->sparse_start[row + 1]; k++) {
            uint32_t slot = train->sparse_index[k];
            if (slot < encoding->n_slots)
                judge_level(&purities[encoding_slot_column(encoding, slot)], &targets[slot],
                            train->target[row]);
        }
    }
    for (size_t i = 0; room && i < encoding->names.count; i++)
        if (!purities[i].mixed && purities[i].others >= MIN_WITNESSES &&
            2 * purities[i].repeats >= probe->n_rows)
            notice_alone(probe, vocabulary_name(&encoding->names, i));
    free(purities);
    free(targets);
    return room;
}

bool notice_leaks(struct features *features)
{
    const struct encoding *encoding = features->encoding;
    const size_t classes = encoding_classes(encoding);
    const size_t wanted =
        size_min(MAX_ROWS, MAX_CELLS / (encoding->names.count + encoding->n_dense + 1));
    struct probe probe = {encoding, &features->train, &features->notices, .n_rows = 0};
    /* A filled-in cell would hide an exact sum. */
    if (!pick_rows(&probe, wanted, !classes) ||
        (probe.n_rows < MIN_ROWS && !pick_rows(&probe, wanted, false)))
        return false;
    if (probe.n_rows < MIN_ROWS)
        return true;
    if (encoding->n_slots && !find_pure_categories(&probe))
        return false;
    if (!classes)
        return find_sum(&probe);
    for (size_t input = 0; classes <= MAX_COMPARED_CLASSES && input < encoding->n_dense; input++)
        if (separates_classes(&probe, input))
            notice_inputs(&probe, &input, 1);
    return true;
}
