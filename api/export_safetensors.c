/* The header's length as 8 bytes, the header as JSON, and then the tensors with no gaps. */
#include "api/export_parts.h"

#include "api/write.h"

#include <stdlib.h>

enum { HEADER_ALIGNMENT = 8 };

static void write_target_centre(const struct encoding *encoding, struct bytes *out)
{
    write_double(out, encoding->target.centre, "null");
}

static void write_target_scale(const struct encoding *encoding, struct bytes *out)
{
    write_double(out, encoding->target.deviation, "null");
}

/* Metadata values are strings, so each of these is JSON inside a string. */
static const struct {
    const char *key;
    void (*write)(const struct encoding *encoding, struct bytes *out);
} json_metadata[] = {
    {"inputs", write_input_names},          {"input_centres", write_input_centres},
    {"input_factors", write_input_factors}, {"classes", write_classes},
    {"target_centre", write_target_centre}, {"target_scale", write_target_scale},
};

static void write_metadata(const char *job, const struct model *model, struct bytes *out)
{
    const struct network_shape *shape = network_shape(model_network(model));
    write_text(out, "\"__metadata__\":{\"format\":\"pt\",\"job\":");
    write_json_string(out, job);
    write_text(out, ",\"target\":");
    write_json_string(out, model_encoding(model)->target.name);
    if (shape->n_hidden)
        bytes_printf(out, ",\"activation\":\"%s\"", activation_variant(shape->activation)->name);
    struct bytes value = {0};
    for (size_t i = 0; i < COUNT(json_metadata); i++) {
        value.size = 0;
        json_metadata[i].write(model_encoding(model), &value);
        bytes_put(&value, "", 1);
        bytes_printf(out, ",\"%s\":", json_metadata[i].key);
        write_json_string(out, value.failed ? "" : value.data);
    }
    write_text(out, "}");
    out->failed |= value.failed;
    bytes_free(&value);
}

static void write_header(const char *job, const struct model *model, struct bytes *out)
{
    const struct network *network = model_network(model);
    const size_t start = out->size;
    write_text(out, "{");
    write_metadata(job, model, out);
    size_t offset = 0;
    for (size_t layer = 0; layer <= network_shape(network)->n_hidden; layer++) {
        size_t inputs = network_layer_inputs(network, layer);
        size_t outputs = network_layer_outputs(network, layer);
        size_t bias = offset + outputs * inputs * sizeof(float);
        size_t end = bias + outputs * sizeof(float);
        bytes_printf(out,
                     ",\"layers.%zu.weight\":{\"dtype\":\"F32\",\"shape\":[%zu,%zu],"
                     "\"data_offsets\":[%zu,%zu]}"
                     ",\"layers.%zu.bias\":{\"dtype\":\"F32\",\"shape\":[%zu],"
                     "\"data_offsets\":[%zu,%zu]}",
                     layer, outputs, inputs, offset, bias, layer, outputs, bias, end);
        offset = end;
    }
    write_text(out, "}");
    while (!out->failed && (out->size - start) % HEADER_ALIGNMENT)
        write_text(out, " ");
}

static void write_layer(const struct network *network, size_t layer, struct bytes *out)
{
    size_t outputs = network_layer_outputs(network, layer);
    size_t weights = outputs * network_layer_inputs(network, layer);
    float *values = calloc(weights + outputs, sizeof *values);
    out->failed |= !values;
    if (!values)
        return;
    network_get_layer(network, layer, values, values + weights);
    bytes_put(out, values, (weights + outputs) * sizeof *values);
    free(values);
}

enum error_code export_safetensors(const char *job, const struct model *model, struct bytes *out,
                                   struct error *err)
{
    struct bytes header = {0};
    write_header(job, model, &header);
    bytes_put_u64(out, header.size);
    bytes_put(out, header.data, header.size);
    out->failed |= header.failed;
    bytes_free(&header);
    const struct network *network = model_network(model);
    for (size_t layer = 0; layer <= network_shape(network)->n_hidden; layer++)
        write_layer(network, layer, out);
    return out->failed ? error_no_memory(err) : ERR_NONE;
}
