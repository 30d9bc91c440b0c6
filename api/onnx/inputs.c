#include "api/onnx/inputs.h"

#include <stdlib.h>

/* Where a cell is NaN or infinite, its input takes the stand-in. */
static tensor fill_missing(struct graph *graph, tensor cells, tensor values, tensor stand_ins)
{
    tensor known = APPLY(graph, "Less", APPLY(graph, "Abs", cells), graph_double(graph, INFINITY));
    return APPLY(graph, "Where", known, values, stand_ins);
}

/* In [0, period). */
static tensor within(struct graph *graph, tensor values, double period)
{
    tensor length = graph_double(graph, period);
    tensor whole = APPLY(graph, "Floor", APPLY(graph, "Div", values, length));
    return APPLY(graph, "Sub", values, APPLY(graph, "Mul", whole, length));
}

/* An embedding's bins can be so narrow that the rounding counts. */
static tensor wave(struct graph *graph, const struct part *part, tensor seconds)
{
    tensor angle = APPLY(graph, "Mul", within(graph, seconds, part->period),
                         graph_double(graph, 2 * M_PI / part->period));
    tensor phase = graph_double(graph, 2 * M_PI * part->phase);
    tensor height = APPLY(graph, "Sin", APPLY(graph, "Add", angle, phase));
    tensor step = graph_double(graph, WAVE_STEP);
    return APPLY(graph, "Mul", APPLY(graph, "Round", APPLY(graph, "Div", height, step)), step);
}

static tensor on_weekday(struct graph *graph, const struct part *part, tensor seconds)
{
    tensor days = APPLY(graph, "Div", seconds, graph_double(graph, part->period / WEEKDAYS));
    days =
        APPLY(graph, "Add", APPLY(graph, "Floor", days), graph_double(graph, FIRST_UNIX_WEEKDAY));
    tensor same =
        APPLY(graph, "Equal", within(graph, days, WEEKDAYS), graph_double(graph, part->phase));
    return graph_cast(graph, same, TENSOR_DOUBLE);
}

/* `fills` is for cells that are missing. */
static tensor derive(struct graph *graph, const struct part *part, tensor cells,
                     const double *fills, size_t count)
{
    if (part->flags_missing)
        return fill_missing(graph, cells, graph_double(graph, 0), graph_double(graph, 1));
    tensor values =
        part->derive ? (part_is_indicator(part) ? on_weekday : wave)(graph, part, cells) : cells;
    return fill_missing(graph, cells, values,
                        graph_constant(graph, TENSOR_DOUBLE, DIMS(count), fills));
}

/* Works out the parts a kind at a time, and then puts them in the network's order. */
static tensor encode_parts(struct graph *graph, const struct encoding *encoding,
                           const tensor *columns)
{
    const size_t count = encoding->n_parts;
    tensor *cells = graph_scratch(graph, count, sizeof *cells);
    tensor *kinds = graph_scratch(graph, count, sizeof *kinds);
    double *fills = graph_scratch(graph, count, sizeof *fills);
    int64_t *places = graph_scratch(graph, count, sizeof *places);
    size_t n_kinds = 0, placed = 0;
    for (size_t kind = 0; cells && kinds && fills && places && part_at(kind); kind++) {
        size_t alike = 0;
        for (size_t i = 0; i < count; i++) {
            if (encoding->parts[i].part != kind)
                continue;
            places[i] = (int64_t)placed++;
            cells[alike] = columns[encoding->parts[i].column];
            fills[alike++] = encoding->parts[i].fill;
        }
        if (alike)
            kinds[n_kinds++] =
                derive(graph, part_at(kind), graph_join(graph, cells, alike), fills, alike);
    }
    tensor parts = graph_join(graph, kinds, n_kinds);
    if (n_kinds > 1)
        parts = graph_columns(graph, parts, places, count);
    free(cells);
    free(kinds);
    free(fills);
    free(places);
    return parts;
}

/* The LIBSVM features that are the inputs from `first` on. A missing one is absent, which is 0. */
static tensor take_features(struct graph *graph, const struct encoding *encoding, size_t first,
                            size_t count)
{
    tensor *inputs = graph_scratch(graph, count, sizeof *inputs);
    struct bytes name = {0};
    for (size_t i = 0; inputs && i < count; i++) {
        name.size = 0;
        encoding_input_name(encoding, first + i, &name);
        inputs[i] = graph_input(graph, name.failed ? "" : name.data, TENSOR_DOUBLE);
    }
    graph->out->failed |= name.failed;
    tensor cells = graph_join(graph, inputs, count);
    bytes_free(&name);
    free(inputs);
    return count ? fill_missing(graph, cells, cells, graph_double(graph, 0)) : NO_TENSOR;
}

