/* An encoding as bytes, inside a file that has a version and a checksum. */
#include "core/features/encoding.h"

#include "core/features/parts.h"

#include <stdlib.h>

_Static_assert(sizeof(struct part_input) == 32 && sizeof(struct feature_input) == 24 &&
                   sizeof(struct target_class) == 24 && sizeof(struct column_style) == 3,
               "these are stored as they lie, so a change needs a new model version");

static void write_target(const struct encoded_target *target, struct bytes *out)
{
    bytes_put_string(out, target->name);
    bytes_put_u64(out, target->type);
    bytes_put_u64(out, target->form);
    bytes_put(out, &target->style, sizeof target->style);
    bytes_put_double(out, target->centre);
    bytes_put_double(out, target->deviation);
    bytes_put_double(out, target->mean);
    bytes_put_u64(out, target->positive);
    bytes_put_u64(out, target->balanced);
    vocabulary_write(&target->labels, out);
    bytes_put(out, target->classes, target->labels.count * sizeof *target->classes);
}

void encoding_write(const struct encoding *encoding, struct bytes *out)
{
    bytes_put_u64(out, encoding->scale);
    write_target(&encoding->target, out);
    bytes_put_string(out, encoding->weight ? encoding->weight : "");
    bytes_put(out, &encoding->weight_style, sizeof encoding->weight_style);
    bytes_put_double(out, encoding->mean_weight);

    vocabulary_write(&encoding->names, out);
    for (size_t i = 0; i < encoding->names.count; i++) {
        const struct encoded_column *column = &encoding->columns[i];
        bytes_put_u64(out, column->type);
        bytes_put(out, &column->style, sizeof column->style);
        bytes_put_u64(out, column->own_slots);
        bytes_put_u64(out, column->missing_slot);
        vocabulary_write(&column->levels, out);
        bytes_put_u64(out, column->spellings.size);
        bytes_put(out, column->spellings.data, column->spellings.size);
    }
    bytes_put_u64(out, encoding->n_parts);
    bytes_put(out, encoding->parts, encoding->n_parts * sizeof *encoding->parts);
    bytes_put_u64(out, encoding->n_features);
    bytes_put(out, encoding->features, encoding->n_features * sizeof *encoding->features);
    bytes_put_u64(out, encoding->n_dense_features);
}

/* The readers below give false or NULL for want of room. Damage sticks in `in`. */

static uint64_t get_up_to(struct bytes_reader *in, uint64_t highest)
{
    uint64_t value = bytes_get_u64(in);
    in->failed |= value > highest;
    return in->failed ? 0 : value;
}

static void *get_array(struct bytes_reader *in, size_t count, size_t size)
{
    void *array = calloc(count + 1, size);
    if (array)
        bytes_get(in, array, count * size);
    return array;
}

static void get_style(struct bytes_reader *in, struct column_style *style)
{
    bytes_get(in, style, sizeof *style);
    in->failed |= style->date_order > DATE_ORDER_YMD || !strchr(".,", style->decimal);
}

static bool read_target(struct encoded_target *target, struct bytes_reader *in)
{
    target->name = strdup(bytes_get_string(in));
    target->type = (enum column_type)get_up_to(in, COLUMN_CATEGORY);
    target->form = (enum value_form)get_up_to(in, FORM_BOOLEAN);
    get_style(in, &target->style);
    target->centre = bytes_get_double(in);
    target->deviation = bytes_get_double(in);
    target->mean = bytes_get_double(in);
    target->positive = get_up_to(in, 1);
    target->balanced = get_up_to(in, 1);
    if (!target->name || !vocabulary_read(&target->labels, in))
        return false;
    in->failed |=
        target->labels.count < 2 && (target->labels.count || target->type != COLUMN_NUMBER);
    in->failed |= target->labels.count && (target->centre != 0 || target->deviation != 1);
    in->failed |= target->balanced && !target->labels.count;
    target->classes = get_array(in, target->labels.count, sizeof *target->classes);
    if (!target->classes)
        return false;
    for (uint32_t i = 0; target->type == COLUMN_NUMBER && i < target->labels.count; i++)
        if (key_map_add(&target->by_value, key_of_number(target->classes[i].value), i) == NOT_FOUND)
            return false;
    return true;
}

static bool read_columns(struct encoding *encoding, struct bytes_reader *in)
{
    if (!vocabulary_read(&encoding->names, in))
        return false;
    encoding->columns = calloc(encoding->names.count + 1, sizeof *encoding->columns);
    if (!encoding->columns)
        return false;
    for (size_t i = 0; i < encoding->names.count; i++) {
        struct encoded_column *column = &encoding->columns[i];
        column->type = (enum column_type)get_up_to(in, COLUMN_DATE);
        get_style(in, &column->style);
        column->own_slots = (uint32_t)get_up_to(in, UINT32_MAX);
        column->missing_slot = get_up_to(in, column->type == COLUMN_CATEGORY);
        if (!vocabulary_read(&column->levels, in))
            return false;
        in->failed |= column->own_slots > column->levels.count;
        size_t size = get_up_to(in, in->left);
        const void *spellings = bytes_take(in, size, 1);
        if (spellings)
            bytes_put(&column->spellings, spellings, size);
        if (column->spellings.failed)
            return false;
    }
    return true;
}

static bool read_inputs(struct encoding *encoding, struct bytes_reader *in)
{
    encoding->n_parts = get_up_to(in, in->left / sizeof *encoding->parts);
    encoding->parts = get_array(in, encoding->n_parts, sizeof *encoding->parts);
    if (!encoding->parts)
        return false;
    encoding->n_features = get_up_to(in, in->left / sizeof *encoding->features);
    encoding->features = get_array(in, encoding->n_features, sizeof *encoding->features);
    encoding->n_dense_features = get_up_to(in, encoding->n_features);
    if (!encoding->features)
        return false;
    for (size_t i = 0; i < encoding->n_parts; i++) {
        const struct part_input *input = &encoding->parts[i];
        in->failed |= !part_at(input->part) || input->column >= encoding->names.count ||
                      encoding->columns[input->column].type == COLUMN_CATEGORY;
    }
    for (size_t i = 0; i < encoding->n_features; i++)
        if (!encoding_index_feature(encoding, i))
            return false;
    return true;
}

static bool read_all(struct encoding *encoding, struct bytes_reader *in)
{
    encoding->scale = (enum scale)get_up_to(in, SCALE_ROBUST);
    if (!read_target(&encoding->target, in))
        return false;
    const char *weight = bytes_get_string(in);
    if (*weight && !(encoding->weight = strdup(weight)))
        return false;
    get_style(in, &encoding->weight_style);
    encoding->mean_weight = bytes_get_double(in);
    return read_columns(encoding, in) && read_inputs(encoding, in) &&
           (in->failed || encoding_complete(encoding));
}

enum error_code encoding_read(struct bytes_reader *in, struct encoding **encoding,
                              struct error *err)
{
    *encoding = encoding_create();
    if (*encoding && read_all(*encoding, in) && !in->failed)
        return ERR_NONE;
    encoding_release(*encoding);
    *encoding = NULL;
    if (in->failed)
        return error_set(err, ERR_DAMAGED, NULL, "the model's encoding is damaged");
    return error_no_memory(err);
}
