/* A block of predictions as text. */
#ifndef DESCENT_API_PREDICTION_ROWS_H
#define DESCENT_API_PREDICTION_ROWS_H

#include "api/prediction_options.h"

/* What stays the same from row to row. Any number of threads may read it. */
struct row_format {
    const struct encoded_target *target;
    const struct table *table;
    const struct prediction_options *options;
    double cut;
    size_t n_probabilities; /* in each row; 0 when they are left out */
    bool single_precision;  /* a float holds all that the model knows of a value */
    struct bytes labels;    /* each class as the answer spells it */
    size_t *label_ends;
};

/* False if there is no room. Free it either way. */
bool row_format_init(struct row_format *format, const struct model *model,
                     const struct table *table, const struct prediction_options *options);
void row_format_free(struct row_format *format);

struct predicted_rows {
    struct row_block block;
    const struct outputs *outputs;
    float *probabilities; /* room for one row's */
};

typedef void rows_writer(const struct row_format *format, const struct predicted_rows *rows,
                         struct bytes *out);

/* The items of a JSON array, with a comma before all but the table's first. */
rows_writer write_json_predictions, write_json_probabilities;
rows_writer write_csv_rows;

void write_csv_header(const struct row_format *format, struct bytes *out);

/* A class in the form that it came in: a string, a number or a boolean. */
void write_json_label(const struct encoded_target *target, size_t number, struct bytes *out);
/* The array of them all. */
void write_json_classes(const struct encoded_target *target, struct bytes *out);

#endif