static tensor squash_numbers(struct graph *graph, const struct encoding *encoding, tensor z)
{
    float *bends = graph_scratch(graph, encoding->n_dense, sizeof *bends);
    for (size_t i = 0; bends && i < encoding->n_dense; i++)
        bends[i] = encoding_input_squashed(encoding, i) ? 1.0F / (SQUASH_BOUND * SQUASH_BOUND) : 0;
    tensor bent = APPLY(graph, "Mul", APPLY(graph, "Mul", z, z),
                        graph_constant(graph, TENSOR_FLOAT, DIMS(encoding->n_dense), bends));
    free(bends);
    tensor divisor = APPLY(graph, "Sqrt", APPLY(graph, "Add", bent, graph_float(graph, 1)));
    return APPLY(graph, "Div", z, divisor);
}

/* Centres in double precision, and only then narrows. */
static tensor scale(struct graph *graph, const struct encoding *encoding, tensor values,
                    size_t first, size_t count)
{
    double *centres = count ? graph_scratch(graph, 2 * count, sizeof *centres) : NULL;
    if (!centres)
        return NO_TENSOR;
    double *factors = centres + count;
    for (size_t i = 0; i < count; i++) {
        centres[i] = encoding_input_scaling(encoding, first + i).centre;
        factors[i] = encoding_input_scaling(encoding, first + i).factor;
    }
    values =
        APPLY(graph, "Sub", values, graph_constant(graph, TENSOR_DOUBLE, DIMS(count), centres));
    values =
        APPLY(graph, "Mul", values, graph_constant(graph, TENSOR_DOUBLE, DIMS(count), factors));
    free(centres);
    const float limit = encoding_value_limit(encoding);
    return graph_clip(graph, graph_cast(graph, values, TENSOR_FLOAT), -limit, limit);
}

static tensor find_slots(struct graph *graph, const struct encoding *encoding, size_t column,
                         tensor texts)
{
    const int64_t none = (int64_t)encoding->n_slots;
    struct spellings spellings;
    bool listed = spellings_list(&encoding->columns[column], &spellings);
    int64_t *slots = listed ? graph_scratch(graph, spellings.texts.count, sizeof *slots) : NULL;
    for (size_t i = 0; slots && i < spellings.texts.count; i++)
        slots[i] = spellings.slots[i] == NOT_FOUND ? none : spellings.slots[i];
    graph->out->failed |= !listed;
    tensor found = slots ? graph_look_up(graph, texts, &spellings.texts, slots, none) : NO_TENSOR;
    free(slots);
    spellings_free(&spellings);
    return found;
}

struct graph_inputs graph_encode(struct graph *graph, const struct encoding *encoding)
{
    const size_t n_columns = encoding->names.count;
    tensor *columns = graph_scratch(graph, 2 * n_columns, sizeof *columns);
    if (!columns)
        return (struct graph_inputs){0};
    tensor *slots = columns + n_columns;
    for (size_t i = 0; i < n_columns; i++) {
        bool category = encoding->columns[i].type == COLUMN_CATEGORY;
        columns[i] = graph_input(graph, vocabulary_name(&encoding->names, i),
                                 category ? TENSOR_STRING : TENSOR_DOUBLE);
        slots[i] = category ? find_slots(graph, encoding, i, columns[i]) : NO_TENSOR;
    }
    struct graph_inputs inputs = {.slots = graph_join(graph, slots, n_columns)};
    tensor dense[2] = {encode_parts(graph, encoding, columns)};
    free(columns);
    dense[1] = take_features(graph, encoding, encoding->n_parts, encoding->n_dense_features);
    inputs.dense = scale(graph, encoding, graph_join(graph, dense, 2), 0, encoding->n_dense);
    if (inputs.dense != NO_TENSOR && encoding->scale == SCALE_ROBUST)
        inputs.dense = squash_numbers(graph, encoding, inputs.dense);

    const size_t first = encoding->n_dense + encoding->n_slots;
    const size_t count = encoding->n_sparse - encoding->n_slots;
    inputs.features =
        scale(graph, encoding, take_features(graph, encoding, first, count), first, count);
    return inputs;
}
