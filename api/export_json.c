/* A model described for people. */
#include "api/export_parts.h"

#include "api/prediction_rows.h"
#include "api/write.h"

#include <stdlib.h>

static void write_key(struct bytes *out, const char *key)
{
    bytes_printf(out, ",\"%s\":", key);
}

static void write_target(const struct encoded_target *target, struct bytes *out)
{
    write_key(out, "task");
    write_json_string(out, target->labels.count ? "classification" : "regression");
    write_key(out, "target");
    write_json_string(out, target->name);
    if (target->labels.count) {
        write_key(out, "classes");
        write_json_classes(target, out);
    }
    if (target->labels.count == 2) {
        write_key(out, "positive");
        write_json_label(target, target->positive, out);
    }
}

static void write_embedding(const struct embedding_shape *embedding, struct bytes *out)
{
    const char *kind = !embedding->bins         ? "periodic"
                       : embedding->frequencies ? "both"
                                                : "piecewise";
    bytes_printf(out, ",\"embedding\":\"%s\",\"embedding_size\":%u", kind, embedding->size);
    if (embedding->frequencies)
        bytes_printf(out, ",\"frequencies\":%u", embedding->frequencies);
    if (embedding->bins)
        bytes_printf(out, ",\"bins\":%u", embedding->bins);
}

static void write_shape(const struct network_shape *shape, struct bytes *out)
{
    write_key(out, "model");
    write_text(out, shape->n_hidden ? "{\"name\":\"mlp\",\"hidden\":" : "{\"name\":\"linear\"");
    for (size_t i = 0; i < shape->n_hidden; i++) {
        write_text(out, i ? "," : "[");
        write_u64(out, shape->hidden[i]);
    }
    if (shape->n_hidden)
        bytes_printf(out, "],\"activation\":\"%s\"", activation_variant(shape->activation)->name);
    if (shape->n_embedded)
        write_embedding(&shape->embedding, out);
    write_text(out, shape->input_scale ? ",\"input_scale\":true}" : "}");
}

/* As many as the other formats hold. */
static void write_size(const struct model *model, struct bytes *out)
{
    const struct network *network = model_network(model);
    size_t parameters = 0;
    for (size_t i = 0; i <= network_shape(network)->n_hidden; i++)
        parameters += (network_layer_inputs(network, i) + 1) * network_layer_outputs(network, i);
    for (enum embedding_array array = 0; array < EMBEDDING_ARRAYS; array++)
        parameters += array_count(embedding_array_outline(network, array));
    write_key(out, "members");
    write_u64(out, model_members(model)->count);
    write_key(out, "parameters");
    write_u64(out, model_members(model)->count * parameters);
}

static void write_levels(const struct encoded_column *column, struct bytes *out)
{
    write_key(out, "levels");
    write_text(out, "[");
    for (size_t i = 0; i < column->own_slots; i++) {
        write_text(out, i ? "," : "");
        write_json_string(out, vocabulary_name(&column->levels, i));
    }
    write_text(out, "]");
    write_key(out, "pooled_levels");
    write_u64(out, column->levels.count - column->own_slots);
}

static void write_columns(const struct encoding *encoding, struct bytes *out)
{
    write_key(out, "columns");
    write_text(out, "[");
    const struct part_input *part = encoding->parts;
    for (size_t i = 0; i < encoding->names.count; i++) {
        const struct encoded_column *column = &encoding->columns[i];
        write_text(out, i ? ",{\"name\":" : "{\"name\":");
        write_json_string(out, vocabulary_name(&encoding->names, i));
        write_key(out, "type");
        write_json_string(out, column_type_name(column->type));
        if (column->type == COLUMN_CATEGORY) {
            write_levels(column, out);
        } else {
            /* A column's first part is its own value. */
            while (part + 1 < encoding->parts + encoding->n_parts && part->column < i)
                part++;
            write_key(out, encoding->scale == SCALE_ROBUST ? "median" : "mean");
            write_double(out, part->fill, "null");
        }
        write_text(out, "}");
    }
    write_text(out, "]");
}

