/* The query of a predict or evaluate request, and how to read its table. */
#ifndef DESCENT_API_PREDICTION_OPTIONS_H
#define DESCENT_API_PREDICTION_OPTIONS_H

#include "api/form.h"

enum prediction_format { PREDICTION_JSON, PREDICTION_CSV };

/* Owns `include` and `data`, and borrows nothing. */
struct prediction_options {
    enum prediction_format format;
    double threshold;
    bool probabilities, strict, importance;
    struct names include;
    struct read_options data;
};

/*
 * Each refuses an option that it does not know or that does not suit the model, and then leaves
 * nothing to free. `accept` is the request's header, or NULL.
 */
enum error_code prediction_options_read(const struct form *query, const char *accept,
                                        const struct model *model,
                                        struct prediction_options *options, struct error *err);
enum error_code evaluation_options_read(const struct form *query, const struct model *model,
                                        struct prediction_options *options, struct error *err);
void prediction_options_free(struct prediction_options *options);

/* For read_request.hints, beside `&options->data`. They borrow from the model and the options. */
struct read_hints prediction_hints(const struct model *model,
                                   const struct prediction_options *options);
struct read_hints evaluation_hints(const struct model *model);

#endif
