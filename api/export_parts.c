#include "api/export_parts.h"

#include "api/prediction_rows.h"
#include "api/write.h"

void write_classes(const struct model *model, struct bytes *out)
{
    const struct encoding *encoding = model_encoding(model);
    if (encoding_classes(encoding))
        write_json_classes(&encoding->target, out);
    else
        write_text(out, "[]");
}

static void write_scratch(const struct bytes *scratch, struct bytes *out)
{
    write_json_string(out, scratch->failed ? "" : scratch->data);
    out->failed |= scratch->failed;
}

void write_input_name(const struct encoding *encoding, size_t input, struct bytes *scratch,
                      struct bytes *out)
{
    scratch->size = 0;
    encoding_input_name(encoding, input, scratch);
    write_scratch(scratch, out);
}

#define EMBEDDED SIZE_MAX

/* The encoding's input at a place among the first layer's, or EMBEDDED. */
static size_t input_at(const struct model *model, size_t place)
{
    const struct network_shape *shape = network_shape(model_network(model));
    const size_t embedded = shape->n_embedded * embedding_width(&shape->embedding);
    if (place < shape->n_dense)
        return place;
    return place < shape->n_dense + embedded ? EMBEDDED : place - embedded;
}

static void write_embedded_name(const struct model *model, size_t place, struct bytes *scratch,
                                struct bytes *out)
{
    const struct network *network = model_network(model);
    const struct network_shape *shape = network_shape(network);
    const size_t size = shape->embedding.size, value = place - shape->n_dense;
    const size_t kinds = shape->embedding.frequencies && shape->embedding.bins ? 2 : 1;
    const size_t number = value / size / kinds;
    const bool periodic = shape->embedding.frequencies && value / size % kinds == 0;
    scratch->size = 0;
    encoding_input_name(model_encoding(model), network_embedding(network, number).bins->input,
                        scratch);
    bytes_printf(scratch, ":%s_%zu", periodic ? "periodic" : "piecewise", value % size);
    write_scratch(scratch, out);
}

void write_input_names(const struct model *model, struct bytes *out)
{
    struct bytes scratch = {0};
    for (size_t place = 0; place < network_layer_inputs(model_network(model), 0); place++) {
        write_text(out, place ? "," : "[");
        if (input_at(model, place) == EMBEDDED)
            write_embedded_name(model, place, &scratch, out);
        else
            write_input_name(model_encoding(model), input_at(model, place), &scratch, out);
    }
    write_text(out, "]");
    bytes_free(&scratch);
}

static void write_by_input(const struct model *model,
                           double (*of_input)(const struct encoding *encoding, size_t input),
                           double of_embedded, struct bytes *out)
{
    for (size_t place = 0; place < network_layer_inputs(model_network(model), 0); place++) {
        const size_t input = input_at(model, place);
        write_text(out, place ? "," : "[");
        write_double(out, input == EMBEDDED ? of_embedded : of_input(model_encoding(model), input),
                     "null");
    }
    write_text(out, "]");
}

static double centre_of(const struct encoding *encoding, size_t input)
{
    return encoding_input_scaling(encoding, input).centre;
}

static double factor_of(const struct encoding *encoding, size_t input)
{
    return encoding_input_scaling(encoding, input).factor;
}

static double fill_of(const struct encoding *encoding, size_t input)
{
    bool fills = input < encoding->n_parts && !part_at(encoding->parts[input].part)->flags_missing;
    return fills ? encoding->parts[input].fill : 0;
}

static double is_squashed(const struct encoding *encoding, size_t input)
{
    return encoding_input_squashed(encoding, input);
}

void write_input_centres(const struct model *model, struct bytes *out)
{
    write_by_input(model, centre_of, 0, out);
}

void write_input_factors(const struct model *model, struct bytes *out)
{
    write_by_input(model, factor_of, 1, out);
}

void write_input_fills(const struct model *model, struct bytes *out)
{
    write_by_input(model, fill_of, 0, out);
}

void write_input_squashed(const struct model *model, struct bytes *out)
{
    write_by_input(model, is_squashed, 0, out);
}

void write_embedded(const struct model *model, struct bytes *out)
{
    const struct network *network = model_network(model);
    write_text(out, "[");
    for (size_t n = 0; n < network_shape(network)->n_embedded; n++) {
        write_text(out, n ? "," : "");
        write_u64(out, network_embedding(network, n).bins->input);
    }
    write_text(out, "]");
}