/* A number if there is one output, else an array with one for each class. */
static void write_by_output(const double *values, size_t outputs, struct bytes *out)
{
    for (size_t i = 0; i < outputs; i++) {
        write_text(out, i ? "," : outputs > 1 ? "[" : "");
        write_double(out, values[i], "null");
    }
    write_text(out, outputs > 1 ? "]" : "");
}

/* What a value goes through before its scaled coefficient. */
static void write_squashed(const struct encoding *encoding, struct bytes *out)
{
    struct bytes scratch = {0};
    const char *separator = "";
    write_key(out, "squashed");
    write_text(out, "{");
    for (size_t i = 0; i < encoding->n_dense; i++) {
        if (!encoding_input_squashed(encoding, i))
            continue;
        struct scaling scaling = encoding_input_scaling(encoding, i);
        write_text(out, separator);
        write_input_name(encoding, i, &scratch, out);
        write_text(out, ":{\"centre\":");
        write_double(out, scaling.centre, "null");
        write_key(out, "factor");
        write_double(out, scaling.factor, "null");
        write_text(out, "}");
        separator = ",";
    }
    write_text(out, "}");
    bytes_free(&scratch);
}

/*
 * Undoes the scaling: output = intercept + the sum of coefficient × raw value. A squash cannot be
 * undone, so a robust model's coefficients go by another name.
 */
static void write_unscaled(const struct encoding *encoding, const float *weights,
                           const float *biases, double *values, struct bytes *out)
{
    const struct encoded_target *target = &encoding->target;
    const size_t inputs = encoding->n_dense + encoding->n_sparse;
    const size_t outputs = encoding_outputs(encoding);
    double *intercepts = values + outputs;
    struct bytes scratch = {0};
    for (size_t o = 0; o < outputs; o++)
        intercepts[o] = target->centre + target->deviation * biases[o];
    const bool robust = encoding->scale == SCALE_ROBUST;
    if (robust)
        write_squashed(encoding, out);
    write_key(out, robust ? "scaled_coefficients" : "coefficients");
    for (size_t i = 0; i < inputs; i++) {
        struct scaling scaling = encoding_input_squashed(encoding, i)
                                     ? (struct scaling){0, 1}
                                     : encoding_input_scaling(encoding, i);
        for (size_t o = 0; o < outputs; o++) {
            values[o] = target->deviation * scaling.factor * weights[o * inputs + i];
            intercepts[o] -= values[o] * scaling.centre;
        }
        write_text(out, i ? "," : "{");
        write_input_name(encoding, i, &scratch, out);
        write_text(out, ":");
        write_by_output(values, outputs, out);
    }
    write_text(out, "}");
    write_key(out, robust ? "scaled_intercept" : "intercept");
    write_by_output(intercepts, outputs, out);
    bytes_free(&scratch);
}

/* The mean of linear members is a linear model too. */
static void write_coefficients(const struct model *model, struct bytes *out)
{
    const struct members *members = model_members(model);
    const size_t outputs = network_layer_outputs(model_network(model), 0);
    const size_t weights = network_layer_inputs(model_network(model), 0) * outputs;
    float *mean = calloc(weights + outputs, 2 * sizeof *mean);
    double *values = calloc(2 * outputs, sizeof *values);
    if (mean && values) {
        float *own = mean + weights + outputs;
        for (size_t k = 0; k < members->count; k++) {
            network_get_layer(members->networks[k], 0, own, own + weights);
            for (size_t i = 0; i < weights + outputs; i++)
                mean[i] += own[i] / (float)members->count;
        }
        write_unscaled(model_encoding(model), mean, mean + weights, values, out);
    } else {
        out->failed = true;
    }
    free(mean);
    free(values);
}

enum error_code export_json(const char *job, const struct model *model, struct bytes *out,
                            struct error *err)
{
    const struct encoding *encoding = model_encoding(model);
    const struct network_shape *shape = network_shape(model_network(model));
    write_text(out, "{\"job\":");
    write_json_string(out, job);
    write_target(&encoding->target, out);
    write_shape(shape, out);
    write_size(model, out);
    write_columns(encoding, out);
    write_key(out, "inputs");
    write_input_names(model, out);
    if (!shape->n_hidden && !shape->n_embedded)
        write_coefficients(model, out);
    write_text(out, "}\n");
    return out->failed ? error_no_memory(err) : ERR_NONE;
}
