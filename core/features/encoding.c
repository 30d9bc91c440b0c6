#include "core/features/encoding.h"

#include "core/base/text.h"
#include "core/features/parts.h"

#include <inttypes.h>
#include <stdlib.h>

struct encoding *encoding_create(void)
{
    struct encoding *encoding = calloc(1, sizeof *encoding);
    if (encoding) {
        atomic_init(&encoding->references, 1);
        encoding->mean_weight = 1;
        encoding->target.deviation = 1;
    }
    return encoding;
}

static bool list_hints(struct encoding *encoding)
{
    const struct encoded_target *target = &encoding->target;
    struct column_hint *hints = calloc(encoding->names.count + 2, sizeof *hints);
    if (!hints)
        return false;
    size_t count = 0;
    for (; count < encoding->names.count; count++) {
        const struct encoded_column *column = &encoding->columns[count];
        hints[count] = (struct column_hint){vocabulary_name(&encoding->names, count), column->type,
                                            column->style};
    }
    hints[count++] = (struct column_hint){target->name, target->type, target->style};
    if (encoding->weight && vocabulary_find(&encoding->names, encoding->weight) == NOT_FOUND)
        hints[count++] =
            (struct column_hint){encoding->weight, COLUMN_NUMBER, encoding->weight_style};
    encoding->hints = hints;
    encoding->n_hints = count;
    return true;
}

bool encoding_index_feature(struct encoding *encoding, size_t number)
{
    return index_set_add(number < encoding->n_dense_features ? &encoding->dense_features
                                                             : &encoding->sparse_features,
                         (uint32_t)encoding->features[number].index);
}

bool encoding_complete(struct encoding *encoding)
{
    for (size_t i = 0; i < encoding->names.count; i++) {
        encoding->columns[i].first_slot = encoding->n_slots;
        encoding->n_slots += column_slots(&encoding->columns[i]);
    }
    encoding->n_dense = encoding->n_parts + encoding->n_dense_features;
    encoding->n_sparse = encoding->n_slots + encoding->n_features - encoding->n_dense_features;
    return list_hints(encoding);
}

struct encoding *encoding_retain(struct encoding *encoding)
{
    atomic_fetch_add(&encoding->references, 1);
    return encoding;
}

void encoding_release(struct encoding *encoding)
{
    if (!encoding || atomic_fetch_sub(&encoding->references, 1) > 1)
        return;
    for (size_t i = 0; encoding->columns && i < encoding->names.count; i++) {
        vocabulary_free(&encoding->columns[i].levels);
        bytes_free(&encoding->columns[i].spellings);
    }
    vocabulary_free(&encoding->names);
    vocabulary_free(&encoding->target.labels);
    key_map_free(&encoding->target.by_value);
    index_set_free(&encoding->dense_features);
    index_set_free(&encoding->sparse_features);
    free(encoding->target.name);
    free(encoding->target.classes);
    free(encoding->weight);
    free(encoding->columns);
    free(encoding->parts);
    free(encoding->features);
    free(encoding->hints);
    free(encoding);
}

size_t encoding_classes(const struct encoding *encoding)
{
    return encoding->target.labels.count;
}

size_t encoding_outputs(const struct encoding *encoding)
{
    return encoding_classes(encoding) > 2 ? encoding_classes(encoding) : 1;
}

size_t encoding_slot_column(const struct encoding *encoding, size_t slot)
{
    /* The last column that starts at or before it. */
    size_t low = 0;
    for (size_t high = encoding->names.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (encoding->columns[middle].first_slot <= slot)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* NULL for a column's part or slot. */
static const struct feature_input *feature_of(const struct encoding *encoding, size_t input)
{
    if (input >= encoding->n_dense + encoding->n_slots)
        return &encoding->features[input - encoding->n_parts - encoding->n_slots];
    if (input >= encoding->n_parts && input < encoding->n_dense)
        return &encoding->features[input - encoding->n_parts];
    return NULL;
}

static void name_slot(const struct encoding *encoding, size_t slot, struct bytes *out)
{
    size_t owner = encoding_slot_column(encoding, slot);
    const struct encoded_column *column = &encoding->columns[owner];
    const char *name = vocabulary_name(&encoding->names, owner);
    size_t level = slot - column->first_slot;
    if (level < column->own_slots)
        bytes_printf(out, "%s=%s", name, vocabulary_name(&column->levels, level));
    else
        bytes_printf(out, "%s:%s", name,
                     level < column->own_slots + (size_t)column_pools(column) ? "other"
                                                                              : "missing");
}

const char *encoding_column_name(const struct encoding *encoding, size_t input,
                                 char room[FEATURE_NAME_SIZE])
{
    const struct feature_input *feature = feature_of(encoding, input);
    if (feature) {
        text_format(room, FEATURE_NAME_SIZE, FEATURE_PREFIX "%" PRIu64, feature->index);
        return room;
    }
    return vocabulary_name(&encoding->names,
                           input < encoding->n_parts
                               ? encoding->parts[input].column
                               : encoding_slot_column(encoding, input - encoding->n_dense));
}

void encoding_input_name(const struct encoding *encoding, size_t input, struct bytes *out)
{
    char room[FEATURE_NAME_SIZE];
    if (input >= encoding->n_dense && !feature_of(encoding, input))
        name_slot(encoding, input - encoding->n_dense, out);
    else
        bytes_printf(out, "%s%s", encoding_column_name(encoding, input, room),
                     input < encoding->n_parts ? part_at(encoding->parts[input].part)->suffix : "");
}

struct scaling encoding_input_scaling(const struct encoding *encoding, size_t input)
{
    const struct feature_input *feature = feature_of(encoding, input);
    if (feature)
        return feature->scaling;
    return input < encoding->n_parts ? encoding->parts[input].scaling : (struct scaling){0, 1};
}

bool encoding_input_squashed(const struct encoding *encoding, size_t input)
{
    if (encoding->scale != SCALE_ROBUST)
        return false;
    if (input < encoding->n_parts)
        return !part_at(encoding->parts[input].part)->derive;
    return input - encoding->n_parts < encoding->n_dense_features;
}

bool encoding_input_is_number(const struct encoding *encoding, size_t input)
{
    if (input < encoding->n_parts)
        return !part_is_indicator(part_at(encoding->parts[input].part));
    return input - encoding->n_parts < encoding->n_dense_features;
}
