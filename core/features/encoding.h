/*
 * What an encoding holds. Only fitting and loading write to one.
 *
 * The dense inputs are the columns' parts, then the LIBSVM features that most rows set. The sparse
 * inputs are the categories' slots, then the other LIBSVM features.
 */
#ifndef DESCENT_FEATURES_ENCODING_H
#define DESCENT_FEATURES_ENCODING_H

#include "core/features/features.h"
#include "core/features/index_set.h"
#include "core/features/vocabulary.h"
#include "core/table/read.h"

#include <float.h>
#include <math.h>

enum { MAX_CLASSES = 10000 };

#define FEATURE_PREFIX "column_" /* a LIBSVM feature's name is this and its index */
enum { FEATURE_NAME_SIZE = 32 };

/*
 * An input is (value - centre) * factor, which then goes through `squash` where
 * encoding_input_squashed says so. A factor of 0 marks one that never varied.
 */
struct scaling {
    double centre, factor;
};

enum { SQUASH_BOUND = 3 };

/* Nearly `z` close to 0, and never past the bound. `z` must be small enough to square. */
static inline float squash(float z)
{
    return z / sqrtf(1 + z * z * (1.0F / (SQUASH_BOUND * SQUASH_BOUND)));
}

struct part_input {
    uint32_t column; /* in the encoding */
    uint32_t part;   /* in part_at */
    struct scaling scaling;
    double fill; /* the value that stands in for a missing one */
};

struct feature_input {
    uint64_t index; /* in the LIBSVM file */
    struct scaling scaling;
};

/* A category's slots are its commonest levels, then the pool of the rest, then missing. */
struct encoded_column {
    enum column_type type;
    struct column_style style;
    struct vocabulary levels; /* all that training saw, commonest first */
    struct bytes spellings;   /* their other spellings, as spellings.h records them */
    uint32_t own_slots;       /* how many of them have a slot to themselves */
    bool missing_slot;
    size_t first_slot; /* among the sparse inputs */
};

struct target_class {
    double value;  /* its label, if the target holds numbers */
    double share;  /* of the training rows */
    double weight; /* 1 unless the classes are balanced */
};

struct encoded_target {
    char *name;
    enum column_type type;
    enum value_form form;
    struct column_style style;
    /* Of regression: a prediction is centre + output * deviation. */
    double centre, deviation, mean;
    /* Of classification: */
    struct vocabulary labels; /* sorted */
    struct target_class *classes;
    struct key_map by_value;
    size_t positive;
    bool balanced;
};

struct encoding {
    atomic_size_t references;
    enum scale scale;
    struct encoded_target target;
    char *weight; /* NULL without row weights */
    struct column_style weight_style;
    double mean_weight;

    struct vocabulary names; /* of the columns, sorted */
    struct encoded_column *columns;
    struct part_input *parts;
    size_t n_parts;
    struct feature_input *features; /* the dense ones, then the sparse ones, each by index */
    size_t n_features, n_dense_features;
    struct index_set dense_features, sparse_features;

    /* encoding_complete derives the rest. */
    size_t n_slots, n_dense, n_sparse;
    struct column_hint *hints; /* the columns, then the target, then the weights */
    size_t n_hints;
};

/* Empty; NULL if there is no room. */
struct encoding *encoding_create(void);
/* These two give false if there is no room. The features of each kind are indexed in order. */
bool encoding_index_feature(struct encoding *encoding, size_t number);
bool encoding_complete(struct encoding *encoding);
struct encoding *encoding_retain(struct encoding *encoding);
/* `encoding` may be NULL. */
void encoding_release(struct encoding *encoding);

void encoding_write(const struct encoding *encoding, struct bytes *out);
enum error_code encoding_read(struct bytes_reader *in, struct encoding **encoding,
                              struct error *err);

static inline bool column_pools(const struct encoded_column *column)
{
    return column->levels.count > column->own_slots;
}

static inline size_t column_slots(const struct encoded_column *column)
{
    return (size_t)column->own_slots + column_pools(column) + column->missing_slot;
}

/* These two count among all the sparse inputs. */
static inline uint32_t column_slot(const struct encoded_column *column, uint32_t level)
{
    return (uint32_t)column->first_slot + (level < column->own_slots ? level : column->own_slots);
}

/* NOT_FOUND if it has none. */
static inline uint32_t column_missing_slot(const struct encoded_column *column)
{
    return column->missing_slot ? (uint32_t)(column->first_slot + column_slots(column) - 1)
                                : NOT_FOUND;
}

/* Far beyond any honest standardised value, and still small enough to square in a float. */
static inline float encoding_value_limit(const struct encoding *encoding)
{
    return encoding->scale == SCALE_NONE ? FLT_MAX : 1e12F;
}

/* The column that owns a slot below `n_slots`. */
size_t encoding_slot_column(const struct encoding *encoding, size_t slot);

/* Inputs count from 0, as the first layer takes them. The name gets a terminator, uncounted. */
void encoding_input_name(const struct encoding *encoding, size_t input, struct bytes *out);
/* The name of the column that an input comes from. That of a LIBSVM feature is put in `room`. */
const char *encoding_column_name(const struct encoding *encoding, size_t input,
                                 char room[FEATURE_NAME_SIZE]);
struct scaling encoding_input_scaling(const struct encoding *encoding, size_t input);
/*
 * Under SCALE_ROBUST: numbers, the trends of dates and the dense LIBSVM features. Never indicators,
 * calendar parts or sparse inputs.
 */
bool encoding_input_squashed(const struct encoding *encoding, size_t input);
/* A dense input other than an indicator (of a missing cell, or of a weekday). */
bool encoding_input_is_number(const struct encoding *encoding, size_t input);

#endif
