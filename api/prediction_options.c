#include "api/prediction_options.h"

#include "api/dataset.h"
#include "api/value.h"

#include <stdlib.h>
#include <string.h>

#define DATA_PREFIX "data."

static enum error_code read_threshold(const struct form *query, const struct model *model,
                                      double *threshold, struct error *err)
{
    static const struct range probability = BETWEEN(0, 1);
    if (form_get(query, "threshold") && encoding_classes(model_encoding(model)) != 2)
        return error_set(err, ERR_INVALID, "threshold",
                         "threshold: it moves the cut between two classes, and this model has %zu; "
                         "leave it out",
                         encoding_classes(model_encoding(model)));
    return form_number(query, "threshold", &probability, threshold, err);
}

static enum error_code check_dataset(const struct form *query, struct error *err)
{
    for (size_t i = 0; form_get(query, "dataset") && i < query->count; i++)
        if (strncmp(query->parts[i].name, DATA_PREFIX, strlen(DATA_PREFIX)) == 0)
            return error_set(err, ERR_INVALID, query->parts[i].name,
                             "a stored dataset is read with its own options; for others, read it "
                             "again with POST /v1/datasets?from=ID");
    return ERR_NONE;
}

static enum error_code read_shared(const struct form *query, const char *const *known,
                                   const struct model *model, struct prediction_options *options,
                                   struct error *err)
{
    *options = (struct prediction_options){.threshold = 0.5, .probabilities = true};
    if (form_check_names(query, known, err) || check_dataset(query, err) ||
        read_threshold(query, model, &options->threshold, err) ||
        form_boolean(query, "strict", &options->strict, err))
        return err->code;
    return dataset_options_read(query, DATA_PREFIX, &options->data, NULL, err);
}

static bool add_name(struct names *names, size_t *capacity, const char *name)
{
    if (!array_reserve(&names->items, capacity, names->count + 1, sizeof *names->items) ||
        !(names->items[names->count] = strdup(name)))
        return false;
    names->count++;
    return true;
}

/* A list is comma-separated or repeated. The name of a column of the model is never split. */
static bool add_included(struct names *names, size_t *capacity, const char *list,
                         const struct encoding *encoding)
{
    if (vocabulary_find(&encoding->names, list) != NOT_FOUND ||
        strcmp(list, encoding->target.name) == 0)
        return add_name(names, capacity, list);
    char *copy = strdup(list);
    char *rest = copy;
    bool room = copy != NULL;
    for (const char *name; room && (name = value_next_item(&rest));)
        room = add_name(names, capacity, name);
    free(copy);
    return room;
}

static enum error_code read_answer(const struct form *query, const char *accept,
                                   const struct model *model, struct prediction_options *options,
                                   struct error *err)
{
    static const char *const formats[] = {
        [PREDICTION_JSON] = "json", [PREDICTION_CSV] = "csv", NULL};
    size_t format = accept && strcasestr(accept, "text/csv") ? PREDICTION_CSV : PREDICTION_JSON;
    if (form_choice(query, "format", formats, &format, err) ||
        form_boolean(query, "probabilities", &options->probabilities, err))
        return err->code;
    options->format = (enum prediction_format)format;
    if (form_get(query, "include") && format != PREDICTION_CSV)
        return error_set(err, ERR_INVALID, "include",
                         "include: only a CSV answer repeats columns; add format=csv");
    size_t capacity = 0;
    for (size_t i = 0; i < query->count; i++)
        if (strcmp(query->parts[i].name, "include") == 0 &&
            !add_included(&options->include, &capacity, query->parts[i].value,
                          model_encoding(model)))
            return error_no_memory(err);
    return ERR_NONE;
}

enum error_code prediction_options_read(const struct form *query, const char *accept,
                                        const struct model *model,
                                        struct prediction_options *options, struct error *err)
{
    static const char *const known[] = {"threshold", "format",  "include",   "probabilities",
                                        "strict",    "dataset", DATA_PREFIX, NULL};
    if (!read_shared(query, known, model, options, err) &&
        !read_answer(query, accept, model, options, err))
        return ERR_NONE;
    prediction_options_free(options);
    return err->code;
}

enum error_code evaluation_options_read(const struct form *query, const struct model *model,
                                        struct prediction_options *options, struct error *err)
{
    static const char *const known[] = {"threshold", "strict",    "importance",
                                        "dataset",   DATA_PREFIX, NULL};
    if (!read_shared(query, known, model, options, err) &&
        !form_boolean(query, "importance", &options->importance, err))
        return ERR_NONE;
    prediction_options_free(options);
    return err->code;
}

void prediction_options_free(struct prediction_options *options)
{
    names_free(&options->include);
    read_options_free(&options->data);
    *options = (struct prediction_options){0};
}

struct read_hints prediction_hints(const struct model *model,
                                   const struct prediction_options *options)
{
    const struct encoding *encoding = model_encoding(model);
    return (struct read_hints){.columns = encoding->hints,
                               .n_columns = encoding->names.count,
                               .keep = (const char *const *)options->include.items,
                               .n_keep = options->include.count,
                               .every_row = true};
}

struct read_hints evaluation_hints(const struct model *model)
{
    const struct encoding *encoding = model_encoding(model);
    return (struct read_hints){.columns = encoding->hints, .n_columns = encoding->n_hints};
}
