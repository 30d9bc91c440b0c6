/* The header's length as 8 bytes, the header as JSON, and then the tensors with no gaps. */
#include "api/export_parts.h"

#include "api/write.h"

enum { HEADER_ALIGNMENT = 8 };

static void write_target_centre(const struct model *model, struct bytes *out)
{
    write_double(out, model_encoding(model)->target.centre, "null");
}

static void write_target_scale(const struct model *model, struct bytes *out)
{
    write_double(out, model_encoding(model)->target.deviation, "null");
}

static void write_members(const struct model *model, struct bytes *out)
{
    write_u64(out, model_members(model)->count);
}

/* Metadata values are strings, so each of these is JSON inside a string. */
static const struct {
    const char *key;
    void (*write)(const struct model *model, struct bytes *out);
} json_metadata[] = {
    {"inputs", write_input_names},          {"input_centres", write_input_centres},
    {"input_factors", write_input_factors}, {"classes", write_classes},
    {"input_fills", write_input_fills},     {"input_squashed", write_input_squashed},
    {"embedded", write_embedded},           {"members", write_members},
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
        json_metadata[i].write(model, &value);
        bytes_put(&value, "", 1);
        bytes_printf(out, ",\"%s\":", json_metadata[i].key);
        write_json_string(out, value.failed ? "" : value.data);
    }
    write_text(out, "}");
    out->failed |= value.failed;
    bytes_free(&value);
}

struct header {
    struct bytes text;
    char prefix[32]; /* of the member under way */
    size_t offset;
};

/* `sizes` ends with 0. */
static void list_tensor(struct header *header, const char *group, const char *name,
                        const size_t *sizes)
{
    size_t bytes = sizeof(float);
    bytes_printf(&header->text, ",\"%s%s.%s\":{\"dtype\":\"F32\",\"shape\":", header->prefix, group,
                 name);
    for (size_t i = 0; sizes[i]; bytes *= sizes[i++])
        bytes_printf(&header->text, "%s%zu", i ? "," : "[", sizes[i]);
    bytes_printf(&header->text, "],\"data_offsets\":[%zu,%zu]}", header->offset,
                 header->offset + bytes);
    header->offset += bytes;
}

static void list_network(struct header *header, const struct network *network)
{
    for (size_t layer = 0; layer <= network_shape(network)->n_hidden; layer++) {
        const size_t outputs = network_layer_outputs(network, layer);
        char group[32];
        text_format(group, sizeof group, "layers.%zu", layer);
        list_tensor(header, group, "weight",
                    (size_t[]){outputs, network_layer_inputs(network, layer), 0});
        list_tensor(header, group, "bias", (size_t[]){outputs, 0});
    }
    for (enum embedding_array array = 0; array < EMBEDDING_ARRAYS; array++) {
        const struct array_outline o = embedding_array_outline(network, array);
        if (o.terms)
            list_tensor(header, "embedding", o.name,
                        o.is_matrix ? (size_t[]){o.numbers, o.outputs, o.terms, 0}
                                    : (size_t[]){o.numbers, o.terms, 0});
    }
}

static void write_header(const char *job, const struct model *model, struct bytes *out)
{
    const struct members *members = model_members(model);
    struct header header = {0};
    write_text(&header.text, "{");
    write_metadata(job, model, &header.text);
    for (size_t k = 0; k < members->count; k++) {
        if (members->count > 1)
            text_format(header.prefix, sizeof header.prefix, "members.%zu.", k);
        list_network(&header, members->networks[k]);
    }
    write_text(&header.text, "}");
    while (!header.text.failed && header.text.size % HEADER_ALIGNMENT)
        write_text(&header.text, " ");
    bytes_put_u64(out, header.text.size);
    bytes_put(out, header.text.data, header.text.size);
    out->failed |= header.text.failed;
    bytes_free(&header.text);
}

/* The header's padding has aligned them. NULL if there is no room. */
static float *extend_floats(struct bytes *out, size_t count)
{
    return bytes_extend(out, count * sizeof(float));
}

static void write_network(const struct network *network, struct bytes *out)
{
    for (size_t layer = 0; layer <= network_shape(network)->n_hidden; layer++) {
        const size_t outputs = network_layer_outputs(network, layer);
        const size_t weights = outputs * network_layer_inputs(network, layer);
        float *values = extend_floats(out, weights + outputs);
        if (values)
            network_get_layer(network, layer, values, values + weights);
    }
    for (enum embedding_array array = 0; array < EMBEDDING_ARRAYS; array++) {
        float *values = extend_floats(out, array_count(embedding_array_outline(network, array)));
        if (values)
            embedding_array_get(network, array, values);
    }
}

enum error_code export_safetensors(const char *job, const struct model *model, struct bytes *out,
                                   struct error *err)
{
    write_header(job, model, out);
    for (size_t k = 0; k < model_members(model)->count; k++)
        write_network(model_members(model)->networks[k], out);
    return out->failed ? error_no_memory(err) : ERR_NONE;
}
